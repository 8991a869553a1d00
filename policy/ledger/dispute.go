package ledger

import (
	"slices"

	"example.com/fpm/events"
)

const maxOpenDisputes = 16

func (d *decision) dispute() error {
	if err := d.signer.Need(events.Reviewer, "dispute"); err != nil {
		return err
	}
	s, err := d.existingTarget(d.event.Target())
	if err != nil {
		return err
	}
	e := d.event.Dispute
	if e.Resolves != 0 {
		return d.resolve(s)
	}
	if !s.Standing.Status.IsLive() {
		return d.hasEnded(s)
	}
	for _, open := range s.Standing.Disputes {
		if open.Member == d.signer.Name && open.Reason == e.Reason && slices.Equal(open.Rows, e.Rows) {
			return d.repeats(open.Index)
		}
	}
	if len(s.Standing.Disputes) >= maxOpenDisputes {
		return refuse(CodeTooManyDisputes, "%s has %d open disputes, which is the limit", s, maxOpenDisputes)
	}
	standing := d.edit(s)
	standing.Disputes = append(standing.Disputes, Dispute{
		Index:  d.index,
		Member: d.signer.Name,
		Reason: e.Reason,
		Rows:   e.Rows,
	})
	return hasRows(s, e.Rows)
}

// resolve is for the dispute's author, or a reviewer with no stake in the submission.
func (d *decision) resolve(s *Submission) error {
	opened := d.event.Dispute.Resolves
	i := slices.IndexFunc(s.Standing.Disputes, func(open Dispute) bool { return open.Index == opened })
	if i < 0 {
		return refuse(CodeNoSuchDispute, "event %d is not an open dispute of %s", opened, s).
			WithDetail(DetailRef, s.Ref())
	}
	dispute := s.Standing.Disputes[i]
	if dispute.Member != d.signer.Name {
		if err := d.independentOf(s, "resolve another's dispute of"); err != nil {
			return err
		}
	}
	standing := d.edit(s)
	standing.Reversals = append(standing.Reversals, Reversal{By: d.signature(), As: events.Reviewer, Dispute: dispute})
	standing.Disputes = slices.Delete(standing.Disputes, i, i+1)
	return nil
}

func hasRows(s *Submission, rows events.RowList) error {
	if len(rows) > 0 && rows[len(rows)-1] > s.Rows {
		return refuse(CodeNoSuchRow, "%s has %d rows, so no row %d", s, s.Rows, rows[len(rows)-1])
	}
	return nil
}
