// Package serve keeps the runtime contract for one handler. The build makes it the program's main.
package serve

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"sync"
	"syscall"
)

const (
	controlFD  = 3
	listenerFD = 4

	heapPercent = 85 // of the function's memory; the program and its files need the rest
)

// order is the agent's `load`. Its variables and folder were set before the program started.
type order struct {
	Type     string
	Style    string
	Handler  string
	Function struct {
		Name, Namespace, UID, Runtime string
		Revision                      int
		Memory, Timeout               int64
	}
	Call struct{ Socket, Token string }
}

// Handler is what the build found.
type Handler struct {
	Value any
	Place string // such as "main.go:12: Handler"
}

// A style makes a server of a handler, or says why it cannot.
var styles = map[string]func(Handler, *order) (func(net.Listener) error, error){
	"event": adaptEvent,
	"http":  adaptHTTP,
}

// This runs before the initializers of the handler's package.
func init() {
	syscall.CloseOnExec(controlFD)
	syscall.CloseOnExec(listenerFD)
	tagStandardLog()
	fitToLimits()
}

// Go sees the whole machine, and would spend the function's share of it on waiting.
func fitToLimits() {
	cpus, _ := strconv.Atoi(os.Getenv("KAON_CPUS"))
	if cpus > 0 && cpus < runtime.NumCPU() && os.Getenv("GOMAXPROCS") == "" {
		runtime.GOMAXPROCS(cpus)
	}
	memory, _ := strconv.ParseInt(os.Getenv("KAON_MEMORY"), 10, 64)
	if memory > 0 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(memory / 100 * heapPercent)
	}
}

var (
	control  = os.NewFile(controlFD, "control")
	messages = json.NewDecoder(control)
	answers  = json.NewEncoder(control)

	askOnce  sync.Once
	received order
)

// Order asks the agent the first time, which may be while packages are being initialized.
func Order() *order {
	askOnce.Do(func() {
		answers.Encode(map[string]string{"type": "ready"})
		for received.Type != "load" {
			if messages.Decode(&received) != nil {
				os.Exit(0)
			}
		}
	})
	return &received
}

// Main never returns.
func Main(handler Handler) {
	serve, err := prepare(handler, Order())
	if err != nil {
		message := shorten(err.Error(), longestLoadMessage)
		answers.Encode(map[string]string{"type": "failed", "message": message})
		os.Exit(1)
	}
	answers.Encode(map[string]string{"type": "loaded"})

	go func() {
		for messages.Decode(new(json.RawMessage)) == nil {
		}
		os.Exit(0)
	}()
	fmt.Fprintln(os.Stderr, serve())
	os.Exit(1)
}

func prepare(handler Handler, load *order) (serve func() error, err error) {
	defer recoverAs(&err)
	adapt, known := styles[load.Style]
	if !known {
		return nil, fmt.Errorf("the Go runtime has no style %q", load.Style)
	}
	server, err := adapt(handler, load)
	if err != nil {
		return nil, fmt.Errorf("%s %w", handler.Place, err)
	}

	file := os.NewFile(listenerFD, "listener")
	defer file.Close()
	listener, err := net.FileListener(file)
	return func() error { return server(listener) }, err
}
