package admission_test

import (
	"strings"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/ledger"
)

// overlap is the first rows of a table, found at the start of another.
func overlap(shared int32, otherRows int64, standing ledger.Standing) admission.Overlap {
	o := admission.Overlap{Other: ledger.Submission{ID: digest.Of([]byte("synthetic")), Rows: otherRows, Standing: standing}}
	for row := range shared {
		o.Own = append(o.Own, row)
		o.Theirs = append(o.Theirs, row)
	}
	return o
}

func TestWhatCountsAsABannedCopy(t *testing.T) {
	r := admission.Check(synthetic.Table{Rows: 60}.Files())
	banned := ledger.Standing{Status: ledger.Withdrawn, Ban: events.BanMeasurements}
	badRow := func(row int64) ledger.Standing {
		standing := banned
		standing.BadRows = events.RowList{row}
		return standing
	}
	for name, c := range map[string]struct {
		overlap admission.Overlap
		refused bool
	}{
		"half of its rows":          {overlap: overlap(30, 1000, banned)},
		"over half":                 {overlap: overlap(31, 1000, banned), refused: true},
		"a small table, padded":     {overlap: overlap(8, 15, banned), refused: true},
		"too few rows to tell":      {overlap: overlap(7, 7, banned)},
		"only the bytes are banned": {overlap: overlap(60, 60, ledger.Standing{Ban: events.BanBytes})},
		"with the bad row":          {overlap: overlap(40, 60, badRow(40)), refused: true},
		"without the bad row":       {overlap: overlap(40, 60, badRow(41))},
	} {
		if err := r.CheckBans([]admission.Overlap{c.overlap}); (err != nil) != c.refused {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestWhatCountsAsRelabelled(t *testing.T) {
	r := admission.Check(synthetic.Table{Rows: 60}.Files())
	half := overlap(30, 1000, ledger.Standing{})
	half.Scaled = true
	if err := r.CheckLabels([]admission.Overlap{half}, digest.Digest{}); err == nil || !strings.Contains(err.Error(), "(scaled)") {
		t.Errorf("half of its rows: got %v", err)
	}
	if err := r.CheckLabels([]admission.Overlap{half}, half.Other.ID); err != nil {
		t.Errorf("a declared source: %v", err)
	}
	sameLabels := half
	sameLabels.Labels = r.Labels()
	for name, o := range map[string]admission.Overlap{
		"under half":      overlap(29, 1000, ledger.Standing{}),
		"the same labels": sameLabels,
		"a rejected one":  overlap(60, 60, ledger.Standing{Status: ledger.Rejected}),
	} {
		if err := r.CheckLabels([]admission.Overlap{o}, digest.Digest{}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestADerivedTableIsAProperPartOfItsParent(t *testing.T) {
	parent := admission.Check(synthetic.Table{}.Files())
	if err := admission.Check(synthetic.Table{Rows: 48}.Files()).CheckDerived(parent); err != nil {
		t.Error(err)
	}
	for name, table := range map[string]synthetic.Table{
		"all its rows":   {},
		"an edited row":  {Rows: 48, Columns: object{"latency_ms": synthetic.At(3, 5.5)}},
		"another system": {Rows: 48, Columns: object{"system": "h200_sxm"}},
	} {
		if admission.Check(table.Files()).CheckDerived(parent) == nil {
			t.Errorf("%s passes", name)
		}
	}
}
