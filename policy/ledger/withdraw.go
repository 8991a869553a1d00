package ledger

import (
	"slices"

	"example.com/fpm/events"
)

// terms are what a withdrawal forbids of one submission.
type terms struct {
	ban     events.Ban
	badRows events.RowList
}

func (d *decision) withdraw() error {
	w := d.event.Withdraw
	role := events.Reviewer
	if d.signer.Has(events.Lab) {
		role = events.Lab
	}
	if err := d.needOrImports(role, "withdraw", w.Imported); err != nil {
		return err
	}
	if len(w.Spared) > 0 || (len(w.Rows) > 0 && len(d.event.Subjects) > 1) {
		if err := d.needRules2("sparing a copy, or naming one beside bad rows,"); err != nil {
			return err
		}
	}
	targets, err := d.withdrawalTargets()
	if err != nil {
		return err
	}
	for i, s := range targets {
		asked := terms{ban: w.Ban, badRows: w.Rows}
		if i > 0 && len(w.Rows) > 0 { // the rows are the first target's; the others are copies that have one of them
			asked = terms{ban: events.BanBytes}
		}
		if err := d.withdrawOne(s, asked); err != nil {
			return err
		}
	}
	ended := slices.Clone(d.Submissions)
	if len(ended) == 0 {
		return d.repeats(targets[len(targets)-1].Standing.Ended)
	}
	if err := d.spare(ended); err != nil {
		return err
	}
	return d.leavesNoCopy(ended)
}

// withdrawalTargets returns what a withdrawal names. A digest that the archive has never seen comes with no number.
func (d *decision) withdrawalTargets() ([]*Submission, error) {
	if selection := d.event.Withdraw.Selection; len(selection) > 0 {
		return d.selected(selection)
	}
	var targets []*Submission
	for _, subject := range d.event.Subjects {
		s, err := d.target(subject)
		if err != nil {
			return nil, err
		}
		if s == nil {
			s = &Submission{Table: subject.Digest.SHA256}
		}
		targets = append(targets, s)
	}
	return targets, nil
}

func (d *decision) selected(selection events.Selection) ([]*Submission, error) {
	var all []*Submission
	for _, n := range selection.Numbers() {
		if Number(n) > d.Archive.Submissions {
			return nil, refuse(CodeNoSuchNumber, "the archive has no submission with the number %d", n)
		}
		all = append(all, d.read(Number(n)))
	}
	return all, nil
}

// withdrawOne changes nothing if the signer has withdrawn the submission already, on the same terms.
func (d *decision) withdrawOne(s *Submission, asked terms) error {
	if err := d.mayWithdraw(s, asked.ban); err != nil {
		return err
	}
	if s.Number == 0 {
		d.create(s)
	}
	if d.hasWithdrawn(s, asked) {
		return nil
	}
	if err := d.mayEndAgain(s, asked); err != nil {
		return err
	}
	if s.Index != d.index {
		if err := d.fresh(s.Standing.Opened, s.String()); err != nil {
			return err
		}
	}

	earlier := s.Standing
	keepsCause := d.underRules2() && d.wasEndedByAnother(s) && !d.mayOverrule(s)
	d.end(s, Withdrawn, d.event.Withdraw.Reason, asked.ban)
	s.Standing.BadRows = asked.badRows
	if keepsCause {
		// The signer only adds to the ban. The ending stays the other's, so that the signer cannot weaken it later.
		s.Standing.Reason = earlier.Reason
		s.Standing.setEnder(earlier.ending().By)
	}
	if earlier.Ban == asked.ban && !coversRows(asked.badRows, earlier.BadRows) {
		weakening := Reversal{By: d.signature(), As: events.Lab, Ending: earlier.ending()}
		if d.signer.Has(events.Reviewer) {
			weakening.As = events.Reviewer
		}
		s.Standing.Reversals = append(s.Standing.Reversals, weakening)
	}
	return hasRows(s, asked.badRows)
}

