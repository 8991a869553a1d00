// Package worker runs the goroutines of one server, and stops them together.
package worker

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"example.com/fpm/fault"
)

// ErrStopping answers whatever a stop cuts short. The request can be sent again.
var ErrStopping = fault.Unavailable.Errorf("the server is stopping").WithCode("stopping").
	Hintf("try again, or use another server")

// Group is the lifetime that the parts of a server share.
type Group struct {
	Log *slog.Logger
	// Running counts the goroutines that Stop waits for.
	Running sync.WaitGroup

	ctx    context.Context
	cancel context.CancelFunc
}

// NewGroup makes a group that lasts until Stop, even if ctx ends before.
func NewGroup(ctx context.Context, log *slog.Logger) *Group {
	g := &Group{Log: log}
	g.ctx, g.cancel = context.WithCancel(context.WithoutCancel(ctx))
	return g
}

// Context ends when Stop is called.
func (g *Group) Context() context.Context { return g.ctx }

// Go runs work, which must return once the group's context ends.
func (g *Group) Go(work func()) { g.Running.Go(work) }

// Stop ends the context, and waits for every goroutine.
func (g *Group) Stop() {
	g.cancel()
	g.Running.Wait()
}

// Stopped returns ErrStopping once Stop has been called.
func (g *Group) Stopped() error {
	if g.ctx.Err() != nil {
		return ErrStopping
	}
	return nil
}

// Warn logs a failure that no caller waits for. It is silent during a stop, which makes much fail.
func (g *Group) Warn(what string, err error) {
	if err != nil && g.ctx.Err() == nil {
		g.Log.Warn(what, "cause", err)
	}
}

// Sleep waits until the pause is over or the alarm, which may be nil, is woken. It returns false after Stop.
func (g *Group) Sleep(pause time.Duration, due Alarm) bool {
	select {
	case <-time.After(pause):
		return true
	case <-due:
		return true
	case <-g.ctx.Done():
		return false
	}
}

// Regularly does a task at once, then after each pause and whenever it is due. Its errors are logged as failure.
func (g *Group) Regularly(pause time.Duration, due Alarm, failure string, task func() error) {
	g.Go(func() {
		for {
			g.Warn(failure, task())
			if !g.Sleep(pause, due) {
				return
			}
		}
	})
}

// Alarm wakes a worker, once for any number of calls.
type Alarm chan struct{}

// NewAlarm makes an alarm that has not been woken.
func NewAlarm() Alarm { return make(Alarm, 1) }

// Wake never waits.
func (a Alarm) Wake() {
	select {
	case a <- struct{}{}:
	default:
	}
}
