// Turns what a handler returns into an HTTP reply.

package serve

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"kaon"
	"net"
	"reflect"
	"strconv"
	"strings"
)

const (
	textType  = "text/plain; charset=utf-8"
	bytesType = "application/octet-stream"
	jsonType  = "application/json"

	tokenBytes  = "!#$%&'*+-.^_`|~0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	largestCopy = 16 << 10 // a larger body is not worth copying after its head
)

// errHangup ends a connection that can carry no more, with nothing to report.
var errHangup = errors.New("the caller has gone")

func isNothing(value any) bool {
	reflected := reflect.ValueOf(value)
	return value == nil || reflected.Kind() == reflect.Pointer && reflected.IsNil()
}

func encode(value any) (kaon.Payload, error) {
	switch value := value.(type) {
	case string:
		return kaon.Payload{ContentType: textType, Body: []byte(value)}, nil
	case []byte:
		return kaon.Payload{ContentType: bytesType, Body: value}, nil
	case kaon.Payload:
		return value, checkHeader("Content-Type", value.ContentType)
	}
	if isNothing(value) {
		return kaon.Payload{}, nil
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return kaon.Payload{}, fmt.Errorf("a %T cannot be sent as JSON: %w", value, err)
	}
	return kaon.Payload{ContentType: jsonType, Body: text.Bytes()[:text.Len()-1]}, nil
}

func asResponse(result any) kaon.Response {
	if isNothing(result) {
		return kaon.Response{Status: 204}
	}
	switch result := result.(type) {
	case kaon.Response:
		return result
	case *kaon.Response:
		return *result
	}
	return kaon.Response{Body: result}
}

func checkHeader(name, value string) error {
	if name == "" || strings.Trim(name, tokenBytes) != "" {
		return fmt.Errorf("%q is not a header name", name)
	}
	if strings.IndexFunc(value, func(c rune) bool { return c < ' ' && c != '\t' || c == 127 }) >= 0 {
		return fmt.Errorf("the value of the header %s has a control character", name)
	}
	return nil
}

func isPlatformHeader(name string) bool {
	return len(name) >= 5 && strings.EqualFold(name[:5], "kaon-")
}

func isFramingHeader(name string) bool {
	name = strings.ToLower(name)
	return name == "connection" || name == "content-length" || name == "transfer-encoding"
}

// A replyWriter gathers a head, and sends it with the body.
type replyWriter struct {
	socket    net.Conn
	wantsBody bool
	hasType   bool
	pending   []byte
}

func (w *replyWriter) begin(response kaon.Response) error {
	if response.Status == 0 {
		response.Status = 200
	} else if response.Status < 200 || response.Status > 599 {
		return fmt.Errorf("a status is a number from 200 to 599, not %d", response.Status)
	}
	w.pending = append(w.pending[:0], "HTTP/1.1 "...)
	w.pending = append(strconv.AppendInt(w.pending, int64(response.Status), 10), " \r\n"...)
	w.hasType = false
	for name, values := range response.Headers {
		for _, value := range values {
			if err := checkHeader(name, value); err != nil {
				return err
			}
			if !isPlatformHeader(name) && !isFramingHeader(name) {
				w.hasType = w.hasType || strings.EqualFold(name, "content-type")
				w.addHeader(name, value)
			}
		}
	}
	return nil
}

func (w *replyWriter) addHeader(name, value string) {
	for _, piece := range [...]string{name, ": ", value, "\r\n"} {
		w.pending = append(w.pending, piece...)
	}
}

func (w *replyWriter) endHead(defaultType string) {
	if !w.hasType && defaultType != "" {
		w.addHeader("content-type", defaultType)
	}
	w.pending = append(w.pending, "\r\n"...)
}

func (w *replyWriter) finish(payload kaon.Payload) error {
	w.addHeader("content-length", strconv.Itoa(len(payload.Body)))
	w.endHead(payload.ContentType)
	if !w.wantsBody {
		return w.flush(nil, "")
	}
	return w.flush(payload.Body, "")
}

// flush sends what is pending, then data, then ending.
func (w *replyWriter) flush(data []byte, ending string) (err error) {
	if len(data) <= largestCopy {
		w.pending = append(append(w.pending, data...), ending...)
		_, err = w.socket.Write(w.pending)
	} else {
		_, err = (&net.Buffers{w.pending, data, []byte(ending)}).WriteTo(w.socket)
	}
	w.pending = w.pending[:0]
	if err != nil {
		return errHangup
	}
	return nil
}
