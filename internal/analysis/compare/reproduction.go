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
func Reproductions(
	ctx context.Context, archive inspect.Archive, of *catalog.Submission, others []*catalog.Submission,
) ([]Reproduction, error) {
	if len(others) == 0 || of.MainFile().Redacted {
		return nil, nil
	}
	others = slices.DeleteFunc(slices.Clone(others), func(v *catalog.Submission) bool { return v.MainFile().Redacted })
	sides, err := FetchAll(ctx, archive, append(others, of), nil)
	if err != nil {
		return nil, err
	}
	own := sides[len(others)]
	var list []Reproduction
	for i, other := range others {
		percents := differences(own, sides[i])
		r := Reproduction{ID: other.ID, Submitter: other.Submitter, Status: other.Status, Shared: len(percents)}
		if percents != nil {
			r.Median, r.Largest = new(Quantile(percents, 0.5)), new(Quantile(percents, 1))
		}
		list = append(list, r)
	}
	return list, nil
}

// differences says how far apart two sides are, in percent, on each row or kind of run that they share.
func differences(own, other *Side) (percents []float64) {
	for c := range rowChanges(own.Points, other.Points) {
		percents = append(percents, math.Abs(c.Change))
	}
	for _, c := range compareRuns([]*Side{own, other}, Prices{}) {
		if ratio := runs.Ratio(c.Rows[1].TokensPerSecond, c.Rows[0].TokensPerSecond); ratio != nil {
			percents = append(percents, 100*math.Abs(*ratio-1))
		}
	}
	return percents
}
