// Ties what is logged to the call that logged it.

package serve

import (
	"bytes"
	"log"
	"os"
	"runtime"
	"sync"
)

// callLog is standard error, with each line tagged by this request id if it is not empty.
type callLog string

func (id callLog) Write(text []byte) (int, error) {
	if id == "" {
		return os.Stderr.Write(text)
	}
	var tagged []byte
	for _, line := range bytes.SplitAfter(text, []byte("\n")) {
		if len(line) > 0 {
			tagged = append(tagged, "\x1e"+id+"\x1f"...)
			tagged = append(tagged, line...)
		}
	}
	if _, err := os.Stderr.Write(tagged); err != nil {
		return 0, err
	}
	return len(text), nil
}

// Each connection has one goroutine for all its calls. So the standard logger, and slog through
// it, can tell the call by the goroutine, at no cost to calls that log nothing.
var logsByGoroutine sync.Map // a goroutine's number, as text, to its *callLog

// adoptGoroutine has the standard logger write to current when this goroutine calls it.
func adoptGoroutine(current *callLog) {
	logsByGoroutine.Store(goroutineNumber(), current)
}

func releaseGoroutine() {
	logsByGoroutine.Delete(goroutineNumber())
}

func goroutineNumber() string {
	var start [32]byte // "goroutine 18 [running]:"
	return string(bytes.Fields(start[:runtime.Stack(start[:], false)])[1])
}

type standardLog struct{}

func (standardLog) Write(text []byte) (int, error) {
	if current, found := logsByGoroutine.Load(goroutineNumber()); found {
		return current.(*callLog).Write(text)
	}
	return os.Stderr.Write(text)
}

// A package that was initialized earlier may have made its own choices.
func tagStandardLog() {
	if log.Writer() == os.Stderr {
		log.SetOutput(standardLog{})
	}
	if log.Flags() == log.LstdFlags {
		log.SetFlags(0) // entries have their time already
	}
}
