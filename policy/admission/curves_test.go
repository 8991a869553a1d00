package admission_test

import (
	"testing"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
)

func TestCurveWarnings(t *testing.T) {
	scale := func(at int, factor float64) document.Object {
		return document.Object{"latency_ms": synthetic.PerRow(func(row int, usual any) any {
			if row == at {
				return usual.(float64) * factor
			}
			return usual
		})}
	}
	// Wherever it stands, a point at four times its value is found, and it alone.
	for row := range 60 {
		findings := admission.Check(synthetic.Table{Columns: scale(row, 4)}.Files()).Findings
		if len(findings) != 1 || findings[0].Row != int64(row+1) || findings[0].Severity != events.Warning {
			t.Errorf("row %d: %v", row+1, findings)
		}
	}
	for factor, want := range map[float64]int{0.8: 1, 0.95: 0, 1: 0} {
		if findings := admission.Check(synthetic.Table{Columns: scale(25, factor)}.Files()).Findings; len(findings) != want || (want == 1 && findings[0].Rule != "latency-falls") {
			t.Errorf("times %v: %v", factor, findings)
		}
	}
}

func TestAHoleIsFoundAtAnyBatchSize(t *testing.T) {
	// These are the decode rows with 384 tokens for each request. One of them is moved to the end of its curve.
	for row := 25; row < 36; row += 2 {
		columns := document.Object{"total_kv_read_tokens": synthetic.At(row, int64(1<<20)), "latency_ms": synthetic.At(row, 2000.0)}
		if findings := admission.Check(synthetic.Table{Columns: columns}.Files()).Findings; ruleNames(findings) != "hole" {
			t.Errorf("row %d: %v", row+1, findings)
		}
	}
}
