// The `http` style: net/http serves an http.Handler.

package serve

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"reflect"
	"strings"
)

var handlerType = reflect.TypeOf((*http.Handler)(nil)).Elem()

type connectionLogKey struct{}

func isForHTTP(value any) bool {
	switch value.(type) {
	case http.Handler, func(http.ResponseWriter, *http.Request):
		return true
	}
	return isConstructor(reflect.TypeOf(value))
}

// isConstructor knows func() H and func() (H, error), where H is any kind of http.Handler.
func isConstructor(t reflect.Type) bool {
	return t != nil && t.Kind() == reflect.Func && t.NumIn() == 0 && t.NumOut() > 0 &&
		hasUsableResults(t) && t.Out(0).Implements(handlerType)
}

// AsHTTPHandler takes any of the forms that the http style allows.
func AsHTTPHandler(value any) (handler http.Handler, err error) {
	if isConstructor(reflect.TypeOf(value)) {
		if value, err = callWith(reflect.ValueOf(value), nil, nil, nil); err != nil {
			return nil, fmt.Errorf("failed: %w", err)
		}
	}
	if isNothing(value) {
		return nil, errors.New("is nil: set it where it is declared or in init, since main is not run")
	}
	switch value := value.(type) {
	case http.Handler:
		return value, nil
	case func(http.ResponseWriter, *http.Request):
		return http.HandlerFunc(value), nil
	}
	return nil, fmt.Errorf("is a %T, and the http style needs an http.Handler, a function that "+
		"returns one, or a func(http.ResponseWriter, *http.Request)", value)
}

func adaptHTTP(found Handler, load *order) (func(net.Listener) error, error) {
	handler, err := AsHTTPHandler(found.Value)
	server := &http.Server{
		Handler: httpAdapter{handler, load},
		ConnContext: func(ctx context.Context, _ net.Conn) context.Context {
			return context.WithValue(ctx, connectionLogKey{}, new(callLog))
		},
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				releaseGoroutine()
			}
		},
	}
	return server.Serve, err
}

type httpAdapter struct {
	handler http.Handler
	load    *order
}

func (a httpAdapter) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	ctx, span := newContext(request.Context(), a.load, request.Header)
	defer span.end()
	current := request.Context().Value(connectionLogKey{}).(*callLog)
	if *current == "" {
		adoptGoroutine(current)
	}
	*current = callLog(ctx.RequestID)

	request = request.WithContext(ctx)
	if hops := request.Header["X-Forwarded-For"]; len(hops) > 0 {
		last := hops[len(hops)-1] // the router adds the peer last
		request.RemoteAddr = net.JoinHostPort(last[strings.LastIndexAny(last, ", ")+1:], "0")
	}
	writer := &watchedWriter{fullWriter: w.(fullWriter), span: span}
	defer writer.releaseIfHijacked()
	defer writer.reportPanic(ctx.RequestID)
	a.handler.ServeHTTP(writer, request)
	writer.start()
}

// fullWriter has what frameworks expect of net/http's writer.
type fullWriter interface {
	http.ResponseWriter
	http.Flusher
	http.CloseNotifier
	http.Hijacker
}

// A watchedWriter knows whether the reply has begun.
type watchedWriter struct {
	fullWriter
	span     *deadlineContext
	started  bool
	hijacked net.Conn
}

func (w *watchedWriter) start() {
	if w.started {
		return
	}
	w.started = true
	if namesEventStream(first(w.Header(), "Content-Type")) {
		w.span.lift()
	}
	for name := range w.Header() {
		if isPlatformHeader(name) {
			delete(w.Header(), name)
		}
	}
}

func (w *watchedWriter) WriteHeader(status int) {
	if status >= 100 && status < 200 && status != http.StatusSwitchingProtocols {
		return // a call has one answer
	}
	w.start()
	w.fullWriter.WriteHeader(status)
}

func (w *watchedWriter) Write(data []byte) (int, error) {
	w.start()
	return w.fullWriter.Write(data)
}

func (w *watchedWriter) Flush() {
	w.start()
	w.fullWriter.Flush()
}

// Hijack is how a library for WebSockets takes the connection.
func (w *watchedWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	connection, buffers, err := w.fullWriter.Hijack()
	if err == nil {
		w.started, w.hijacked = true, connection
		w.span.lift()
	}
	return connection, buffers, err
}

// The server never reports the closing of a connection that it has given away.
func (w *watchedWriter) releaseIfHijacked() {
	if w.hijacked != nil {
		releaseGoroutine()
	}
}

// Unwrap is for http.ResponseController.
func (w *watchedWriter) Unwrap() http.ResponseWriter {
	return w.fullWriter
}

func (w *watchedWriter) reportPanic(requestID string) {
	cause := recover()
	if cause == nil {
		return
	}
	trace := "the handler gave the reply up\n"
	if cause != http.ErrAbortHandler {
		trace = logFailure(requestID, describePanic(cause))
	}
	if w.hijacked != nil {
		w.hijacked.Close()
		return
	}
	if w.started {
		w.Flush() // with no head at all, the instance would seem to have crashed
		panic(http.ErrAbortHandler)
	}
	for name := range w.Header() {
		delete(w.Header(), name)
	}
	w.Header().Set("Kaon-Failure", "handler")
	w.Header().Set("Content-Type", textType)
	w.fullWriter.WriteHeader(http.StatusInternalServerError)
	io.WriteString(w.fullWriter, trace)
}
