package kaon

import "net/http"

// Response is a reply with a status and headers.
type Response struct {
	Body    any // whatever else a handler may return
	Status  int // from 200 to 599; 0 is 200
	Headers http.Header
}

// Stream is a reply that is sent piece by piece. Send takes text or bytes, and makes a line of
// JSON of any other value. It waits for a slow caller, and fails once the caller has gone.
type Stream func(send func(item any) error) error
