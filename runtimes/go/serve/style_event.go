// The `event` style: the handler returns the reply.

package serve

import (
	"bufio"
	"context"
	"errors"
	"io"
	"kaon"
	"net"
)

// A connection carries one call at a time.
type connection struct {
	handler  eventHandler
	requests requestReader
	reply    replyWriter
	log      callLog
}

func adaptEvent(found Handler, load *order) (func(net.Listener) error, error) {
	handler, err := asEventHandler(found.Value)
	return func(listener net.Listener) error {
		for {
			socket, err := listener.Accept()
			if err != nil {
				return err
			}
			requests := requestReader{input: bufio.NewReader(socket), load: load}
			c := connection{handler: handler, requests: requests, reply: replyWriter{socket: socket}}
			go c.serve()
		}
	}, err
}

func (c *connection) serve() {
	defer c.reply.socket.Close()
	adoptGoroutine(&c.log)
	defer releaseGoroutine()
	for {
		event, err := c.requests.read()
		if err != nil || c.answer(event) != nil {
			return
		}
	}
}

// answer fails only if the connection must end.
func (c *connection) answer(event *kaon.Event) error {
	ctx, span := newContext(context.Background(), c.requests.load, event.Headers)
	defer span.end()
	c.log = callLog(ctx.RequestID)
	c.reply.wantsBody = event.Method != "HEAD"

	err := c.attempt(ctx, span, event)
	if err == nil || err == errHangup {
		return err
	}
	var fault kaon.BadRequest
	if errors.As(err, &fault) {
		c.reply.begin(kaon.Response{Status: 400})
		return c.reply.finish(kaon.Payload{ContentType: textType, Body: []byte(fault + "\n")})
	}
	trace := logFailure(string(c.log), err)
	c.reply.begin(kaon.Response{Status: 500})
	c.reply.addHeader("kaon-failure", "handler")
	return c.reply.finish(kaon.Payload{ContentType: textType, Body: []byte(trace)})
}

// attempt gives errHangup, or else has sent nothing when it fails.
func (c *connection) attempt(ctx *kaon.Context, span *deadlineContext, event *kaon.Event) (err error) {
	defer recoverAs(&err)
	result, err := c.handler(ctx, event)
	if err != nil {
		return err
	}
	if failure, is := result.(error); is && !isNothing(result) {
		return failure
	}
	response := asResponse(result)
	if reader, is := response.Body.(io.ReadCloser); is && !isNothing(reader) {
		// The call's end may come during a read, which only closing interrupts.
		go func() {
			<-ctx.Done()
			reader.Close()
		}()
	}
	if err := c.reply.begin(response); err != nil {
		return err
	}
	if response.Status == 204 || response.Status == 304 {
		c.reply.endHead("")
		return c.reply.flush(nil, "")
	}
	if stream := asStream(ctx, response.Body); stream != nil {
		return c.sendStream(stream, span)
	}
	payload, err := encode(response.Body)
	if err != nil {
		return err
	}
	return c.reply.finish(payload)
}
