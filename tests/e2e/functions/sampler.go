// Package sampler does, for each last segment of the path, what event_style.py expects.
package sampler

import (
	"errors"
	"fmt"
	"io"
	"kaon"
	"log"
	"math"
	"net/http"
	"net/url"
	"os/exec"
	"path"
	"runtime"
	"runtime/debug"
	"strings"
	"sync"
	"time"
)

const overlapping = 8

var meeting sync.WaitGroup

func init() { meeting.Add(overlapping) }

type order struct {
	Item  string `json:"item"`
	Count int    `json:"count"`
}

var values = map[string]any{
	"text":      "é",
	"bytes":     []byte{0xFF},
	"json":      map[string]any{"a": []any{1, "<b>"}},
	"false":     false,
	"nothing":   nil,
	"created":   kaon.Response{Body: []int{}, Status: 201},
	"unchanged": &kaon.Response{Body: "unsent", Status: 304},
	"not-json":  math.NaN(),
}

func handler(ctx *kaon.Context, event *kaon.Event) (any, error) {
	switch name := path.Base(event.Path); name {
	case "request":
		return []any{event.Method, event.Path, event.Query, event.Params.Get("id"),
			event.Headers.Values("x"), event.Time}, nil
	case "attributes":
		return []any{event.ID, event.Source, event.Type, event.Subject, event.Time, event.Topic,
			event.Key, event.Attempt}, nil
	case "context":
		return []any{ctx.FunctionName, ctx.Namespace, ctx.Revision, ctx.Runtime, ctx.MemoryLimit,
			ctx.Trigger, ctx.RequestID}, nil
	case "limits":
		return []any{runtime.GOMAXPROCS(0), debug.SetMemoryLimit(-1)}, nil
	case "descriptors":
		return exec.Command("sh", "-c", "ls -l /proc/$$/fd").Output()
	case "data":
		data, err := event.Data()
		return []any{describe(data)}, err
	case "typed":
		var typed order
		err := event.Decode(&typed)
		return typed, err
	case "echo":
		return event.Body, nil
	case "mirror":
		facts := event.Path + "\x00" + event.Query.Get("q") + "\x00" + event.Headers.Get("x") + "\x00"
		return append([]byte(facts), event.Body...), nil
	case "headers":
		var headers http.Header
		err := event.Decode(&headers)
		return kaon.Response{Body: "body", Headers: headers}, err
	case "throw":
		panic("broken")
	case "meet":
		meeting.Done()
		meeting.Wait()
		log.Print("plain ", ctx.RequestID, "\nsecond ", ctx.RequestID)
		logged := make(chan bool)
		go func() { ctx.Logger.Print("logger ", ctx.RequestID); close(logged) }()
		return <-logged, nil
	case "relay":
		return relay(ctx, event.Query.Get("to"))
	default:
		if stream := newStream(name); stream != nil {
			return stream, nil
		}
		if value, known := values[name]; known {
			return value, nil
		}
		data, err := event.Data()
		return []any{data, ctx.Caller, event.Headers.Get("traceparent")}, err
	}
}

func describe(data any) any {
	switch data := data.(type) {
	case *kaon.Form:
		file := data.Files["f"][0]
		return []any{data.Values["n"], file.Filename, file.ContentType, file.Body}
	case url.Values:
		return data["a"]
	}
	return data
}

func relay(ctx *kaon.Context, to string) (any, error) {
	result, err := ctx.Call(to, order{"tea", 2})
	var refusal *kaon.CallError
	if errors.As(err, &refusal) {
		return fmt.Sprint("refused ", refusal.Status), nil
	} else if err != nil {
		return nil, err
	}
	return result.Data()
}

func newStream(name string) any {
	switch name {
	case "lines":
		return func(yield func(order) bool) { _ = yield(order{"a", 1}) && yield(order{"b", 2}) }
	case "pieces":
		pieces := make(chan any, 3)
		pieces <- "one"
		pieces <- ""
		pieces <- []byte("two")
		close(pieces)
		return pieces
	case "file":
		return io.NopCloser(strings.NewReader(strings.Repeat("x", 200_000)))
	case "early", "late":
		return kaon.Stream(func(send func(any) error) error {
			if name == "late" {
				send("one")
			}
			return errors.New("failed " + name)
		})
	case "endless":
		return kaon.Stream(func(send func(any) error) error {
			defer log.Print("cleaned up")
			for send("more") == nil {
				time.Sleep(10 * time.Millisecond)
			}
			return nil
		})
	}
	return nil
}
