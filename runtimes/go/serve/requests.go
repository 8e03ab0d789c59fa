// Reads the router's requests. They have one fixed form, which takes far less than net/http does.

package serve

import (
	"bufio"
	"bytes"
	"io"
	"kaon"
	"net/http"
	"net/http/httputil"
	"strconv"
	"strings"
	"time"
)

const timeLayout = "2006-01-02T15:04:05.000Z"

type requestReader struct {
	input *bufio.Reader
	load  *order
	head  []byte   // scratch space
	names []string // the last request's header names: the next is likely to have the same
}

func (r *requestReader) read() (*kaon.Event, error) {
	head, err := r.readHead()
	if err != nil {
		return nil, err
	}
	event := &kaon.Event{}
	line, head, _ := strings.Cut(head, "\r\n")
	event.Method, line, _ = strings.Cut(line, " ")
	target, _, _ := strings.Cut(line, " ")
	event.Path, target, _ = strings.Cut(target, "?")
	event.Query = kaon.ParseQuery(target)
	event.Headers = r.parseHeaders(head)
	r.describe(event, event.Headers)
	event.Body, err = r.readBody(event.Headers)
	return event, err
}

// The head lacks its blank line.
func (r *requestReader) readHead() (string, error) {
	r.head = r.head[:0]
	for !bytes.HasSuffix(r.head, []byte("\r\n\r\n")) {
		line, err := r.input.ReadSlice('\n')
		if err != nil && err != bufio.ErrBufferFull {
			return "", err
		}
		r.head = append(r.head, line...)
	}
	return string(r.head[:len(r.head)-2]), nil
}

func (r *requestReader) parseHeaders(lines string) http.Header {
	values := make([]string, strings.Count(lines, "\n"))
	headers := make(http.Header, len(values))
	for i := range values {
		var line, name string
		line, lines, _ = strings.Cut(lines, "\r\n")
		name, values[i], _ = strings.Cut(line, ": ")
		if i == len(r.names) {
			r.names = append(r.names, "")
		}
		if !strings.EqualFold(r.names[i], name) {
			r.names[i] = http.CanonicalHeaderKey(name)
		}
		if earlier := headers[r.names[i]]; earlier != nil {
			headers[r.names[i]] = append(earlier, values[i])
		} else {
			headers[r.names[i]] = values[i : i+1 : i+1]
		}
	}
	return headers
}

func (r *requestReader) describe(event *kaon.Event, headers http.Header) {
	function := &r.load.Function
	origin := attribute(headers, "Kaon-Trigger", function.Name)
	event.ContentType = first(headers, "Content-Type")
	event.Params = kaon.ParseQuery(first(headers, "Kaon-Params"))
	event.ID = attribute(headers, "Ce-Id", first(headers, "Kaon-Request-Id"))
	event.Source = attribute(headers, "Ce-Source", "/kaon/"+function.Namespace+"/"+origin)
	event.Type = attribute(headers, "Ce-Type", "kaon.http")
	event.Time = attribute(headers, "Ce-Time", time.Now().UTC().Format(timeLayout))
	event.Subject = attribute(headers, "Ce-Subject", "")
	event.Topic = attribute(headers, "Kaon-Topic", "")
	event.Key = attribute(headers, "Kaon-Key", "")
	event.Attempt, _ = strconv.Atoi(attribute(headers, "Kaon-Attempt", "1"))
}

func (r *requestReader) readBody(headers http.Header) ([]byte, error) {
	if length := first(headers, "Content-Length"); length != "" {
		size, _ := strconv.Atoi(length)
		body := make([]byte, size)
		_, err := io.ReadFull(r.input, body)
		return body, err
	}
	if first(headers, "Transfer-Encoding") == "" {
		return []byte{}, nil
	}
	body, err := io.ReadAll(httputil.NewChunkedReader(r.input))
	if err == nil {
		_, err = r.input.Discard(len("\r\n"))
	}
	return body, err
}
