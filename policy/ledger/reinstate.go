package ledger

import (
	"slices"

	"example.com/fpm/events"
)

func (d *decision) reinstate() error {
	if err := d.needAdmin("reinstate"); err != nil {
		return err
	}
	var reinstated []*Submission
	for _, subject := range d.event.Subjects {
		s, err := d.existingTarget(subject)
		if err != nil {
			return err
		}
		if s.Standing.Status.IsLive() || (s.IsBare() && !s.Standing.BansTable()) {
			return refuse(CodeNothingToReinstate, "%s is not withdrawn or superseded, so there is nothing to reverse",
				s).
				WithDetail(DetailRef, s.Ref())
		}
		if err := d.fresh(s.Standing.Ended, s.String()); err != nil {
			return err
		}
		d.reopen(s)
		if !s.IsBare() {
			reinstated = append(reinstated, s)
		}
	}
	for _, s := range reinstated {
		if banned := d.banOn(s); banned != nil {
			return refuse(CodeStillBanned, "%s would still be banned: %v", s, d.hasEnded(banned)).
				WithDetail(DetailRef, banned.Ref())
		}
	}
	d.record(Act{})
	return nil
}

// reopen takes an ending away, and with it every verdict and vote.
func (d *decision) reopen(s *Submission) {
	ended := *d.edit(s)
	if ended.Successor != 0 {
		successor := d.edit(d.read(ended.Successor))
		successor.Replaces = slices.DeleteFunc(successor.Replaces, func(n Number) bool { return n == s.Number })
	}
	reversal := Reversal{By: d.signature(), As: events.Admin, Ending: ended.ending()}
	s.Standing = Standing{
		Status:           Submitted,
		Changed:          d.index,
		Opened:           d.index,
		Replaces:         ended.Replaces,
		Doubts:           ended.Doubts,
		Unconfirmed:      ended.Unconfirmed,
		Disputes:         ended.Disputes,
		SparedFrom:       ended.SparedFrom,
		DeclaredBorrowed: ended.DeclaredBorrowed,
		Reversals:        append(ended.Reversals, reversal),
	}
	if s.IsBare() {
		// There is no claim to bring back. Only the ban goes.
		d.end(s, Withdrawn, "the ban is lifted: "+d.event.Reinstate.Reason, events.BanNone)
	}
}
