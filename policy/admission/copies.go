package admission

import (
	"cmp"
	"fmt"
	"slices"

	"example.com/fpm/events"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/table"
	"example.com/fpm/policy/ledger"
)

// Archived is a table of the archive that may share rows with a new one.
type Archived struct {
	ledger.Submission
	Numbers *Report
}

// CheckCopies refuses a table of which more than half is banned measurements, or another's under new labels.
func (r *Report) CheckCopies(others []Archived, declared bool) error {
	what := "table " + r.Files[0].SHA256.Short()
	banned, bannedBy, relabelled, explained := map[int32]bool{}, (*Archived)(nil), error(nil), declared
	for _, other := range others {
		var shared []int32
		hasBad := len(other.Standing.BadRows) == 0
		for own, theirs := range table.Pairs(r.Points, other.Numbers.Points) {
			if table.IsSame(own, theirs) {
				_, isBad := slices.BinarySearch(other.Standing.BadRows, int64(theirs.Row)+1)
				shared, hasBad = append(shared, own.Row), hasBad || isBad
			}
		}
		switch isBanned := other.Standing.Ban == events.BanMeasurements; {
		case isBanned && hasBad:
			for _, row := range shared {
				banned[row] = true
			}
			bannedBy = cmp.Or(bannedBy, &other)
		case 2*len(shared) <= len(r.Points):
		case other.Numbers.Labels() == r.Labels() && !other.Borrowed:
			explained = true
		case isBanned || other.Standing.HoldsLabels():
			relabelled = ledger.Relabelled(fmt.Sprintf("%d of the %d rows of %s", len(shared), len(r.Points), what), &other.Submission)
		}
	}
	if 2*len(banned) > len(r.Points) {
		refusal := fault.Refused.Errorf("%d of the %d rows of %s are withdrawn measurements, as in submission %s: %s", len(banned), len(r.Points), what, bannedBy.ID, bannedBy.Standing.Reason)
		if bad := bannedBy.Standing.BadRows; bad != nil {
			return refusal.Hintf(`drop all of its bad rows (%s) with "fpm derive %s", or measure again`, bad, bannedBy.Ref())
		}
		return refusal.Hintf("measure again and submit the new table; if only some rows were bad, a reviewer can withdraw it again with --rows")
	} else if explained {
		return nil
	}
	return relabelled
}

// CheckDerived refuses a table that is not some of its parent's rows, under the same labels.
func (r *Report) CheckDerived(parent *Report) error {
	sound := len(r.Points) > 0 && len(r.Points) < len(parent.Points) && r.Labels() == parent.Labels()
	for own, theirs := range table.Pairs(r.Points, parent.Points) {
		sound = sound && (own == nil || table.IsSame(own, theirs))
	}
	if !sound {
		return fault.Refused.Errorf("table %s is not a part of the rows of its parent %s, under the same labels", r.Files[0].SHA256.Short(), parent.Files[0].SHA256.Short()).
			Hintf(`make it with "fpm derive"`)
	}
	return nil
}
