// Package parallel spreads numbered jobs over the machine's cores.
package parallel

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Each runs jobs 0 to n-1, and stops at the first error.
// progress, which may be nil, is called by one goroutine at a time.
func Each(ctx context.Context, n int, progress func(done, total int64),
	job func(ctx context.Context, i int) error,
) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	var reporting sync.Mutex // guards done, and the calls of progress
	var done int64
	for range min(n, runtime.GOMAXPROCS(0)) {
		group.Go(func() error {
			for {
				i := int(next.Add(1)) - 1
				if i >= n {
					return nil
				}
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := job(ctx, i); err != nil {
					return err
				}
				if progress != nil {
					reporting.Lock()
					done++
					progress(done, int64(n))
					reporting.Unlock()
				}
			}
		})
	}
	return group.Wait()
}

// Ahead returns the results of the jobs from first up to end in order, while the next few run.
// Past the end it gives the zero value.
func Ahead[T any](first, end int, job func(i int) (T, error)) (next func() (T, error)) {
	const window = 4
	var started []func() (T, error)
	return func() (result T, _ error) {
		for ; first < end && len(started) < window; first++ {
			i := first
			once := sync.OnceValues(func() (T, error) { return job(i) })
			go once() //nolint:errcheck // the result is taken below
			started = append(started, once)
		}
		if len(started) == 0 {
			return result, nil
		}
		head := started[0]
		started = slices.Delete(started, 0, 1)
		return head()
	}
}

// Rounds lets many callers share one run of a job.
// Unlike singleflight, it never gives a caller the result of a run that started before its call.
type Rounds[T any] struct {
	// running is held for the length of a run. Take it before mu.
	running sync.Mutex
	// mu guards next, the run that callers can still join.
	mu   sync.Mutex
	next func() (T, error)
}

// Join returns the result of the next run to start.
func (r *Rounds[T]) Join(job func() (T, error)) (T, error) {
	r.mu.Lock()
	if r.next == nil {
		r.next = sync.OnceValues(func() (T, error) {
			r.running.Lock()
			defer r.running.Unlock()
			r.mu.Lock()
			r.next = nil
			r.mu.Unlock()
			return job()
		})
	}
	round := r.next
	r.mu.Unlock()
	return round()
}
