// A call's context, and its calls to other functions.

package serve

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"kaon"
	"log"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

var passedOn = [...]string{"Kaon-Depth", "Traceparent", "Tracestate"}

// The caller must end the span when the call is over.
func newContext(parent context.Context, load *order, headers http.Header) (
	ctx *kaon.Context, span *deadlineContext,
) {
	ctx = &kaon.Context{
		FunctionName: load.Function.Name,
		Namespace:    load.Function.Namespace,
		Runtime:      load.Function.Runtime,
		Revision:     load.Function.Revision,
		MemoryLimit:  load.Function.Memory,
		RequestID:    first(headers, "Kaon-Request-Id"),
		Trigger:      attribute(headers, "Kaon-Trigger", ""),
		Caller:       attribute(headers, "Kaon-Caller", ""),
	}
	deadline, _ := strconv.ParseInt(first(headers, "Kaon-Deadline"), 10, 64)
	span = withDeadline(parent, time.UnixMilli(deadline))
	ctx.Context = span
	ctx.Logger = log.New(callLog(ctx.RequestID), "", 0)

	// Copied now, because the handler may change the headers.
	var inherited [len(passedOn)][]string
	for i, name := range passedOn {
		inherited[i] = headers[name]
	}
	ctx.Call = func(name string, data any) (kaon.Payload, error) {
		return callFunction(ctx, load, name, data, inherited[:])
	}
	return ctx, span
}

// first is Header.Get for a name that is in canonical form already.
func first(headers http.Header, name string) string {
	if values := headers[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

func attribute(headers http.Header, name, fallback string) string {
	value := first(headers, name)
	if value == "" {
		return fallback
	}
	if decoded, err := url.PathUnescape(value); err == nil {
		return decoded
	}
	return value
}

func callFunction(ctx context.Context, load *order, name string, data any, inherited [][]string) (
	kaon.Payload, error,
) {
	deadline, has := ctx.Deadline()
	if !has {
		deadline = time.Now().Add(time.Duration(load.Function.Timeout) * time.Millisecond)
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, deadline)
		defer cancel()
	}
	request, err := newInvocation(ctx, load, name, data)
	if err != nil {
		return kaon.Payload{}, fmt.Errorf("call %s: %w", name, err)
	}
	request.Header.Set("Kaon-Deadline", strconv.FormatInt(deadline.UnixMilli(), 10))
	for i, values := range inherited {
		request.Header[passedOn[i]] = values
	}
	reply, body, err := exchange(load.Call.Socket, request)
	if err != nil {
		return kaon.Payload{}, fmt.Errorf("call %s: %w", name, err)
	}
	if reply.StatusCode >= 400 {
		kind := reply.Header.Get("Kaon-Error")
		err := &kaon.CallError{Function: name, Status: reply.StatusCode, Kind: kind, Body: body}
		return kaon.Payload{}, err
	}
	return kaon.Payload{ContentType: reply.Header.Get("Content-Type"), Body: body}, nil
}

func newInvocation(ctx context.Context, load *order, name string, data any) (*http.Request, error) {
	payload, err := encode(data)
	if err != nil {
		return nil, err
	}
	target := fmt.Sprintf("http://kaon/v1/namespaces/%s/functions/%s/invoke",
		load.Function.Namespace, url.PathEscape(name))
	request, err := http.NewRequestWithContext(ctx, "POST", target, bytes.NewReader(payload.Body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+load.Call.Token)
	if payload.ContentType != "" {
		request.Header.Set("Content-Type", payload.ContentType)
	}
	return request, nil
}

// Each call has a new connection: a kept one may be closed just as it is used, and a call must
// not be sent twice.
func exchange(socket string, request *http.Request) (*http.Response, []byte, error) {
	transport := http.Transport{
		DisableKeepAlives:  true,
		DisableCompression: true,
		DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "unix", socket)
		},
	}
	reply, err := transport.RoundTrip(request)
	if err != nil {
		return nil, nil, err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	return reply, body, err
}
