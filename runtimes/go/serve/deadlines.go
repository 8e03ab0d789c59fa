// A call's deadline, which a WebSocket or an event stream outlasts.

package serve

import (
	"context"
	"strings"
	"sync/atomic"
	"time"
)

// A deadlineContext is like context.WithDeadline's, but the deadline can be lifted.
type deadlineContext struct {
	context.Context
	cancel          context.CancelFunc
	deadline        time.Time
	timer           *time.Timer
	passed, lasting atomic.Bool
}

func withDeadline(parent context.Context, deadline time.Time) *deadlineContext {
	c := &deadlineContext{deadline: deadline}
	c.Context, c.cancel = context.WithCancel(parent)
	c.timer = time.AfterFunc(time.Until(deadline), func() {
		c.passed.Store(c.Context.Err() == nil)
		c.cancel()
	})
	return c
}

func (c *deadlineContext) Deadline() (time.Time, bool) {
	if c.lasting.Load() {
		return time.Time{}, false
	}
	return c.deadline, true
}

func (c *deadlineContext) Err() error {
	err := c.Context.Err()
	if err != nil && c.passed.Load() {
		return context.DeadlineExceeded
	}
	return err
}

// Value hides the inner context from those derived from this one, so that they ask Err for why it
// ended.
func (c *deadlineContext) Value(key any) any {
	if value := c.Context.Value(key); value != any(c.Context) {
		return value
	}
	return nil
}

func (c *deadlineContext) lift() {
	c.timer.Stop()
	c.lasting.Store(true)
}

func (c *deadlineContext) end() {
	c.timer.Stop()
	c.cancel()
}

const eventStreamType = "text/event-stream"

// namesEventStream takes a content type, or a whole head.
func namesEventStream(text string) bool {
	return strings.Contains(text, eventStreamType)
}
