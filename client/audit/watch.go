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
// From a tree that is behind it shows what there is, and then returns client.ErrBehind.
func Since(ctx context.Context, c *client.Client, from int64, filter *projections.Filter, show func(Seen) error) (next int64, _ error) {
	next = from
	err := c.Replay(ctx, false, func(v *client.Verified) error {
		switch {
		case next < 0:
			next = max(v.Head.Size, c.Behind)
		case next > max(v.Head.Size, c.Behind):
			return fault.Refused.Errorf("the log has %d events, so none at %d", v.Head.Size, next).Hintf("resume from the last index that you saw, plus 1")
		}
		return replay.Run(ctx, replay.Groups(v.Entries, next, v.Head.Size), signing.Reopen, func(batch *replay.Batch) error {
			return batch.Each(func(entry merkle.Entry, event *events.Event) error {
				seen := Seen{Link: Describe(replay.Logged{Event: event, Entry: entry})}
				err := v.View(func(state *projections.State) (err error) {
					seen.Submissions, err = touched(state, event, entry.Index+1, filter)
					return err
				})
				if err == nil && (filter == nil || seen.Submissions != nil) {
					err = show(seen)
				}
				if err == nil {
					next = entry.Index + 1
				}
				return err
			})
		})
	})
	return next, err
}

func touched(state *projections.State, event *events.Event, size int64, filter *projections.Filter) (views []*catalog.Submission, err error) {
	for _, n := range state.Touched(event.ID) {
		submission, _ := state.SubmissionAt(n, size)
		view, matches := state.View(submission, size), true
		if filter != nil {
			if matches, _, err = filter.Matches(view); err != nil {
				return nil, err
			}
		}
		if matches {
			views = append(views, view)
		}
	}
	return views, nil
}
