package parallel

import (
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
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
	callers.Wait()
	if runs.Load() == clock.Load() {
		t.Error("no run was shared")
	}
}

func TestEachRunsEveryJobOnce(t *testing.T) {
	runs := make([]int, 100)
	var reported int64
	progress := func(done, total int64) {
		if done != reported+1 || total != 100 {
			t.Errorf("after %d comes %d of %d", reported, done, total)
		}
		reported = done
	}
	err := Each(t.Context(), len(runs), progress, func(_ context.Context, i int) error {
		runs[i]++
		return nil
	})
	if err != nil || reported != 100 || slices.Min(runs) != 1 || slices.Max(runs) != 1 {
		t.Errorf("%v after %d reports and the runs %v", err, reported, runs)
	}
}

func TestEachStopsAtTheFirstError(t *testing.T) {
	var started atomic.Int64
	err := Each(t.Context(), 10_000, nil, func(ctx context.Context, i int) error {
		started.Add(1)
		if i == 0 {
			return io.ErrClosedPipe
		}
		<-ctx.Done()
		return nil
	})
	if !errors.Is(err, io.ErrClosedPipe) || started.Load() > int64(runtime.GOMAXPROCS(0)) {
		t.Errorf("%v after %d jobs", err, started.Load())
	}
}

func TestAheadKeepsTheOrder(t *testing.T) {
	next := Ahead(3, 10, func(i int) (int, error) {
		if i == 5 {
			return i, io.ErrClosedPipe
		}
		return i, nil
	})
	for _, want := range []int{3, 4, 5, 6, 7, 8, 9, 0, 0} {
		if got, err := next(); got != want || (err != nil) != (want == 5) {
			t.Errorf("got %d and %v, want %d", got, err, want)
		}
	}
}
