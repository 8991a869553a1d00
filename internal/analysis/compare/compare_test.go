package compare

import (
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// slower is a synthetic table whose latencies are the usual ones times a factor.
func slower(factor float64, columns document.Object) synthetic.Table {
	latency := synthetic.PerRow(func(_ int, usual any) any { return usual.(float64) * factor })
	return synthetic.Table{Columns: document.Merge(document.Object{"latency_ms": latency}, columns)}
}

func tableSide(label string, table synthetic.Table) *Side {
	return Of(admission.Check(table.Files()), label, nil, nil)
}

func syntheticRun(model, workload string, rate float64) *runs.Run {
	return &runs.Run{
		Model: &model, Status: runs.Complete, Workload: runs.Workload{Name: workload}, Rate: runs.Aggregate, TokensPerSecond: &rate,
	}
}

func runSide(label string, all ...*runs.Run) *Side { return &Side{Label: label, Runs: all} }

func expectNear(t *testing.T, what string, got *float64, want float64) {
	t.Helper()
	if got == nil || math.Abs(*got-want) > 1e-6*math.Abs(want) {
		t.Errorf("%s is %s, want %v", what, Show(got), want)
	}
}

func mustCompare(t *testing.T, prices Prices, comparisons int, sides ...*Side) Result {
	t.Helper()
	result, err := Compare(sides, prices)
	if err != nil || len(result.Comparisons) != comparisons {
		t.Fatalf("got %d comparisons and %v, want %d", len(result.Comparisons), err, comparisons)
	}
	return result
}

func TestTablesAreComparedOnSharedCoordinatesOnly(t *testing.T) {
	short := slower(2, document.Object{"system": "a100_sxm", "backend_version": "0.30.0"})
	short.Rows = 24
	result := mustCompare(t, Prices{}, 2, tableSide("fast", synthetic.Table{}), tableSide("slow", short))
	for i, phase := range []string{"prefill", "decode"} {
		c := result.Comparisons[i]
		if want := "On 12 shared " + phase + " coordinates, h100_sxm is fastest (by 2 times)."; c.Sentence != want {
			t.Errorf("got %q, want %q", c.Sentence, want)
		}
		expectNear(t, "the slow table's speed", c.Rows[1].Speed, 0.5)
		if want := []string{"they differ in backend_version"}; !slices.Equal(c.Caveats, want) {
			t.Errorf("the caveats are %q, want %q", c.Caveats, want)
		}
		if known := c.Known(); len(known) != 1 || known[0].Name != speedMeasure {
			t.Errorf("%d measures are known, want the speed alone", len(known))
		}
	}
}

func TestEnergyAndCostsCountEveryGPU(t *testing.T) {
	var prices Prices
	for _, text := range []string{"100", " H100_SXM = 3.6"} {
		if err := prices.SetGPUHour(text); err != nil {
			t.Fatal(err)
		}
	}
	pair := tableSide("pair", slower(1, document.Object{"tp": int64(2), "power_w": 500.0}))
	other := tableSide("other", slower(1, document.Object{"system": "a100_sxm"}))
	rows := mustCompare(t, prices, 2, pair, other).Comparisons[1].Rows
	rate := *rows[0].TokensPerSecond
	expectNear(t, "the energy for a token", rows[0].JoulesPerToken, 2*500/rate)
	expectNear(t, "the cost at the GPU's own price", rows[0].GPUCost, 2*3.6/3600*1e6/rate)
	expectNear(t, "the cost at the general price", rows[1].GPUCost, 100.0/3600*1e6/rate)
	if rows[1].JoulesPerToken != nil {
		t.Errorf("a table without power has the energy %v", *rows[1].JoulesPerToken)
	}
}

func TestEachWorkloadCountsOnceHoweverOftenItWasRun(t *testing.T) {
	a := runSide("a", syntheticRun("one", "x", 50), syntheticRun("one", "x", 200), syntheticRun("one", "y", 400),
		syntheticRun("one", "its own", 1))
	b := runSide("b", syntheticRun("two", "x", 100), syntheticRun("two", "y", 100))
	result := mustCompare(t, Prices{}, 1, a, b, runSide("c", syntheticRun("three", "z", 1)))
	expectNear(t, "the mean rate", result.Comparisons[0].Rows[0].TokensPerSecond, 200)
	if result.Comparisons[0].Shared != 2 || !slices.Equal(result.Unmatched, []string{"c"}) {
		t.Errorf("%d workloads are shared and %q unmatched, want 2 and c", result.Comparisons[0].Shared, result.Unmatched)
	}
}

func TestAFigureThatOneWorkloadLacksIsUnknown(t *testing.T) {
	scored := syntheticRun("one", "x", 100)
	scored.Score = new(1.0)
	a := runSide("a", scored, syntheticRun("one", "y", 100))
	b := runSide("b", syntheticRun("two", "x", 100), syntheticRun("two", "y", 100))
	if score := mustCompare(t, Prices{}, 1, a, b).Comparisons[0].Rows[0].Score; score != nil {
		t.Errorf("the score is %v, though one workload has none", *score)
	}
}

func TestDifferentKindsOfRateAreNeverCompared(t *testing.T) {
	single := syntheticRun("two", "x", 100)
	single.Rate = runs.PerRequest
	_, err := Compare([]*Side{runSide("a", syntheticRun("one", "x", 100)), runSide("b", single)}, Prices{})
	if !fault.Is(err, fault.Refused) {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestTheSentenceGivesEachLeadAndCallsATieATie(t *testing.T) {
	first, second := syntheticRun("m", "x", 101), syntheticRun("m", "x", 100)
	first.TimeToFirstToken, second.TimeToFirstToken = new(30.0), new(10.0)
	first.Score, second.Score = new(0.0), new(0.5)
	a, b := runSide("a", first), runSide("b", second)
	b.View = &catalog.Submission{Status: ledger.Submitted}
	c := mustCompare(t, Prices{}, 1, a, b).Comparisons[0]
	const want = "On x (aggregate rate), a and b are equally fast, within 2%; " +
		"b is quickest to the first token (by 3 times), most accurate (0.5 against 0)."
	if c.Sentence != want {
		t.Errorf("got  %q\nwant %q", c.Sentence, want)
	}
	if want := []string{"b is submitted, not reviewed"}; !slices.Equal(c.Caveats, want) {
		t.Errorf("the caveats are %q, want %q", c.Caveats, want)
	}
}

func TestANameHasOnlyWhatTellsARowApart(t *testing.T) {
	c := Comparison{Rows: []Row{
		{Source: "a", Model: "m", GPU: "g"}, {Source: "b", Model: "m", GPU: "g"}, {Source: "c", GPU: "h"},
	}}
	for i, want := range []string{"m on g (a)", "m on g (b)", "an unnamed model on h"} {
		if got := c.Name(c.Rows[i]); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestADiffPutsTheLargestFactorFirst(t *testing.T) {
	factors := map[int]float64{1: 3, 3: 0.25} // both of decode
	latency := synthetic.PerRow(func(row int, usual any) any {
		if factor, changed := factors[row]; changed {
			return usual.(float64) * factor
		}
		return usual
	})
	after := synthetic.Table{Rows: 48, Columns: document.Object{"latency_ms": latency, "backend_version": "0.32.0"}}
	d := DiffOf(tableSide("before", synthetic.Table{}), tableSide("after", after))
	if want := (events.Coverage{Kept: 48, Lost: 12}); d.Coverage != want {
		t.Errorf("the coverage is %+v, want %+v", d.Coverage, want)
	}
	if want := []Change{{Name: "backend_version", Before: "0.31.0", After: "0.32.0"}}; !slices.Equal(d.Identity, want) {
		t.Errorf("the identity changed by %v, want %v", d.Identity, want)
	}
	if len(d.Worst) != 2 || len(d.Phases) != 2 {
		t.Fatalf("got %d worst rows in %d phases, want 2 and 2", len(d.Worst), len(d.Phases))
	}
	expectNear(t, "the worst change", &d.Worst[0].Change, -75)
	expectNear(t, "decode's least change", &d.Phases[1].Least, -75)
	expectNear(t, "decode's largest change", &d.Phases[1].Most, 200)
	if want := (Spread{Phase: "prefill", Rows: 24}); d.Phases[0] != want {
		t.Errorf("prefill has %+v, want %+v", d.Phases[0], want)
	}
	if all := DiffOf(tableSide("a", synthetic.Table{}), tableSide("b", slower(2, nil))); len(all.Worst) != worstRows {
		t.Errorf("%d rows are named, want %d", len(all.Worst), worstRows)
	}
}

func TestReadNeedsSoundNumbersAndNothingMore(t *testing.T) {
	saved := string(synthetic.Must(os.ReadFile("../../../examples/runs/h100.json")))
	private := filepath.Join(t.TempDir(), "private.json")
	synthetic.Must(0, os.WriteFile(private, []byte(strings.ReplaceAll(saved, "example/llama", "/home/alice/llama")), 0o600))
	if side, err := Read(private, nil); err != nil || len(side.Runs) != 1 {
		t.Errorf("a run that names a home folder gives %v", err)
	}
	negative := synthetic.Write(t.TempDir(), slower(-1, nil).Files()...)
	for _, path := range []string{negative, filepath.Join(negative, "absent")} {
		if _, err := Read(path, nil); !fault.Is(err, fault.Refused) {
			t.Errorf("%s gives %v, want a refusal", path, err)
		}
	}
}

func TestAmountsAreFiniteAndNotNegative(t *testing.T) {
	for _, text := range []string{"", "-1", "NaN", "Inf", "1e12", "2,49", "h100=x"} {
		if err := new(Prices).SetGPUHour(text); err == nil {
			t.Errorf("%q is accepted", text)
		}
	}
}

func TestNumbers(t *testing.T) {
	for q, want := range map[float64]float64{0: 1, 0.5: 3, 1: 8} {
		if got := Quantile([]float64{8, 1, 4, 2}, q); got != want {
			t.Errorf("quantile %v is %v, want %v", q, got, want)
		}
	}
	shown := map[string]any{"-": (*float64)(nil), "123457": 123456.7, "0.00001235": new(1.23456e-5), "7": new(7), "x": "x"}
	for want, value := range shown {
		if got := Show(value); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
