package storage

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// intake is the submissions whose files are being stored, from their first write until they are answered.
// Until then their bytes may lie where no placement says, so an erasure waits for them.
type intake struct {
	mu   sync.Mutex             // guards open; no other lock is taken under it
	open map[chan struct{}]bool // each is closed when its submission is answered
}

// begin adds a submission. The function that it returns may be called more than once.
func (in *intake) begin() (end func()) {
	ended := make(chan struct{})
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.open == nil {
		in.open = map[chan struct{}]bool{}
	}
	in.open[ended] = true
	return sync.OnceFunc(func() {
		in.mu.Lock()
		defer in.mu.Unlock()
		delete(in.open, ended)
		close(ended)
	})
}

// wait returns once the submissions that had begun before the call have ended. It holds up no later one.
func (in *intake) wait(ctx context.Context) error {
	in.mu.Lock()
	open := slices.Collect(maps.Keys(in.open))
	in.mu.Unlock()
	for _, ended := range open {
		select {
		case <-ended:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
