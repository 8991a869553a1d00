package client

import (
	"context"
	"fmt"
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// Outcome returns a submission that an event was about, as the event left it or as it has stood since.
// The server's answer is taken if the events prove it. Otherwise this client's own replay answers.
func (l Lifecycle) Outcome(ctx context.Context, receipt Receipt, submission digest.Digest) (*catalog.Submission, error) {
	if !receipt.Repeat && !ledger.MayNeedVotes(receipt.sent) {
		justAfter := catalog.Moment{Size: new(receipt.Index + 1)}
		found, err := l.client.Catalog.Lookup(ctx, catalog.Lookup{Ref: catalog.Ref(submission.String()), At: justAfter})
		if err != nil {
			return nil, receipt.despite(err)
		}
		if found.View != nil && l.client.shows(found.View, receipt) && l.client.hasApprovals(ctx, found.View) {
			return found.View, nil
		}
	}
	view, err := l.client.Replayed.ShowVerified(ctx, submission)
	if err != nil {
		return nil, receipt.despite(err)
	}
	return view, nil
}

// despite says that a failure came after the event was logged.
func (r Receipt) despite(err error) error {
	return fmt.Errorf("your event is in the log, as event %d, but its outcome cannot be shown: %w", r.Index, err)
}

// shows reports whether a view has the effect of a new event, and no more than the event can have had.
func (c *Client) shows(view *catalog.Submission, receipt Receipt) bool {
	event := receipt.sent
	switch {
	case event.Submit != nil:
		return view.Status == ledger.Submitted && len(view.Reviews) == 0 && !view.Current
	case event.Review != nil:
		return c.showsReview(view, event.Review, receipt.Index)
	case event.Withdraw != nil:
		w := event.Withdraw
		return view.Status == ledger.Withdrawn && !view.Current && view.Ban == w.Ban && view.Reason == w.Reason &&
			slices.Equal(view.BadRows, w.Rows)
	case event.Supersede != nil:
		// With a larger quorum, no single event shows whether it is reached.
		return c.Genesis.Genesis.Quorum == 1 && view.Status == ledger.Superseded && !view.Current &&
			view.Successor == event.Successor().Digest.SHA256.String()
	case event.Dispute != nil && event.Dispute.Resolves != 0:
		return !isDisputedBy(view, event.Dispute.Resolves)
	case event.Dispute != nil:
		return view.Status.IsLive() && view.Disputed && isDisputedBy(view, receipt.Index)
	}
	return false
}

func (c *Client) showsReview(view *catalog.Submission, review *events.Review, index int64) bool {
	hasVerdict := slices.ContainsFunc(view.Reviews, func(shown catalog.Review) bool {
		return shown.Index == index && shown.Approve == review.Approve && shown.Admission == review.Admission
	})
	if !hasVerdict {
		return false
	}
	if !review.Approve {
		return view.Status == ledger.Rejected && !view.Current
	}
	awaitsQuorum := view.Status == ledger.Submitted && int64(len(view.Reviews)) < c.Genesis.Genesis.Quorum
	return view.Status == ledger.Reviewed || awaitsQuorum
}

func isDisputedBy(view *catalog.Submission, index int64) bool {
	return slices.ContainsFunc(view.Disputes, func(dispute ledger.Dispute) bool { return dispute.Index == index })
}

// hasApprovals reports whether the log has a quorum of approvals for the tier of a view that says "reviewed".
func (c *Client) hasApprovals(ctx context.Context, view *catalog.Submission) bool {
	if view.Status != ledger.Reviewed {
		return true
	}
	reviewers := map[string]bool{}
	for _, review := range view.Reviews {
		logged, err := c.Proven.EventAt(ctx, review.Index)
		if err != nil {
			return false
		}
		if logged.Submit != nil && logged.ID.String() == view.ID && logged.Submit.Import.IsReviewed() {
			return true // it stands in for the quorum
		}
		if logged.Review == nil || !logged.Review.Approve || logged.Target() != view.Subject() {
			return false
		}
		if view.Admission == events.Development || logged.Review.Admission == view.Admission {
			reviewers[logged.Signer.Member] = true
		}
	}
	return int64(len(reviewers)) >= c.Genesis.Genesis.Quorum
}
