package service

import (
	"time"

	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/projections"
)

// A read works on a snapshot, so it holds no lock that a write needs. What is left to share is the processor: a read
// that lasts longer than one slice of time takes turns with the others on half of the cores.

const (
	timeSlice = 2 * time.Millisecond
	// readTime is the most that one request may read for, its waits for a core included.
	readTime = time.Minute
)

var (
	errAbandoned = fault.Unavailable.Errorf("the client no longer waits for the answer").WithCode("abandoned").
			Hintf("send the request again")
	errTooSlow = fault.Refused.Errorf("the request was stopped after %v", readTime).WithCode("too-slow").
			Hintf("ask for less, or try again when the server is less busy")
)

// cores has an entry for each long read that is running.
type cores chan struct{}

// budget is the time of one request. Only the goroutine that serves the request uses it.
type budget struct {
	call     *call
	deadline time.Time
	sliceEnd time.Time
	hasCore  bool
}

func newBudget(c *call) *budget {
	now := time.Now()
	return &budget{call: c, deadline: now.Add(readTime), sliceEnd: now.Add(timeSlice)}
}

// proceed is called every so often by a read. It returns when the read may go on, or with the reason to stop.
func (b *budget) proceed() error {
	if time.Now().Before(b.sliceEnd) {
		return nil
	}
	return b.takeTurn()
}

// takeTurn waits for a core, behind the reads that wait already, and starts a new slice.
func (b *budget) takeTurn() error {
	b.releaseCore()
	if time.Now().After(b.deadline) {
		return errTooSlow
	}
	s := b.call.service
	select {
	case s.cores <- struct{}{}:
		b.hasCore = true
	case <-s.ctx.Done():
	}
	if err := b.call.unwanted(); err != nil {
		return err
	}
	b.sliceEnd = time.Now().Add(timeSlice)
	return nil
}

// releaseCore must follow the last call of proceed, and come before any wait for a lock or the disk.
func (b *budget) releaseCore() {
	if b.hasCore {
		<-b.call.service.cores
		b.hasCore = false
	}
}

// unwanted says why a read should not begin or go on.
func (c *call) unwanted() error {
	if c.service.stopping.Load() {
		return errStopping
	}
	if c.cancelled.Load() || !c.session.IsOpen() {
		return errAbandoned
	}
	return nil
}

// queryFor is query within the budget of a request.
func queryFor[Reply any](c *call, fill func(*kv.Tx, *projections.State, *Reply) error) (reply *Reply, err error) {
	s := c.service
	err = s.healing(func() error {
		defer c.budget.releaseCore()
		return s.db.ViewWhile(c.budget.proceed, func(tx *kv.Tx) error {
			reply = new(Reply)
			return fill(tx, projections.Open(tx), reply)
		})
	})
	return reply, err
}

// requestKey names a request that its client can cancel.
type requestKey struct{ connection, number string }

// cancelRequest ignores a request that has been answered.
func (s *Service) cancelRequest(key requestKey) {
	if found, isOpen := s.cancellable.Load(key); isOpen {
		found.(*call).cancelled.Store(true)
	}
}
