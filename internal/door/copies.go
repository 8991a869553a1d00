package door

import (
	"cmp"
	"context"

	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/ledger"
)

// Catalog finds the archived tables that may share rows with one, and opens them.
type Catalog interface {
	Sharers(ctx context.Context, smallestHashes []uint64) ([]ledger.Submission, error)
	// Numbers returns nil for a table that is redacted or lost.
	Numbers(ctx context.Context, of ledger.Submission) *admission.Report
}

// SampleSize is enough rows to find, for certain, a table that shares half of them.
const SampleSize = 128

// CheckCopies refuses a table that is mostly banned measurements, or undeclared ones of another.
func CheckCopies(ctx context.Context, catalog Catalog, report *admission.Report, declared bool) error {
	if report.IsRun() {
		return nil
	}
	others, err := catalog.Sharers(ctx, report.Points.Smallest(SampleSize))
	var archived []admission.Archived
	for _, other := range others {
		if other.Fingerprint == report.Facts.Fingerprint {
			declared = true // the ledger judges whole copies
		} else if numbers := catalog.Numbers(ctx, other); numbers != nil {
			archived = append(archived, admission.Archived{Submission: other, Numbers: numbers})
		}
	}
	return cmp.Or(err, ctx.Err(), report.CheckCopies(archived, declared))
}
