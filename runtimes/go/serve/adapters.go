// What the styles that are modules of their own build on.

package serve

import (
	"errors"
	"net"
	"net/http"
)

// ErrPanic says no more than any caller may know.
var ErrPanic = errors.New("the function panicked")

// AddStyle adds one that is served like the http style, with the handler that wrap makes.
func AddStyle(name string, wrap func(Handler) (http.Handler, error)) {
	styles[name] = func(found Handler, load *order) (func(net.Listener) error, error) {
		handler, err := wrap(found)
		if err != nil {
			return nil, err
		}
		return adaptHTTP(Handler{Value: handler}, load)
	}
}

// BeginFailure begins the reply of a call that failed, whose body is for every caller. The writer
// is the one that the style was given.
func BeginFailure(w http.ResponseWriter) {
	if watched := w.(*watchedWriter); !watched.started {
		watched.start()
		watched.Header().Set("Kaon-Failure", "public")
		watched.WriteHeader(http.StatusInternalServerError)
	}
}

// Go does some of a call's work on a new goroutine. The channel gets its error, which has been
// logged. A panic is logged with its trace, and becomes ErrPanic.
func Go(requestID string, work func() error) <-chan error {
	outcome := make(chan error, 1)
	go func() {
		current := callLog(requestID)
		adoptGoroutine(&current)
		err := ErrPanic
		defer func() {
			if cause := recover(); cause != nil {
				logFailure(requestID, describePanic(cause))
			} else if err != nil {
				logFailure(requestID, err)
			}
			releaseGoroutine()
			outcome <- err
		}()
		err = work()
	}()
	return outcome
}
