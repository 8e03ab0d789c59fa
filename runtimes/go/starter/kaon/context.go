package kaon

import (
	"context"
	"fmt"
	"log"
	"strings"
)

// Context describes one call. As a context.Context, it ends with the call or at its deadline.
// A WebSocket or an event stream has no deadline once it has begun.
type Context struct {
	context.Context

	FunctionName, Namespace, Runtime string
	Revision                         int
	MemoryLimit                      int64 // in bytes

	RequestID string
	Trigger   string // the trigger's name; empty for `kaon call`
	Caller    string // the function that made this call, if one did

	// Logger ties its lines to this call, from any goroutine.
	Logger *log.Logger

	// Call calls another function of the namespace, named NAME or NAME@REVISION. Data is sent as
	// a reply would be. A status from 400 gives a *CallError.
	Call func(name string, data any) (Payload, error)
}

type contextKey struct{}

// Value lets FromContext find c.
func (c *Context) Value(key any) any {
	if key == (contextKey{}) {
		return c
	}
	return c.Context.Value(key)
}

// FromContext finds the Context that ctx stems from, or nil. In the http style, give it
// request.Context().
func FromContext(ctx context.Context) *Context {
	found, _ := ctx.Value(contextKey{}).(*Context)
	return found
}

// CallError is another function's reply with a status from 400.
type CallError struct {
	Function string
	Status   int
	Kind     string // Kaon-Error, such as "timeout"; empty if the function chose the status
	Body     []byte
}

func (e *CallError) Error() string {
	kind := ""
	if e.Kind != "" {
		kind = " (" + e.Kind + ")"
	}
	body := strings.TrimSpace(string(e.Body))
	return fmt.Sprintf("%s answered %d%s: %.1000s", e.Function, e.Status, kind, body)
}
