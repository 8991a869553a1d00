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
			return refuse("%s is not withdrawn or superseded, so there is nothing to reverse", s).Hintf(`see "fpm log %s"`, s.Ref())
		}
		if err := d.fresh(s.Standing.Ended, s.String()); err != nil {
			return err
		}
		standing := d.edit(s)
		if standing.Successor != 0 {
			successor := d.edit(d.read(standing.Successor))
			successor.Replaces = slices.DeleteFunc(successor.Replaces, func(n Number) bool { return n == s.Number })
		}
		*standing = Standing{Status: Submitted, Changed: d.index, Opened: d.index, Replaces: standing.Replaces, Doubts: standing.Doubts, Disputes: standing.Disputes}
		if s.IsBare() {
			// There is no claim to bring back. Only the ban goes.
			standing.Status, standing.Ban, standing.Ended = Withdrawn, events.BanNone, d.index
			standing.Reason, standing.EndedBy, standing.EndedKey = "the ban is lifted: "+d.event.Reinstate.Reason, d.signer.Name, d.key
			continue
		}
		reinstated = append(reinstated, s)
	}
	for _, s := range reinstated {
		if banned := d.banOn(s); banned != nil {
			return refuse("%s would still be banned: %v", s, d.hasEnded(banned)).Hintf("name %s in the same command", banned.Ref())
		}
	}
	return nil
}
