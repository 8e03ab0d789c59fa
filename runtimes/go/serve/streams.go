// Sends a stream's items as they come.

package serve

import (
	"context"
	"errors"
	"fmt"
	"io"
	"kaon"
	"reflect"
	"time"
)

const (
	jsonLinesType = "application/x-ndjson"
	readSize      = 64 << 10
)

// asStream gives nil for a body that is sent whole.
func asStream(ctx context.Context, body any) kaon.Stream {
	if isNothing(body) {
		return nil
	}
	switch body := body.(type) {
	case kaon.Stream:
		return body
	case func(func(any) error) error:
		return body
	case io.Reader:
		return readerStream(ctx, body)
	}
	switch source := reflect.ValueOf(body); {
	case source.Kind() == reflect.Chan:
		return channelStream(ctx, source)
	case isSequence(source.Type()):
		return sequenceStream(source)
	}
	return nil
}

func readerStream(ctx context.Context, reader io.Reader) kaon.Stream {
	return func(send func(any) error) error {
		buffer := make([]byte, readSize)
		for ctx.Err() == nil {
			size, err := reader.Read(buffer)
			if size > 0 && send(buffer[:size]) != nil {
				return errHangup
			}
			if err == io.EOF {
				return nil
			} else if err != nil {
				return err
			}
		}
		return ctx.Err()
	}
}

func channelStream(ctx context.Context, channel reflect.Value) kaon.Stream {
	return func(send func(any) error) error {
		for {
			chosen, item, open := reflect.Select([]reflect.SelectCase{
				{Dir: reflect.SelectRecv, Chan: reflect.ValueOf(ctx.Done())},
				{Dir: reflect.SelectRecv, Chan: channel},
			})
			if chosen == 0 {
				return ctx.Err()
			} else if !open {
				return nil
			} else if err := send(item.Interface()); err != nil {
				return err
			}
		}
	}
}

// isSequence knows iter.Seq[T] and iter.Seq2[T, error] by their shape, since Go 1.19 lacks them.
func isSequence(t reflect.Type) bool {
	if t.Kind() != reflect.Func || t.NumIn() != 1 || t.NumOut() != 0 {
		return false
	}
	yield := t.In(0)
	if yield.Kind() != reflect.Func || yield.NumOut() != 1 || yield.Out(0) != reflect.TypeOf(true) {
		return false
	}
	return yield.NumIn() == 1 || yield.NumIn() == 2 && yield.In(1) == errorType
}

func sequenceStream(sequence reflect.Value) kaon.Stream {
	return func(send func(any) error) (err error) {
		yield := reflect.MakeFunc(sequence.Type().In(0), func(in []reflect.Value) []reflect.Value {
			if len(in) == 2 && !in[1].IsNil() {
				err = in[1].Interface().(error)
			} else if err == nil {
				err = send(in[0].Interface())
			}
			return []reflect.Value{reflect.ValueOf(err == nil)}
		})
		sequence.Call([]reflect.Value{yield})
		return err
	}
}

// A streamWriter holds the head back for the first item, which tells the type and may yet fail.
type streamWriter struct {
	reply   *replyWriter
	span    *deadlineContext
	gone    <-chan struct{}
	started bool
	failure error
}

func (s *streamWriter) start(contentType string) {
	if !s.started {
		s.started = true
		s.reply.addHeader("transfer-encoding", "chunked")
		s.reply.endHead(contentType)
		if namesEventStream(string(s.reply.pending)) {
			s.span.lift()
		}
	}
}

// After one failure every send fails, so that a stream which ignores errors has no gaps.
func (s *streamWriter) send(item any) error {
	if s.failure == nil {
		s.failure = s.write(item)
	}
	return s.failure
}

func (s *streamWriter) write(item any) error {
	if err, failed := item.(error); failed {
		return err
	}
	payload, err := encode(item)
	if err != nil {
		return err
	}
	if _, whole := item.(kaon.Payload); !whole && payload.ContentType == jsonType {
		payload = kaon.Payload{ContentType: jsonLinesType, Body: append(payload.Body, '\n')}
	}
	s.start(payload.ContentType)
	switch {
	case s.callerHasGone() || !s.reply.wantsBody:
		return errHangup
	case len(payload.Body) == 0: // an empty chunk would end the stream
		return s.reply.flush(nil, "")
	}
	s.reply.pending = fmt.Appendf(s.reply.pending, "%x\r\n", len(payload.Body))
	return s.reply.flush(payload.Body, "\r\n")
}

func (s *streamWriter) callerHasGone() bool {
	select {
	case <-s.gone:
		return true
	default:
		return false
	}
}

func (s *streamWriter) run(stream kaon.Stream) (err error) {
	defer recoverAs(&err)
	if err = stream(s.send); s.failure != nil {
		return s.failure
	}
	return err
}

// sendStream gives errHangup, or else has sent nothing when it fails.
func (c *connection) sendStream(stream kaon.Stream, span *deadlineContext) error {
	gone, stopWatching := c.watchCaller(span.end)
	writer := streamWriter{reply: &c.reply, span: span, gone: gone}
	err := writer.run(stream)
	stopWatching()

	switch {
	case err == nil && c.reply.wantsBody:
		writer.start(bytesType)
		return c.reply.flush(nil, "0\r\n\r\n")
	case err == nil || writer.started && !c.reply.wantsBody:
		writer.start(bytesType)
		return c.reply.flush(nil, "")
	case errors.Is(err, errHangup) || writer.callerHasGone():
		return errHangup
	case writer.started:
		logFailure(string(c.log), err)
		return errHangup
	}
	return err
}

// During a call the router sends nothing but the end of its side.
func (c *connection) watchCaller(onGone func()) (gone <-chan struct{}, stop func()) {
	closed, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		if _, err := c.requests.input.Peek(1); err == io.EOF {
			close(closed)
			onGone()
		}
	}()
	return closed, func() {
		c.reply.socket.SetReadDeadline(time.Unix(1, 0))
		<-stopped
		c.reply.socket.SetReadDeadline(time.Time{})
	}
}
