// Tells the user what went wrong, in terms of their own code.

package serve

import (
	"fmt"
	"io"
	"runtime"
	"strings"
)

const (
	longestLoadMessage = 8000
	longestTrace       = 60000
	mostFrames         = 100
)

var machinery = []string{
	"kaon/serve.", "kaon/fission.", "kaon/kubeless.", "reflect.", "runtime.", "net/http.",
}

// recoverAs, when deferred, turns a panic into an error that has its trace.
func recoverAs(err *error) {
	if cause := recover(); cause != nil {
		*err = describePanic(cause)
	}
}

// describePanic must be called while the panic's frames are still on the stack.
func describePanic(cause any) error {
	var trace strings.Builder
	counters := make([]uintptr, mostFrames)
	frames := runtime.CallersFrames(counters[:runtime.Callers(0, counters)])
	for more := true; more; {
		var frame runtime.Frame
		if frame, more = frames.Next(); !isMachinery(frame) {
			fmt.Fprintf(&trace, "\n%s\n\t%s:%d", frame.Function, frame.File, frame.Line)
		}
	}
	return fmt.Errorf("panic: %v\n%s", cause, trace.String())
}

func isMachinery(frame runtime.Frame) bool {
	for _, prefix := range machinery {
		if strings.HasPrefix(frame.Function, prefix) {
			return true
		}
	}
	return strings.Contains(frame.File, "/kaon_main")
}

// logFailure returns the text that it logged.
func logFailure(requestID string, err error) string {
	text := shorten(fmt.Sprintf("%+v\n", err), longestTrace)
	io.WriteString(callLog(requestID), text)
	return text
}

// shorten keeps both ends: the place of an error is at one, and its cause at the other.
func shorten(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit/2] + "\n...\n" + text[len(text)-limit/2:]
	}
	return strings.ToValidUTF8(text, "")
}
