package compare

import (
	"context"
	"math"
	"slices"

	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// Reproduction is another organisation's measurement of the same configuration, and how closely it agrees.
type Reproduction struct {
	ID        string        `json:"id"`
	Submitter string        `json:"submitter"`
	Status    ledger.Status `json:"status"`
	Shared    int           `json:"shared_rows"`
	Median    *float64      `json:"median_difference_pct"`
	Largest   *float64      `json:"largest_difference_pct"`
}

// Reproductions measures each of the others against a submission. It leaves out redacted ones.
func Reproductions(ctx context.Context, archive inspect.Archive, of *catalog.Submission, others []*catalog.Submission) (list []Reproduction, _ error) {
	if len(others) == 0 || of.Files[0].Redacted {
		return nil, nil
	}
	others = slices.DeleteFunc(others, func(v *catalog.Submission) bool { return v.Files[0].Redacted })
	sides, err := FetchAll(ctx, archive, append(others, of), nil)
	if err != nil {
		return nil, err
	}
	own := sides[len(others)]
	for i, other := range others {
		var sizes []float64
		for c := range rowChanges(own.Points, sides[i].Points) {
			sizes = append(sizes, math.Abs(c.Change))
		}
		for _, c := range compareRuns([]*Side{own, sides[i]}, Prices{}) {
			if ratio := runs.Ratio(c.Rows[1].TokensPerSecond, c.Rows[0].TokensPerSecond); ratio != nil {
				sizes = append(sizes, 100*math.Abs(*ratio-1))
			}
		}
		r := Reproduction{ID: other.ID, Submitter: other.Submitter, Status: other.Status, Shared: len(sizes)}
		if sizes != nil {
			r.Median, r.Largest = new(Quantile(sizes, 0.5)), new(Quantile(sizes, 1))
		}
		list = append(list, r)
	}
	return list, nil
}
