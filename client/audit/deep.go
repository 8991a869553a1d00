package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections"
	"example.com/fpm/projections/replay"
	"example.com/fpm/signing"
	"example.com/fpm/store/blob"
	"example.com/fpm/store/merkle"
)

// eachEvent visits, side by side, the replayed events from an index on that an inspection has something to check for.
func eachEvent(ctx context.Context, v *client.Verified, from int64, progress func(done, total int64),
	visit func(context.Context, merkle.Logged) error,
) error {
	visitors, ctx := errgroup.WithContext(ctx)
	visitors.SetLimit(2 * runtime.GOMAXPROCS(0))
	groups := replay.Groups(v.Entries, from, v.Head.Size)
	err := replay.Run(ctx, groups, signing.Reopen, func(batch *replay.Batch) error {
		return batch.Each(func(entry merkle.Entry, event *events.Event) error {
			if inspect.Concerns(event) {
				visitors.Go(func() error {
					if err := visit(ctx, merkle.Logged{Event: event, Entry: entry}); err != nil {
						return fmt.Errorf("event %d (%s): %w", entry.Index, event.ID.Short(), err)
					}
					return nil
				})
			}
			if progress != nil {
				progress(entry.Index+1, v.Head.Size)
			}
			return ctx.Err()
		})
	})
	// A visitor that fails cancels the replay, so its error is the cause.
	if err := visitors.Wait(); err != nil {
		return err
	}
	return err
}

// inspect hashes the files of an event that are left, and checks its claims if none that they need is redacted.
func (r *Result) inspect(ctx context.Context, v *client.Verified, logged merkle.Logged) error {
	archive := v.ForInspection()
	var files []blob.File
	defer func() { inspect.Release(files) }()
	for _, subject := range logged.Files() {
		fetched, err := inspect.Fetch(ctx, archive, []events.Subject{subject})
		if errors.Is(err, inspect.ErrRedacted) {
			atomic.AddInt64(&r.Redacted, 1)
			continue
		}
		if err != nil {
			return err
		}
		files = append(files, fetched...)
		atomic.AddInt64(&r.Files, 1)
		atomic.AddInt64(&r.Bytes, subject.Annotations.Size)
	}
	if len(files) < len(logged.Files()) {
		return nil
	}
	inspected, err := inspect.Run(ctx, archive, inspect.Request{Event: logged.Event, Files: files, Logged: true})
	switch {
	case errors.Is(err, inspect.ErrRedacted):
		return nil
	case fault.Is(err, fault.Refused) && !errors.Is(err, inspect.ErrNewerAdmission):
		return projections.Violation(logged.Entry, err)
	case inspected.Objection != nil:
		r.Remarks.add(Remark{
			Index:            logged.Entry.Index,
			Event:            logged.ID,
			AdmissionVersion: inspected.Objection.Version,
			Message:          inspected.Objection.Refusal.Message,
		})
	}
	return err
}

// Remark is what today's admission says of an event that an earlier version let in.
type Remark struct {
	Index            int64         `json:"index"`
	Event            digest.Digest `json:"event"`
	AdmissionVersion int64         `json:"admission_version"`
	Message          string        `json:"message"`
}

// Remarks are in log order.
type Remarks []Remark

// remarking guards every Remarks while add changes it, since events are inspected side by side.
var remarking sync.Mutex

func (r *Remarks) add(remark Remark) {
	remarking.Lock()
	defer remarking.Unlock()
	place, _ := slices.BinarySearchFunc(*r, remark.Index, func(other Remark, index int64) int {
		return cmp.Compare(other.Index, index)
	})
	*r = slices.Insert(*r, place, remark)
}
