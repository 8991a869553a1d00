// Package parallel spreads numbered jobs over the machine's cores.
package parallel

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// Each runs jobs 0 to n-1, and stops at the first error. progress, which may be nil, is called by one goroutine at a time.
func Each(ctx context.Context, n int, progress func(done, total int64), job func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	var reporting sync.Mutex
	var done int64
	for range min(n, runtime.GOMAXPROCS(0)) {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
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
			return nil
		})
	}
	return group.Wait()
}
