// Package audit learns the state of an archive without believing its server: it checks every signature, replays
// every event under the ledger rules, and compares the result with the signed checkpoint.
//
// What it has verified stays in the client's own folder, so that the next question replays only what is new.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"sync/atomic"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"example.com/fpm/events"
	"example.com/fpm/internal/client"
	"example.com/fpm/internal/door"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/replay"
	"example.com/fpm/projections"
	"example.com/fpm/signing"
	"example.com/fpm/store"
)

// Progress is told how many events of how many have been replayed.
type Progress func(done, total int64)

// auditor holds the lock on the client's verified state.
type auditor struct {
	client   *client.Client
	db       *kv.DB
	lock     *flock.Flock
	head     store.Checkpoint
	progress Progress
}

func begin(ctx context.Context, c *client.Client, progress Progress) (_ *auditor, err error) {
	a := &auditor{client: c, progress: progress, lock: flock.New(filepath.Join(c.StateDir(), "verified.lock"))}
	if err = a.lock.Lock(); err != nil {
		return nil, err
	}
	// Asked for after the lock, so that it is no older than what another command has verified.
	if a.head, err = c.Refresh(ctx); err == nil {
		a.db, err = kv.Open(filepath.Join(c.StateDir(), "verified.db"), projections.Layout)
	}
	if err != nil {
		return nil, errors.Join(err, a.lock.Close())
	}
	return a, nil
}

// end cannot fail an audit: without the file, the next one only takes longer.
func (a *auditor) end() {
	_ = a.db.Close()
	_ = a.lock.Close()
}

// follow replays the log from where the verified state ends, and shows each accepted batch to watch.
// The state counts only once the root agrees, and that is checked on every use.
func (a *auditor) follow(ctx context.Context, watch func(*replay.Batch)) error {
	var size int64
	if err := a.view(func(state *projections.State) error { size = state.Tree.Size(); return nil }); err != nil {
		return err
	}
	err := replay.Run(ctx, a.client.Entries(size, a.head.Size), signing.Open, func(batch *replay.Batch) error {
		if err := a.db.Update(func(tx *kv.Tx) error { return batch.Each(projections.Open(tx).Replay) }); err != nil {
			return err
		}
		watch(batch)
		size += int64(len(batch.Events))
		a.progress(size, a.head.Size)
		return nil
	})
	if err != nil {
		return err
	}
	return a.view(func(state *projections.State) error {
		if state.Tree.Size() != a.head.Size || !state.Tree.Holds(a.head) || state.Archive().ID != a.client.ID {
			return fault.Integrity.Errorf("the archive's %d events are not the ones that its checkpoint signs", a.head.Size).
				Hintf("do not trust its answers; tell its operator")
		}
		return nil
	})
}

func (a *auditor) view(read func(*projections.State) error) error {
	return a.db.View(func(tx *kv.Tx) error { return read(projections.Open(tx)) })
}

// Ask brings the client's verified state up to date, and lets read use it. read may be called twice.
func Ask(ctx context.Context, c *client.Client, progress Progress, read func(*projections.State) error) error {
	a, err := begin(ctx, c, progress)
	if err != nil {
		return err
	}
	defer a.end()
	attempt := func() error {
		if err := a.follow(ctx, func(*replay.Batch) {}); err != nil {
			return err
		}
		return a.view(read)
	}
	// Only a replay from the start can tell a fault of the archive from one in this client's file.
	if err = attempt(); errors.Is(err, kv.ErrDamaged) || fault.Is(err, fault.Integrity) {
		if err = a.db.Reset(); err == nil {
			err = attempt()
		}
	}
	return err
}

// Result is what a full audit checked.
type Result struct {
	ArchiveID string                `json:"archive_id"`
	Size      int64                 `json:"size"`
	Root      string                `json:"root"`
	Events    map[events.Kind]int64 `json:"events"`
	Deep      bool                  `json:"deep"`
	Files     int64                 `json:"files"` // read and hashed, by a deep audit
	Bytes     int64                 `json:"bytes"`
}

// Run audits the whole log from its genesis. A deep audit also hashes every file and runs admission again.
func Run(ctx context.Context, c *client.Client, deep bool, progress Progress) (*Result, error) {
	a, err := begin(ctx, c, progress)
	if err != nil {
		return nil, err
	}
	defer a.end()
	if err := a.db.Reset(); err != nil {
		return nil, err
	}
	result := &Result{ArchiveID: c.ID.String(), Size: a.head.Size, Root: a.head.Root.String(), Events: map[events.Kind]int64{}, Deep: deep}
	inspectors, ctx := errgroup.WithContext(ctx)
	inspectors.SetLimit(2 * runtime.GOMAXPROCS(0))
	err = a.follow(ctx, func(batch *replay.Batch) {
		for i, event := range batch.Events {
			result.Events[event.Kind()]++
			if deep && door.Concerns(event) && ctx.Err() == nil {
				inspectors.Go(func() error { return result.inspect(ctx, replayed{c, a.db}, batch.Entries[i], event) })
			}
		}
	})
	return result, cmp.Or(inspectors.Wait(), err)
}

// replayed takes the policies from this client's own replay, and not from the server.
type replayed struct {
	*client.Client
	db *kv.DB
}

func (r replayed) Policies(_ context.Context, size int64) (list []projections.Policy, err error) {
	err = r.db.View(func(tx *kv.Tx) error { list = projections.Open(tx).PoliciesAt(size); return nil })
	return list, err
}

func (r *Result) inspect(ctx context.Context, c replayed, entry store.Entry, event *events.Event) error {
	files, err := door.Fetch(ctx, c, event.Files())
	if err == nil {
		err = door.Inspect(ctx, c, event, files)
	}
	door.Release(files)
	for _, file := range files {
		atomic.AddInt64(&r.Files, 1)
		atomic.AddInt64(&r.Bytes, file.Size)
	}
	if fault.Is(err, fault.Refused) {
		return projections.Violation(entry, err)
	} else if err != nil {
		return fmt.Errorf("event %d (%s): %w", entry.Index, event.ID.Short(), err)
	}
	return nil
}
