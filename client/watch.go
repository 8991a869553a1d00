package client

import (
	"context"
	"errors"
	"iter"
	"time"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/projections/replay"
	"example.com/fpm/signing"
	"example.com/fpm/store/merkle"
)

// Change is an event that this client has verified, with the submissions that it made or changed as they stood just
// after it.
type Change struct {
	merkle.Logged

	Submissions []VerifiedSubmission
}

// FromEnd is the index from which only events that are yet to come are watched.
const FromEnd = -1

// WatchOptions select the events of a watch. The zero value has them all, from genesis.
type WatchOptions struct {
	// From is the first index: the last that the caller has seen plus 1, or FromEnd.
	From int64
	// Where, if set, is a CEL expression. Only events about a submission that then matches it are given.
	Where string
	// Once stops at the log's end.
	Once bool
}

const (
	// WatchPause is the time between two looks at the log.
	WatchPause = 200 * time.Millisecond
	// maxHeldChanges bounds how many changes Watch gathers before it hands them over.
	maxHeldChanges = 1024
)

var errHoldsEnough = errors.New("enough changes for now")

// Watch verifies the log as it grows, and gives each event in order. It ends without an error when ctx does.
// The body of the loop may use the client.
//
// An error of the kind fault.Unavailable does not end a watch, unless Once is set: if the caller goes on, so does the
// watch, from the same event. Any other error is the last thing that it gives.
func (c *Client) Watch(ctx context.Context, options WatchOptions) iter.Seq2[Change, error] {
	return func(yield func(Change, error) bool) {
		filter, err := newFilter(ctx, options.Where)
		if err != nil {
			yield(Change{}, err)
			return
		}
		next := options.From
		for {
			var changes []Change
			changes, next, err = c.gatherChanges(ctx, next, filter)
			for _, change := range changes {
				if ctx.Err() != nil || !yield(change, nil) {
					return
				}
			}
			if ctx.Err() != nil {
				return
			}
			if errors.Is(err, errHoldsEnough) {
				continue
			}
			if err != nil {
				goesOn := yield(Change{}, err)
				if !goesOn || !fault.Is(err, fault.Unavailable) {
					return
				}
			}
			if options.Once {
				return
			}
			select {
			case <-time.After(WatchPause):
			case <-ctx.Done():
				return
			}
		}
	}
}

// newFilter returns nil for an empty expression.
func newFilter(ctx context.Context, where string) (*projections.Filter, error) {
	if where == "" {
		return nil, nil
	}
	filter, err := projections.NewFilter(where)
	if err != nil {
		return nil, err
	}
	filter.While(ctx.Err)
	return filter, nil
}

// gatherChanges holds the changes back until the replay is closed, so that a slow caller holds up no other command.
func (c *Client) gatherChanges(ctx context.Context, from int64, filter *projections.Filter) ([]Change, int64, error) {
	var changes []Change
	next, err := c.Since(ctx, from, filter, func(change Change) error {
		if len(changes) == maxHeldChanges {
			return errHoldsEnough
		}
		changes = append(changes, change)
		return nil
	})
	return changes, next, err
}

// Since is one look of a watch, for a caller that closes the client in between. It shows each event from an index on
// that passes the filter, which may be nil, and returns the index to go on from. show must not use the client.
// From a public tree that is behind it shows what there is, and then returns ErrBehind.
func (c *Client) Since(
	ctx context.Context, from int64, filter *projections.Filter, show func(Change) error,
) (int64, error) {
	next := from
	err := c.Replay(ctx, false, func(v *Verified) error {
		end := max(v.Head.Size, c.Behind)
		if next > end {
			return fault.Refused.Errorf("the log has %d events, so none at %d", v.Head.Size, next).
				Hintf("resume from the last index that you saw, plus 1")
		}
		if next < 0 {
			next = end
		}
		showOne := func(entry merkle.Entry, event *events.Event) error {
			change, err := v.changeBy(merkle.Logged{Event: event, Entry: entry}, filter)
			if err != nil {
				return err
			}
			if filter == nil || change.Submissions != nil {
				if err := show(change); err != nil {
					return err
				}
			}
			next = entry.Index + 1
			return nil
		}
		batches := replay.Groups(v.Entries, next, v.Head.Size)
		return replay.Run(ctx, batches, signing.Reopen, func(batch *replay.Batch) error { return batch.Each(showOne) })
	})
	return next, err
}

// changeBy describes those of the submissions that an event touched which pass the filter.
func (v *Verified) changeBy(logged merkle.Logged, filter *projections.Filter) (Change, error) {
	change := Change{Logged: logged}
	size := logged.Entry.Index + 1
	err := v.View(func(state *projections.State) error {
		for _, number := range state.Touched(logged.ID) {
			submission, _ := state.SubmissionAt(number, size)
			view := state.View(submission, size)
			matches, err := passes(filter, view)
			if err != nil {
				return err
			}
			if matches {
				change.Submissions = append(change.Submissions, VerifiedSubmission{Submission: view, Size: size})
			}
		}
		return nil
	})
	return change, err
}

func passes(filter *projections.Filter, view *catalog.Submission) (bool, error) {
	if filter == nil {
		return true, nil
	}
	matches, _, err := filter.Matches(view)
	return matches, err
}
