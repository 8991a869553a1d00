package queries

import (
	"time"

	"example.com/fpm/fault"
)

// A read works on a snapshot, so it holds no lock that a write needs. What is left to share is the processor: a read
// that lasts longer than one slice of time takes turns with the others on some of the cores.

const (
	timeSlice = 2 * time.Millisecond
	// readTime is the most that one request may read for, its waits for a core included.
	readTime = time.Minute
)

var errTooSlow = fault.Refused.Errorf("the request was stopped after %v", readTime).WithCode("too-slow").
	Hintf("ask for less, or try again when the server is less busy")

// Cores has an entry for each long read that is running. Its capacity is how many may run at once.
type Cores chan struct{}

// Budget is the time of one request. Only the goroutine that serves the request uses it.
type Budget struct {
	cores    Cores
	stop     <-chan struct{}
	unwanted func() error

	deadline time.Time
	sliceEnd time.Time
	hasCore  bool
}

// NewBudget starts a request's time. unwanted says why the read should not go on. It must give a reason once stop
// is closed, which ends any wait for a core.
func NewBudget(cores Cores, stop <-chan struct{}, unwanted func() error) *Budget {
	now := time.Now()
	return &Budget{cores: cores, stop: stop, unwanted: unwanted, deadline: now.Add(readTime), sliceEnd: now.Add(timeSlice)}
}

// proceed is called every so often by a read. It returns when the read may go on, or with the reason to stop.
func (b *Budget) proceed() error {
	if time.Now().Before(b.sliceEnd) {
		return nil
	}
	return b.takeTurn()
}

// takeTurn waits for a core, behind the reads that wait already, and starts a new slice.
func (b *Budget) takeTurn() error {
	b.releaseCore()
	if time.Now().After(b.deadline) {
		return errTooSlow
	}
	select {
	case b.cores <- struct{}{}:
		b.hasCore = true
	case <-b.stop:
	}
	if err := b.unwanted(); err != nil {
		return err
	}
	b.sliceEnd = time.Now().Add(timeSlice)
	return nil
}

// releaseCore must follow the last call of proceed, and come before any wait for a lock or the disk.
func (b *Budget) releaseCore() {
	if b.hasCore {
		<-b.cores
		b.hasCore = false
	}
}
