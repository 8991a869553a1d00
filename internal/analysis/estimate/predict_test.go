package estimate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/fpm/events"
)

func syntheticSpec(id string, bandwidth, tflops float64) events.Spec {
	return events.Spec{ID: id, Name: id, Bandwidth: bandwidth, BF16: tflops}
}

func expectNear(t *testing.T, what string, got, want float64) {
	t.Helper()
	if !(math.Abs(got-want) <= 1e-5*math.Abs(want)) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

// trueTime is a synthetic law of the kind that the fit assumes.
func trueTime(spec events.Spec, row int) float64 {
	return 2 + float64(row+1)*3000/spec.Bandwidth + 500/spec.BF16
}

func lawfulSources(rows int) (sources []Source) {
	for i, figures := range [][2]float64{{900, 120}, {2000, 310}, {3300, 990}, {4800, 990}, {1000, 360}, {1500, 150}} {
		source := Source{Spec: syntheticSpec(fmt.Sprint("gpu", i), figures[0], figures[1])}
		for row := range rows {
			source.Times = append(source.Times, trueTime(source.Spec, row))
		}
		sources = append(sources, source)
	}
	return sources
}

var unmeasured = syntheticSpec("new", 2600, 600)

func TestOneGPUIsScaledByItsSpecs(t *testing.T) {
	source := Source{Spec: syntheticSpec("old", 1000, 100), Times: []float64{8, 8, 0}}
	ranges := Predict([]Source{source}, syntheticSpec("new", 2000, 800), []bool{false, true, false}).Ranges
	expectNear(t, "decode at twice the bandwidth", ranges[0].Time, 4)
	expectNear(t, "its upper bound", ranges[0].High, 4*decodeSpread)
	expectNear(t, "prefill, with 8 times the compute too", ranges[1].Time, 2)
	expectNear(t, "its lower bound", ranges[1].Low, 2/prefillSpread)
	if ranges[2] != (Range{}) {
		t.Errorf("work that nobody measured has %+v", ranges[2])
	}
}

func TestTheFitRecoversALawAndDropsAnOutlier(t *testing.T) {
	sources := lawfulSources(3)
	sources[1].Times[2] *= 10
	result := Predict(sources, unmeasured, make([]bool, 3))
	for row, r := range result.Ranges {
		expectNear(t, fmt.Sprint("row ", row), r.Time, trueTime(unmeasured, row))
	}
	if want := []int{0, 1, 0, 0, 0, 0}; !slices.Equal(result.Dropped, want) {
		t.Errorf("dropped %v, want %v", result.Dropped, want)
	}
	if result.Basis != describeBasis(true) {
		t.Errorf("with 6 GPUs the basis is %q", result.Basis)
	}
}

func TestARelativeCorrectsTheFit(t *testing.T) {
	sources := lawfulSources(1)
	sources[2].Times[0] *= 1.5
	own := sources[2]
	if got := Predict(sources, own.Spec, []bool{false}).Ranges[0].Time; math.Abs(got/own.Times[0]-1) > 0.06 {
		t.Errorf("a GPU that was measured at %v is predicted at %v", own.Times[0], got)
	}
}

func TestNoTermIsNegative(t *testing.T) {
	sources := lawfulSources(1)
	for _, source := range sources {
		source.Times[0] = source.Spec.Bandwidth / 100 // the faster GPUs take longer
	}
	if got := Predict(sources, syntheticSpec("slow", 1, 1), []bool{false}).Ranges[0].Time; !(got > 0) {
		t.Errorf("the predicted time is %v", got)
	}
}

func TestRangesHoldAboutNineTimesInTen(t *testing.T) {
	const rows = 400
	random := rand.New(rand.NewPCG(1, 2))
	noise := func() float64 { return math.Exp(random.NormFloat64() / 10) }
	sources := lawfulSources(rows)
	for _, source := range sources {
		for row := range source.Times {
			source.Times[row] *= noise()
		}
	}
	held := 0
	for row, r := range Predict(sources, unmeasured, make([]bool, rows)).Ranges {
		if measured := trueTime(unmeasured, row) * noise(); r.Low <= measured && measured <= r.High {
			held++
		}
	}
	if held < rows*85/100 || held > rows*99/100 {
		t.Errorf("%d of %d ranges hold", held, rows)
	}
}
