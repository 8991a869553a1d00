package client

import (
	"context"
	"errors"

	"example.com/fpm/events"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

// VerifiedSubmission is a submission as this client's own replay of the log has it. None of it is the server's word.
type VerifiedSubmission struct {
	*catalog.Submission

	// Size is the number of events as of which it stood so.
	Size int64
}

// Verify replays the log to learn how a submission stands, and hashes each file that its events name.
// The error is nil only if the table is fit to use. If it is not, the submission is returned with the refusal.
//
// The Verify of package audit also lists the events behind the answer, and compares local files.
func (c *Client) Verify(ctx context.Context, ref catalog.Ref) (*VerifiedSubmission, error) {
	var submission *VerifiedSubmission
	err := c.Newest(ctx, func(v *Verified) error {
		var err error
		submission, err = v.Find(ref)
		if err != nil {
			return err
		}
		return v.checkHistory(ctx, submission.Number)
	})
	// A public tree may lack the event that ended the submission, while the home has replayed that.
	endedLater := errors.Is(err, ErrBehind) && submission != nil && submission.Unfit() != nil
	if err != nil && !endedLater {
		return nil, err
	}
	return submission, submission.Unfit()
}

// Find returns the submission that a REF names.
func (v *Verified) Find(ref catalog.Ref) (*VerifiedSubmission, error) {
	var view *catalog.Submission
	err := v.View(func(state *projections.State) error {
		submission, found, err := state.Resolve(ref, v.Head.Size, catalog.ToRead)
		if err != nil {
			return err
		}
		if !found {
			return catalog.NoMatch(ref)
		}
		view = state.View(submission, v.Head.Size)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &VerifiedSubmission{Submission: view, Size: v.Head.Size}, nil
}

// checkHistory checks the files of each event that made or changed a submission.
func (v *Verified) checkHistory(ctx context.Context, number ledger.Number) error {
	var history []int64
	err := v.View(func(state *projections.State) error {
		history = state.History(state.Submission(number))
		return nil
	})
	if err != nil {
		return err
	}
	for _, index := range history {
		logged, err := v.EventAt(ctx, index)
		if err != nil {
			return err
		}
		if err := v.CheckFiles(ctx, logged.Event); err != nil {
			return err
		}
	}
	return nil
}

// CheckFiles fetches each file of an event, and checks both of its digests. It passes over those that are redacted.
func (v *Verified) CheckFiles(ctx context.Context, event *events.Event) error {
	for _, file := range event.Files() {
		content, err := v.File(ctx, file)
		if errors.Is(err, inspect.ErrRedacted) {
			continue
		}
		if err != nil {
			return err
		}
		content.Remove()
	}
	return nil
}
