package ledger

import (
	"fmt"
	"slices"
	"strings"

	"example.com/fpm/events"
)

// maxNamed is how many submissions a refusal lists.
const maxNamed = 50

// spare notes, on each copy that a withdrawal leaves standing, which bans it was spared from.
func (d *decision) spare(ended []*Submission) error {
	spared, err := d.selected(d.event.Withdraw.Spared)
	if err != nil {
		return err
	}
	for _, s := range spared {
		if !s.Standing.Status.IsLive() {
			return refuse(CodeSparesEnded, "%s is %s, so it cannot be spared", s, s.Standing.Status)
		}
		standing := d.edit(s)
		for _, banned := range ended {
			if banned.Standing.Ban == events.BanMeasurements {
				standing.SparedFrom = append(standing.SparedFrom, banned.Number)
			}
		}
	}
	return nil
}

// leavesNoCopy refuses a withdrawal whose bans cover submissions that stay live and are not spared.
func (d *decision) leavesNoCopy(ended []*Submission) error {
	var lines []string
	found := map[Number]bool{}
	for _, s := range ended {
		for _, hit := range d.hitsOfBan(s) {
			if !found[hit.Number] && len(lines) < maxNamed {
				lines = append(lines, fmt.Sprintf(
					"banning the %s of %s would also hit submission %s from %s, which is %s",
					s.Standing.Ban, s, hit.ID, hit.Submitter, hit.Standing.Status))
			}
			found[hit.Number] = true
		}
	}
	if len(found) == 0 {
		return nil
	}
	if more := len(found) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	return refuse(CodeBanHitsClaims, "%s", strings.Join(lines, "\n"))
}

// hitByBan returns a live submission that the ban of s would cover, or nil.
func (d *decision) hitByBan(s *Submission) *Submission {
	if hits := d.hitsOfBan(s); len(hits) > 0 {
		return hits[0]
	}
	return nil
}

// hitsOfBan lists the live submissions that the ban of s covers, as far as the log alone can tell.
func (d *decision) hitsOfBan(s *Submission) (hits []*Submission) {
	var related []Number
	switch {
	case s.Standing.Ban == events.BanMeasurements && !s.IsBare():
		related = d.state.WithMeasurements(s.Fingerprint)
		if len(s.Standing.BadRows) == 0 {
			related = append(related, d.cutFrom(s.Number)...)
		}
	case s.Standing.BansTable():
		related = d.state.WithTable(s.Table)
	}
	for _, n := range related {
		other := d.read(n)
		// A claim on the very same bytes cannot be spared, since no digest is both reviewed and withdrawn.
		isSpared := other.Table != s.Table && slices.Contains(other.Standing.SparedFrom, s.Number)
		if other.Standing.Status.IsLive() && !isSpared {
			hits = append(hits, other)
		}
	}
	return hits
}

// cutFrom lists the submissions that were derived from one, and from those in turn.
// Version 1 sees only the first step.
func (d *decision) cutFrom(parent Number) []Number {
	descendants := d.state.DerivedFrom(parent)
	if !d.refusesAsRules2() {
		return descendants
	}
	for i := 0; i < len(descendants); i++ { // the list grows as it is read
		descendants = append(descendants, d.state.DerivedFrom(descendants[i])...)
	}
	return descendants
}

// banOn returns the ended submission that keeps this one's table or measurements out, or nil.
func (d *decision) banOn(s *Submission) *Submission {
	bansTable := func(other *Submission) bool { return other.Standing.BansTable() }
	if banned := d.find(d.state.WithTable(s.Table), bansTable); banned != nil {
		return banned
	}
	return d.find(d.state.WithMeasurements(s.Fingerprint), func(other *Submission) bool {
		return other.Standing.Ban == events.BanMeasurements
	})
}

func (d *decision) notBanned(s *Submission) error {
	banned := d.banOn(s)
	if banned == nil {
		return nil
	}
	what := "the digest of table " + s.Table.Short() + " is withdrawn"
	if banned.Table != s.Table {
		what = "table " + s.Table.Short() + " holds withdrawn measurements"
	}
	cause := d.hasEnded(banned)
	refusal := refuse(CodeBanned, "%s: %v", what, cause)
	refusal.Details = cause.Details
	if banned.Standing.Successor != 0 {
		return refusal.WithCode(CodeBannedAndReplaced)
	}
	return refusal
}