func (d *decision) mayWithdraw(s *Submission, ban events.Ban) error {
	if !d.signer.Has(events.Reviewer) && !d.event.Withdraw.Imported {
		if s.IsBare() || !d.isFrom(s) {
			return d.signer.Need(events.Reviewer, "withdraw what their organisation did not submit")
		}
		if s.Standing.Tier == "" && ban != events.BanNone {
			return refuse(CodeLabCannotBan,
				"%s has not been reviewed, so its lab can take back its claim but ban nothing", s)
		}
	}
	if s.Number == 0 && ban == events.BanNone {
		return refuse(CodeNothingToWithdraw, "the archive has no claim on table %s, so --ban none would do nothing",
			s.Table.Short())
	}
	return nil
}

func (d *decision) hasWithdrawn(s *Submission, asked terms) bool {
	standing := s.Standing
	return standing.Status == Withdrawn && standing.EndedBy == d.signer.Name &&
		standing.Reason == d.event.Withdraw.Reason && standing.Ban == asked.ban &&
		slices.Equal(standing.BadRows, asked.badRows)
}

// mayEndAgain lets a submission that has ended be withdrawn again: to ban more, to name other rows, or so that a reviewer
// takes over a lab's withdrawal.
func (d *decision) mayEndAgain(s *Submission, asked terms) error {
	standing := s.Standing
	if standing.Status.IsLive() {
		return nil
	}
	if !asked.ban.Covers(standing.Ban) {
		return d.hasEnded(s)
	}
	bansMore := asked.ban != standing.Ban
	if standing.Status == Superseded {
		if !bansMore || !d.refusesAsRules2() || !d.mayOverrule(s) {
			return d.hasEnded(s)
		}
		return d.needRules2("banning more of a superseded table")
	}
	if !bansMore && slices.Equal(standing.BadRows, asked.badRows) {
		return d.mayTakeOver(s)
	}
	if !d.refusesAsRules2() || !d.wasEndedByAnother(s) {
		return nil
	}
	tightens := bansMore || coversRows(asked.badRows, standing.BadRows)
	switch {
	case tightens && d.mayOverrule(s):
		return nil
	case tightens:
		return d.needRules2("adding to another's withdrawal")
	case d.mayOverrule(s):
		return d.fresh(standing.Ended, s.String())
	}
	return refuse(CodeWeakensWithdrawal, "%s may not weaken the withdrawal of %s, which %s made at event %d: %s",
		d.signer.Name, s, standing.EndedBy, standing.Ended, standing.Reason)
}

// mayTakeOver lets a reviewer repeat a withdrawal that the submitting organisation made.
// It then counts as the reviewer's, so that the organisation can no longer weaken it.
func (d *decision) mayTakeOver(s *Submission) error {
	ender, _ := d.state.Member(s.Standing.EndedBy)
	if !d.refusesAsRules2() {
		return d.hasEnded(s)
	}
	if s.Standing.Ban != events.BanMeasurements || !d.mayOverrule(s) || !d.belongsTo(ender, s) {
		return d.hasEnded(s)
	}
	return d.needRules2("taking over a lab's withdrawal")
}

func (d *decision) wasEndedByAnother(s *Submission) bool {
	return !s.Standing.Status.IsLive() && s.Standing.EndedBy != d.signer.Name
}

// mayOverrule reports whether the signer may replace an ending that another made.
func (d *decision) mayOverrule(s *Submission) bool {
	return d.signer.Has(events.Reviewer) && !d.isFrom(s)
}

// coversRows reports whether one list of bad rows has all of another's. An empty list means every row.
func coversRows(list, other events.RowList) bool {
	if len(list) == 0 || len(other) == 0 {
		return len(list) == 0
	}
	return !slices.ContainsFunc(other, func(row int64) bool {
		_, found := slices.BinarySearch(list, row)
		return !found
	})
}
