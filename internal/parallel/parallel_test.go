package parallel

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func TestARoundIsNeverOlderThanItsCall(t *testing.T) {
	var rounds Rounds[int64]
	var clock, runs atomic.Int64
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() {
			for range 20 {
				called := clock.Add(1)
				if seen, _ := rounds.Join(func() (int64, error) {
					defer time.Sleep(time.Millisecond)
					runs.Add(1)
					return clock.Load(), nil
				}); seen < called {
					t.Errorf("call %d got the result of %d", called, seen)
				}
			}
		})
	}
	if callers.Wait(); runs.Load() == clock.Load() {
		t.Error("no run was shared")
	}
}
