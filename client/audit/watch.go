package audit

import (
	"context"

	"example.com/fpm/client"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/projections/replay"
	"example.com/fpm/signing"
	"example.com/fpm/store/merkle"
)

// Seen is an event, with the submissions that it made or changed as they stood just after it.
type Seen struct {
	Link
	Submissions []*catalog.Submission `json:"submissions"`
}

// Since verifies the log, and shows each event from an index on that passes the filter, which may be nil.
// It returns the index to go on from. A negative one means the log's end.
// From a public tree that is behind it shows what there is, and then returns client.ErrBehind.
func Since(ctx context.Context, c *client.Client, from int64, filter *projections.Filter, show func(Seen) error,
) (next int64, _ error) {
	next = from
	err := c.Replay(ctx, false, func(v *client.Verified) error {
		end := max(v.Head.Size, c.Behind)
		if next > end {
			return fault.Refused.Errorf("the log has %d events, so none at %d", v.Head.Size, next).
				Hintf("resume from the last index that you saw, plus 1")
		}
		if next < 0 {
			next = end
		}
		groups := replay.Groups(v.Entries, next, v.Head.Size)
		return replay.Run(ctx, groups, signing.Reopen, func(batch *replay.Batch) error {
			return batch.Each(func(entry merkle.Entry, event *events.Event) error {
				if err := showEvent(v, merkle.Logged{Event: event, Entry: entry}, filter, show); err != nil {
					return err
				}
				next = entry.Index + 1
				return nil
			})
		})
	})
	return next, err
}

// showEvent shows an event, unless there is a filter and none of its submissions passes.
func showEvent(v *client.Verified, logged merkle.Logged, filter *projections.Filter, show func(Seen) error) error {
	var submissions []*catalog.Submission
	err := v.View(func(state *projections.State) (err error) {
		submissions, err = touched(state, logged, filter)
		return err
	})
	if err != nil {
		return err
	}
	if filter != nil && submissions == nil {
		return nil
	}
	return show(Seen{Link: Describe(logged), Submissions: submissions})
}

// touched describes the submissions that an event made or changed, as they stood just after it.
func touched(state *projections.State, logged merkle.Logged, filter *projections.Filter) ([]*catalog.Submission, error) {
	var views []*catalog.Submission
	size := logged.Entry.Index + 1
	for _, n := range state.Touched(logged.ID) {
		submission, _ := state.SubmissionAt(n, size)
		view := state.View(submission, size)
		if filter != nil {
			matches, _, err := filter.Matches(view)
			if err != nil {
				return nil, err
			}
			if !matches {
				continue
			}
		}
		views = append(views, view)
	}
	return views, nil
}
