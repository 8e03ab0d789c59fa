// Package probe is the function that `kaon runtime test go` calls.
package probe

import (
	"errors"
	"fmt"
	"kaon"
	"log"
	"net/http"
	"os"
	"strconv"
	"time"
)

const description = `method=%s
path=%s
query=%s
header=%s
env=%s
request=%s
function=%s
deadline=%d
type=%s
attempt=%d
caller=%s
`

// Handler does what the path names.
func Handler(ctx *kaon.Context, event *kaon.Event) (any, error) {
	switch event.Path {
	case "/describe":
		deadline, _ := ctx.Deadline()
		return fmt.Sprintf(description, event.Method, event.Path, event.Query.Get("q"),
			event.Headers.Get("x-probe"), os.Getenv("PROBE"), ctx.RequestID, ctx.FunctionName,
			deadline.UnixMilli(), event.Type, event.Attempt, ctx.Caller), nil
	case "/status":
		headers := http.Header{"x-probe": {"yes"}, "set-cookie": {"a=1", "b=2"}}
		return kaon.Response{Body: "teapot", Status: 418, Headers: headers}, nil
	case "/empty":
		return nil, nil
	case "/log":
		log.Print("probe log")
		return "logged", nil
	case "/fail":
		return nil, errors.New("probe failure")
	case "/exit":
		os.Exit(3)
	case "/sleep":
		milliseconds, err := strconv.Atoi(event.Query.Get("ms"))
		time.Sleep(time.Duration(milliseconds) * time.Millisecond)
		return "awake", err
	case "/stream":
		return kaon.Stream(count), nil
	case "/call":
		return ctx.Call(event.Query.Get("name"), "ping")
	}
	return event.Body, nil
}

func count(send func(any) error) error {
	if err := send("1\n"); err != nil {
		return err
	}
	time.Sleep(300 * time.Millisecond)
	return send("2\n")
}
