package admission

import (
	"fmt"
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/internal/formats/trace"
	"example.com/fpm/policy/ledger"
)

// minPadded is the fewest rows of a small table that count as a copy of it among many other rows.
const minPadded = 8

// Overlap is the rows that a table took from a submission of the archive.
type Overlap struct {
	trace.Match
	Other  ledger.Submission
	Labels digest.Digest // of Other
}

// IsBanned reports whether the shared rows are banned measurements. If the withdrawal named bad rows, one of those must
// be among them. A match that does not say which rows it has may have any.
func (o Overlap) IsBanned() bool {
	standing := o.Other.Standing
	if standing.Ban != events.BanMeasurements || len(o.Own) == 0 {
		return false
	}
	if len(standing.BadRows) == 0 || len(o.Theirs) == 0 {
		return true
	}
	return slices.ContainsFunc(o.Theirs, func(row int32) bool {
		_, isBad := slices.BinarySearch(standing.BadRows, int64(row)+1)
		return isBad
	})
}

// Disguise is what was done to the rows, as a remark in brackets, or nothing.
func (o Overlap) Disguise() string {
	switch {
	case o.Rounded && o.Scaled:
		return " (scaled and rounded)"
	case o.Rounded:
		return " (rounded)"
	case o.Scaled:
		return " (scaled)"
	}
	return ""
}

// BannedCopy is what makes a table a copy of banned measurements.
type BannedCopy struct {
	Rows    int     // of the table, that are banned
	Largest Overlap // the one that has the most of them
}

// FindBannedCopy returns nil unless more than half of a table's rows are banned measurements, or it has more than half
// of the rows of a banned table.
func FindBannedCopy(rows int, overlaps []Overlap) *BannedCopy {
	var largest Overlap
	banned := map[int32]bool{}
	isPadded := false
	for _, o := range overlaps {
		if !o.IsBanned() {
			continue
		}
		for _, row := range o.Own {
			banned[row] = true
		}
		if len(o.Own) > len(largest.Own) {
			largest = o
		}
		isPadded = isPadded || (len(o.Own) >= minPadded && 2*int64(len(o.Own)) > o.Other.Rows)
	}
	if 2*len(banned) <= rows && !isPadded {
		return nil
	}
	return &BannedCopy{Rows: len(banned), Largest: largest}
}

// CheckBans refuses a table that is a copy of banned measurements.
func (r *Report) CheckBans(overlaps []Overlap) error {
	found := FindBannedCopy(len(r.Points), overlaps)
	if found == nil {
		return nil
	}
	banned := found.Largest.Other
	refusal := fault.Refused.Errorf("%s are withdrawn measurements%s, as in submission %s: %s",
		r.someRows(found.Rows), found.Largest.Disguise(), banned.ID, banned.Standing.Reason)
	if bad := banned.Standing.BadRows; len(bad) > 0 {
		return refusal.Hintf(`drop all of its bad rows (%s) with "fpm derive %s --drop ROWS", or measure again`,
			bad, banned.Ref())
	}
	return refusal.Hintf("measure again and submit the new table; " +
		"if only some rows were bad, a reviewer can withdraw it again with --rows")
}

// CheckLabels refuses a table that puts new labels on another's measurements: on half of its own rows, or on half of
// the other's. It passes the table if source, the submission that it declares (or zero), has such rows too.
func (r *Report) CheckLabels(overlaps []Overlap, source digest.Digest) error {
	var relabelled error
	for _, o := range overlaps {
		shared := len(o.Own)
		isPadded := shared >= minPadded && 2*int64(shared) >= o.Other.Rows
		if 2*shared < len(r.Points) && !isPadded {
			continue
		}
		if o.Other.ID == source {
			return nil
		}
		if o.Labels == r.Labels() && !o.Other.Borrowed {
			return nil // the archive has these measurements under these labels
		}
		if o.Other.Standing.HoldsLabels() || o.Other.Standing.Ban == events.BanMeasurements {
			relabelled = ledger.Relabelled(r.someRows(shared)+o.Disguise(), &o.Other)
		}
	}
	return relabelled
}

func (r *Report) someRows(count int) string {
	return fmt.Sprintf("%d of the %d rows of table %s", count, len(r.Points), r.Main().SHA256.Short())
}

// checkRounding warns of a table that could be a copy with no way to tell.
func (r *Report) checkRounding() {
	coarse := trace.CoarseRows(r.Points)
	if 2*coarse <= len(r.Points) {
		return
	}
	finding := r.inMain("coarse-latencies", latencyColumn,
		"%d of the %d latencies are rounded so coarsely that a copy of other measurements cannot be told from a rerun",
		coarse, len(r.Points))
	r.warn(finding, "write the latencies with all the digits that the timer gives")
}

// CheckDerived refuses a table that is not some of its parent's rows, under the same labels.
func (r *Report) CheckDerived(parent *Report) error {
	if r.Labels() != parent.Labels() || !isProperPart(r.Points, parent.Points) {
		return fault.Refused.Errorf("table %s is not a part of the rows of its parent %s, under the same labels",
			r.Main().SHA256.Short(), parent.Main().SHA256.Short()).Hintf(`make it with "fpm derive"`)
	}
	return nil
}

// isProperPart reports whether part has some of the whole's points but not all, and no others.
func isProperPart(part, whole table.Points) bool {
	if len(part) == 0 || len(part) >= len(whole) {
		return false
	}
	for own, theirs := range table.Pairs(part, whole) {
		if own != nil && !table.IsSame(own, theirs) {
			return false
		}
	}
	return true
}
