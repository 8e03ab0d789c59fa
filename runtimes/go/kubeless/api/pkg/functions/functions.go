// Package functions has the types that a Kubeless function is written against. It stands in for
// Kubeless's own module, which would bring most of Kubernetes with it.
package functions

import (
	"context"
	"net/http"
)

// Event is one call.
type Event struct {
	Data, EventID, EventType, EventTime, EventNamespace string

	Extensions Extension
}

// Extension is the call as net/http has it. Its Context ends when the call times out.
type Extension struct {
	Request  *http.Request
	Response http.ResponseWriter
	Context  context.Context
}

// Context is the same for every call.
type Context struct {
	FunctionName, Timeout, Runtime, MemoryLimit string
}
