// Package kubeless adds the `kubeless` style: a function of an event and a context returns text.
package kubeless

import (
	"context"
	"fmt"
	"io"
	"kaon/serve"
	"log"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kubeless/kubeless/pkg/functions"
)

const (
	largestMargin = 250 * time.Millisecond // by which our 408 comes before the router's 504
	patience      = time.Second            // with a handler that has timed out
)

type function = func(functions.Event, functions.Context) (string, error)

type server struct {
	function function
	about    functions.Context
	timeout  time.Duration
	calls    atomic.Int64 // that are not answered yet
}

// This runs before the initializers of the handler's package, which may read the variables.
func init() {
	serve.AddStyle("kubeless", adapt)
	order := serve.Order()
	if dot := strings.LastIndex(order.Handler, "."); dot >= 0 {
		defaultVariable("MOD_NAME", order.Handler[:dot])
		defaultVariable("FUNC_HANDLER", order.Handler[dot+1:])
	}
	defaultVariable("FUNC_TIMEOUT", strconv.FormatInt((order.Function.Timeout+999)/1000, 10))
	defaultVariable("FUNC_RUNTIME", runtime.Version())
	defaultVariable("FUNC_MEMORY_LIMIT", strconv.FormatInt(order.Function.Memory, 10))
	defaultVariable("FUNC_PORT", "8080")
}

func defaultVariable(name, value string) {
	if _, isSet := os.LookupEnv(name); !isSet {
		os.Setenv(name, value)
	}
}

func adapt(found serve.Handler) (http.Handler, error) {
	handler, is := found.Value.(function)
	if !is || handler == nil {
		return nil, fmt.Errorf("is a %T, and the kubeless style needs a %T", found.Value, handler)
	}
	defaultVariable("FUNC_HANDLER", found.Place[strings.LastIndex(found.Place, " ")+1:])
	about := functions.Context{
		FunctionName: os.Getenv("FUNC_HANDLER"),
		Timeout:      os.Getenv("FUNC_TIMEOUT"),
		Runtime:      os.Getenv("FUNC_RUNTIME"),
		MemoryLimit:  os.Getenv("FUNC_MEMORY_LIMIT"),
	}
	timeout, _ := time.ParseDuration(about.Timeout + "s")
	return &server{function: handler, about: about, timeout: timeout}, nil
}

func (s *server) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	if request.Method == http.MethodOptions {
		w.Header()["Access-Control-Allow-Methods"] = request.Header["Access-Control-Request-Method"]
		w.Header()["Access-Control-Allow-Headers"] = request.Header["Access-Control-Request-Headers"]
		return
	}
	s.calls.Add(1)
	defer s.calls.Add(-1)
	body, err := io.ReadAll(request.Body)
	if err != nil {
		panic(http.ErrAbortHandler) // the caller has gone
	}
	s.call(lend(w), request, string(body))
}

func (s *server) call(w *lentWriter, request *http.Request, data string) {
	// As on Kubeless, a caller that goes away does not end it.
	ctx, cancel := context.WithTimeout(context.Background(), s.timeAllowed(request))
	defer cancel()
	event := newEvent(request.Header, data)
	event.Extensions = functions.Extension{Request: request, Response: w, Context: ctx}

	var result string
	outcome := serve.Go(request.Header.Get("Kaon-Request-Id"), func() (err error) {
		result, err = s.function(event, s.about)
		return err
	})
	select {
	case err := <-outcome:
		if err != nil {
			w.use(func() { serve.BeginFailure(w.own) })
			result = "Error: " + err.Error()
		}
		io.WriteString(w, result)
		w.takeBack()
	case <-ctx.Done():
		log.Print("The call timed out")
		go s.outlast(outcome)
		if isUnused := w.takeBack(); !isUnused {
			panic(http.ErrAbortHandler) // the reply must not pass for a whole one
		}
		w.own.WriteHeader(http.StatusRequestTimeout)
		io.WriteString(w.own, "Timeout exceeded")
	}
}

func (s *server) timeAllowed(request *http.Request) time.Duration {
	deadline, _ := request.Context().Deadline()
	allowed := time.Until(deadline)
	if allowed/10 < largestMargin {
		allowed -= allowed / 10
	} else {
		allowed -= largestMargin
	}
	if s.timeout > 0 && s.timeout < allowed {
		return s.timeout
	}
	return allowed
}

// outlast ends the process, between calls, if the handler does not return: nothing else stops a
// goroutine.
func (s *server) outlast(outcome <-chan error) {
	for {
		select {
		case <-outcome:
			return
		case <-time.After(patience):
			if s.calls.Load() == 0 {
				log.Fatal("Stopping, because a call that timed out is still running")
			}
		}
	}
}

func newEvent(headers http.Header, data string) functions.Event {
	// A trigger that was not imported has only the second header.
	either := func(name, fallback string) string {
		value := headers.Get(name)
		if value == "" && headers.Get("Ce-Id") != "" {
			value, _ = url.PathUnescape(headers.Get(fallback))
		}
		return value
	}
	return functions.Event{
		Data:           data,
		EventID:        either("Event-Id", "Ce-Id"),
		EventType:      either("Event-Type", "Content-Type"),
		EventTime:      either("Event-Time", "Ce-Time"),
		EventNamespace: headers.Get("Event-Namespace"),
	}
}
