package ledger

import (
	"slices"

	"example.com/fpm/events"
)

func (d *decision) dispute() error {
	if err := d.signer.Need(events.Reviewer, "dispute"); err != nil {
		return err
	}
	s, err := d.existingTarget(d.event.Subjects[0])
	if err != nil {
		return err
	}
	e := d.event.Dispute
	if e.Resolves != 0 {
		return d.resolve(s)
	} else if !s.Standing.Status.IsLive() {
		return d.hasEnded(s)
	}
	for _, open := range s.Standing.Disputes {
		if open.Member == d.signer.Name && open.Reason == e.Reason && slices.Equal(open.Rows, e.Rows) {
			return d.repeats(open.Index)
		}
	}
	const most = 16
	if len(s.Standing.Disputes) >= most {
		return refuse("%s has %d open disputes, which is the limit", s, most).Hintf("resolve some, or withdraw it")
	}
	standing := d.edit(s)
	standing.Disputes = append(standing.Disputes, Dispute{d.index, d.signer.Name, e.Reason, e.Rows})
	return hasRows(s, e.Rows)
}

// resolve is for the dispute's author, or a reviewer with no stake in the submission.
func (d *decision) resolve(s *Submission) error {
	i := slices.IndexFunc(s.Standing.Disputes, func(open Dispute) bool { return open.Index == d.event.Dispute.Resolves })
	if i < 0 {
		return refuse("event %d is not an open dispute of %s", d.event.Dispute.Resolves, s).Hintf(`see "fpm show %s"`, s.Ref())
	}
	if err := d.independentOf(s, "resolve another's dispute of"); err != nil && s.Standing.Disputes[i].Member != d.signer.Name {
		return err
	}
	standing := d.edit(s)
	standing.Reversals = append(standing.Reversals, Reversal{By: d.signature(), As: events.Reviewer, Dispute: standing.Disputes[i]})
	standing.Disputes = slices.Delete(standing.Disputes, i, i+1)
	return nil
}

func hasRows(s *Submission, rows events.RowList) error {
	if len(rows) > 0 && rows[len(rows)-1] > s.Rows {
		return refuse("%s has %d rows, so no row %d", s, s.Rows, rows[len(rows)-1]).Hintf("rows are counted from 1, in the order of the table's file")
	}
	return nil
}

// Awaits reports whether a submission waits for a reviewer's verdict, or for their vote on its successor.
func Awaits(state State, s Submission, reviewer Member) bool {
	d := &decision{state: state, signer: reviewer}
	if s.Standing.Status == Submitted && !d.isFrom(&s) &&
		!slices.ContainsFunc(s.Standing.Verdicts, func(v Verdict) bool { return v.Member == reviewer.Name }) {
		return true
	}
	return !slices.ContainsFunc(s.Standing.Votes, func(v Vote) bool { return v.Member == reviewer.Name }) && slices.ContainsFunc(s.Standing.Votes, func(v Vote) bool {
		successor := d.read(v.Successor)
		return successor.Standing.Status == Reviewed && !d.isFrom(successor)
	})
}
