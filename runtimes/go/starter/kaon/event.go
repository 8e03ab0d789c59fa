// Package kaon has the types that a handler takes and returns. Every build supplies it.
package kaon

import (
	"encoding/hex"
	"net/http"
	"net/url"
	"strings"
)

// Event is what set a call off.
type Event struct {
	Payload

	Method  string
	Path    string // as the caller wrote it: not decoded, and without the query
	Query   url.Values
	Params  url.Values // the values of the route's {templates}
	Headers http.Header

	// CloudEvents attributes.
	ID, Source, Type, Time, Subject string

	// For messages from queues; otherwise empty, empty and 1.
	Topic, Key string
	Attempt    int
}

// Data is Payload.Data, with a BadRequest as the error.
func (e *Event) Data() (any, error) {
	data, err := e.Payload.Data()
	return data, blameCaller(err)
}

// Decode is Payload.Decode, with a BadRequest as the error.
func (e *Event) Decode(value any) error {
	return blameCaller(e.Payload.Decode(value))
}

// BadRequest is an error that, returned by a handler, becomes a 400 reply with this text.
type BadRequest string

func (b BadRequest) Error() string { return string(b) }

func blameCaller(err error) error {
	if fault, ok := err.(malformed); ok {
		return BadRequest(fault.Error())
	}
	return err
}

// ParseQuery reads a query or a form as browsers do. Unlike url.ParseQuery it drops nothing: a
// semicolon, or a percent sign that starts no escape, is text.
func ParseQuery(query string) url.Values {
	values := url.Values{}
	for query != "" {
		var pair string
		if pair, query, _ = strings.Cut(query, "&"); pair != "" {
			name, value, _ := strings.Cut(pair, "=")
			values.Add(unescape(name), unescape(value))
		}
	}
	return values
}

func unescape(text string) string {
	text = strings.ReplaceAll(text, "+", " ")
	if !strings.Contains(text, "%") {
		return text
	}
	decoded := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		if text[i] == '%' && i+2 < len(text) {
			if escaped, err := hex.DecodeString(text[i+1 : i+3]); err == nil {
				decoded = append(decoded, escaped...)
				i += 2
				continue
			}
		}
		decoded = append(decoded, text[i])
	}
	return strings.ToValidUTF8(string(decoded), "\uFFFD")
}
