package kubeless

import (
	"net/http"
	"sync"
)

// A lentWriter is for a handler that may outlive its call.
type lentWriter struct {
	headers http.Header // the handler's alone

	mutex     sync.Mutex
	own       http.ResponseWriter
	started   bool
	takenBack bool
}

func lend(own http.ResponseWriter) *lentWriter {
	return &lentWriter{headers: own.Header().Clone(), own: own}
}

// takeBack makes the handler's later writes fail.
func (w *lentWriter) takeBack() (isUnused bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	w.takenBack = true
	return !w.started
}

// use runs an action on the real writer, unless it is too late.
func (w *lentWriter) use(action func()) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.takenBack {
		return
	}
	if !w.started {
		w.started = true
		for name, values := range w.headers {
			w.own.Header()[name] = values
		}
	}
	action()
}

func (w *lentWriter) Header() http.Header { return w.headers }

func (w *lentWriter) WriteHeader(status int) { w.use(func() { w.own.WriteHeader(status) }) }

func (w *lentWriter) Flush() { w.use(w.own.(http.Flusher).Flush) }

func (w *lentWriter) Write(data []byte) (count int, err error) {
	err = http.ErrHandlerTimeout
	w.use(func() { count, err = w.own.Write(data) })
	return count, err
}
