package ledger

import (
	"cmp"
	"iter"
	"slices"

	"example.com/fpm/events"
)

func (d *decision) withdraw() error {
	w := d.event.Withdraw
	role := events.Reviewer
	if d.signer.Has(events.Lab) {
		role = events.Lab
	}
	if err := d.needOrImports(role, "withdraw", w.Imported); err != nil {
		return err
	}
	var done *Submission
	for named, err := range d.named() {
		var s *Submission
		if err == nil {
			s, err = d.withdrawalTarget(named)
		}
		if err != nil {
			return err
		}
		standing := &s.Standing
		if standing.Status == Withdrawn && standing.Ban == w.Ban && slices.Equal(standing.BadRows, w.Rows) && standing.Reason == w.Reason && standing.EndedBy == d.signer.Name {
			done = s
			continue
		}
		// A withdrawn submission can be withdrawn again only to ban more, or to name other rows.
		otherRows := standing.Ban == w.Ban && !slices.Equal(standing.BadRows, w.Rows)
		if standing.Status == Superseded || (standing.Status == Withdrawn && standing.Ban.Covers(w.Ban) && !otherRows) {
			return d.hasEnded(s)
		}
		if standing.Opened != d.index {
			if err := d.fresh(standing.Opened, s.String()); err != nil {
				return err
			}
		}
		d.end(s, Withdrawn, w.Reason, w.Ban)
		standing.BadRows = w.Rows
		if err := hasRows(s, w.Rows); err != nil {
			return err
		}
	}
	if len(d.Submissions) == 0 {
		return d.repeats(done.Standing.Ended)
	}
	for _, s := range d.Submissions {
		if hit := d.hitByBan(s); hit != nil {
			return refuse("banning the %s of %s would also hit submission %s from %s, which is %s",
				w.Ban, s, hit.ID, hit.Submitter, hit.Standing.Status).
				Hintf("a reviewer can name %s in the same withdrawal; or ban less with --ban or --rows", hit.Ref())
		}
	}
	return nil
}

// named yields what a withdrawal names. A digest that the archive has never seen comes with no number.
func (d *decision) named() iter.Seq2[*Submission, error] {
	return func(yield func(*Submission, error) bool) {
		selection := d.event.Withdraw.Selection
		for _, n := range selection.Numbers() {
			if Number(n) > d.Archive.Submissions {
				yield(nil, refuse("the archive has no submission with the number %d", n).Hintf("%s", signAgain))
				return
			} else if !yield(d.read(Number(n)), nil) {
				return
			}
		}
		for i := 0; len(selection) == 0 && i < len(d.event.Subjects); i++ {
			s, err := d.target(d.event.Subjects[i])
			if !yield(cmp.Or(s, &Submission{Table: d.event.Subjects[i].Digest.SHA256}), err) {
				return
			}
		}
	}
}

// withdrawalTarget returns the submission, if the signer may withdraw it.
func (d *decision) withdrawalTarget(s *Submission) (*Submission, error) {
	ban := d.event.Withdraw.Ban
	if !d.signer.Has(events.Reviewer) && !d.event.Withdraw.Imported {
		if s.IsBare() || !d.isFrom(s) {
			return nil, d.signer.Need(events.Reviewer, "withdraw what their organisation did not submit")
		}
		if s.Standing.Tier == "" && ban != events.BanNone {
			return nil, refuse("%s has not been reviewed, so its lab can take back its claim but ban nothing", s).
				Hintf("use --ban none, or ask a reviewer to withdraw it")
		}
	}
	if s.Number != 0 {
		return s, nil
	}
	if ban == events.BanNone {
		return nil, refuse("the archive has no claim on table %s, so --ban none would do nothing", s.Table.Short()).
			Hintf("leave out --ban to keep this digest out")
	}
	d.create(s)
	return s, nil
}

func (d *decision) end(s *Submission, status Status, reason string, ban events.Ban) {
	standing := d.edit(s)
	standing.Status, standing.Current, standing.Ended = status, false, d.index
	standing.Reason, standing.EndedBy, standing.EndedKey, standing.Ban = reason, d.signer.Name, d.key, ban
}

// hitByBan returns a live submission that the ban of s would cover, or nil.
func (d *decision) hitByBan(s *Submission) *Submission {
	isLive := func(other *Submission) bool { return other.Standing.Status.IsLive() }
	switch {
	case s.Standing.Ban == events.BanMeasurements && !s.IsBare():
		hit := d.find(d.state.WithMeasurements(s.Fingerprint), isLive)
		if hit == nil && len(s.Standing.BadRows) == 0 {
			hit = d.find(d.state.DerivedFrom(s.Number), isLive)
		}
		return hit
	case s.Standing.BansTable():
		return d.find(d.state.WithTable(s.Table), isLive)
	}
	return nil
}
