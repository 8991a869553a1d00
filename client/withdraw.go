package client

import (
	"context"
	"slices"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// DefaultBan is the strongest ban that this client's member may set on all of the targets.
// With no member, as in a dry run, it is a reviewer's.
func (l Lifecycle) DefaultBan(targets []*catalog.Submission) (events.Ban, error) {
	unreviewed := 0
	for _, target := range targets {
		if target.Admission == "" {
			unreviewed++
		}
	}
	switch {
	case l.client.Member.Has(events.Reviewer) || l.client.Member.Name == "" || unreviewed == 0:
		return events.BanMeasurements, nil
	case unreviewed == len(targets):
		return events.BanNone, nil
	}
	return "", fault.Refused.
		Errorf("some of these submissions are reviewed and some are not, and a lab can ban only the reviewed ones").
		Hintf("withdraw the two groups apart, or choose --ban none for all")
}

// Withdraw ends the targets in one event.
func (l Lifecycle) Withdraw(ctx context.Context, targets []*catalog.Submission, withdraw events.Withdraw) (Receipt, error) {
	return l.client.publishAbout(ctx, events.Predicate{Withdraw: &withdraw}, targets)
}

// Withdrawal is a withdrawal in the making.
type Withdrawal struct {
	events.Withdraw
	// Targets has the number of each that the archive knows, and the views of as many as one event has subjects.
	Targets catalog.Page
	spared  []ledger.Number
}

// Count is the number of targets.
func (w *Withdrawal) Count() int { return max(len(w.Targets.Numbers), len(w.Targets.Views)) }

func selection(numbers []ledger.Number) events.Selection {
	return events.Select(slices.Compact(slices.Sorted(slices.Values(numbers))))
}

// Spare leaves a copy live.
func (w *Withdrawal) Spare(copied *catalog.Submission) error {
	hasItsTable := func(target *catalog.Submission) bool { return target.SHA256 == copied.SHA256 }
	switch {
	case !copied.Status.IsLive():
		return fault.Refused.Errorf("submission %.12s is %s, so it cannot be spared", copied.ID, copied.Status).
			Hintf("leave out its --spare")
	case slices.Contains(w.Targets.Numbers, copied.Number) || slices.ContainsFunc(w.Targets.Views, hasItsTable):
		return fault.Refused.Errorf("submission %.12s has a table that is to be withdrawn, so it cannot be spared", copied.ID).
			Hintf("leave out its --spare, or leave the table out of what is withdrawn")
	}
	w.spared = append(w.spared, copied.Number)
	w.Spared = selection(w.spared)
	return nil
}

// Include adds a copy to the targets.
func (l Lifecycle) Include(ctx context.Context, w *Withdrawal, copied Copy) error {
	view, err := l.client.Replayed.ShowVerified(ctx, copied.ID)
	if err != nil {
		return err
	}
	if view.Number != copied.Number {
		return wrongAnswer(catalog.Ref(copied.ID.String()), view.SHA256)
	}
	w.Targets.Numbers = append(w.Targets.Numbers, view.Number)
	if len(w.Targets.Views) < events.MaxSubjects {
		w.Targets.Views = append(w.Targets.Views, view)
		return nil
	}
	// A selection has no first subject, and no way to name a digest that the archive has never seen.
	if len(w.Rows) > 0 || slices.ContainsFunc(w.Targets.Views, func(v *catalog.Submission) bool { return v.Number == 0 }) {
		return fault.Refused.Errorf("with its copies, that is more than the %d REFs of one event", events.MaxSubjects).
			Hintf("first withdraw the copies with --where and --ban bytes")
	}
	if len(w.Targets.Numbers) == events.MaxSubjects+1 {
		return l.client.confirmNumbers(ctx, w.Targets.Views)
	}
	return nil
}

// LeaveOutBanned drops the targets that are withdrawn on these terms already, so that their copies can still follow.
func (w *Withdrawal) LeaveOutBanned() {
	isBanned := func(v *catalog.Submission) bool {
		return v.Status == ledger.Withdrawn && v.Ban == w.Ban && slices.Equal(v.BadRows, w.Rows)
	}
	views := w.Targets.Views
	rest := slices.DeleteFunc(slices.Clone(views), isBanned)
	if len(rest) == 0 || (len(w.Rows) > 0 && !isBanned(views[0])) {
		return
	}
	for _, view := range views {
		if isBanned(view) {
			w.Targets.Numbers = slices.DeleteFunc(w.Targets.Numbers, func(n ledger.Number) bool { return n == view.Number })
		}
	}
	w.Targets.Views = rest
	if len(w.Rows) > 0 { // they were the first target's
		w.Ban, w.Rows = events.BanBytes, nil
	}
}

// confirmNumbers is for targets that a selection will name. No proof shows a submission's number.
func (c *Client) confirmNumbers(ctx context.Context, views []*catalog.Submission) error {
	for _, view := range views {
		own, err := c.Replayed.ShowVerified(ctx, view.Subject().Digest.SHA256)
		if err != nil {
			return err
		}
		if own.Number != view.Number {
			return wrongAnswer(catalog.Ref(view.ID), own.SHA256)
		}
	}
	return nil
}

func (c *Client) copiesOf(ctx context.Context, w *Withdrawal) (*Copies, error) {
	banned := w.Targets.Numbers
	if len(w.Rows) > 0 {
		banned = banned[:min(len(banned), 1)]
	}
	if len(banned) == 0 || !w.Ban.Covers(events.BanBytes) {
		return &Copies{}, nil
	}
	return c.copies(ctx, wire.CopiesRequest{Targets: selection(banned), Ban: w.Ban, BadRows: w.Rows})
}

// CopiesLeft lists the live copies that a withdrawal neither names nor spares.
func (l Lifecycle) CopiesLeft(ctx context.Context, w *Withdrawal) (*Copies, error) {
	reply, err := l.client.copiesOf(ctx, w)
	if err != nil {
		return nil, err
	}
	reply.Copies = slices.DeleteFunc(reply.Copies, func(copied Copy) bool {
		return slices.Contains(w.spared, copied.Number) || slices.Contains(w.Targets.Numbers, copied.Number)
	})
	return reply, nil
}

// CheckBesideRows refuses a further target that is no copy of the one whose rows are named. Only its bytes would be
// banned, which is not what someone means who takes the rows to be of both.
func (l Lifecycle) CheckBesideRows(ctx context.Context, w *Withdrawal) error {
	if len(w.Rows) == 0 || len(w.Targets.Views) == 1 {
		return nil
	}
	reply, err := l.client.copiesOf(ctx, w)
	if err != nil {
		return err
	}
	for _, view := range w.Targets.Views[1:] {
		isCopy := slices.ContainsFunc(reply.Copies, func(copied Copy) bool { return copied.Number == view.Number })
		if !isCopy && view.Status != ledger.Withdrawn {
			return fault.Usage.Errorf("--rows is for the first REF, and %s is no copy with one of those rows",
				view.Subject().Digest.SHA256.Short()).Hintf("withdraw it apart")
		}
	}
	return nil
}

// EachTarget calls use for each target, also for those that the withdrawal has no view of.
func (l Lifecycle) EachTarget(ctx context.Context, w *Withdrawal, use func(*catalog.Submission) error) error {
	for _, view := range w.Targets.Views {
		if err := use(view); err != nil {
			return err
		}
	}
	if w.Count() == len(w.Targets.Views) {
		return nil
	}
	rest := slices.Sorted(slices.Values(w.Targets.Numbers[len(w.Targets.Views):]))
	request := catalog.Query{Cursor: catalog.Cursor{After: rest[0] - 1}, Statuses: ledger.LiveStatuses}
	return l.client.each(ctx, request, func(view *catalog.Submission) error {
		if _, isTarget := slices.BinarySearch(rest, view.Number); !isTarget {
			return nil
		}
		return use(view)
	})
}

// maxSelection leaves room in an event for its other fields, and for the encoding of the selection.
const maxSelection = events.MaxSize * 7 / 10

// Recall sends a withdrawal as one event, which names its targets by their ids if it has the views of them all.
func (l Lifecycle) Recall(ctx context.Context, w *Withdrawal) (Receipt, error) {
	if w.Count() == len(w.Targets.Views) {
		return l.Withdraw(ctx, w.Targets.Views, w.Withdraw)
	}
	withdraw := w.Withdraw
	withdraw.Selection = selection(w.Targets.Numbers)
	if len(withdraw.Selection) > maxSelection {
		return Receipt{}, fault.Refused.Errorf("that is %d submissions, more than one event can name", w.Count()).
			Hintf("take them in parts, with number <= N in --where")
	}
	event := &events.Event{Predicate: events.Predicate{Withdraw: &withdraw}, Subjects: withdraw.Selection.Subjects()}
	return l.client.Publish(ctx, event, nil)
}
