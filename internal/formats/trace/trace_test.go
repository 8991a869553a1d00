package trace_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/internal/formats/trace"
)

func measured(t *testing.T, name string) table.Points {
	t.Helper()
	points := dataset.Check("../../../examples/h100/" + name + "/" + dataset.TableName).Points
	if len(points) != 60 {
		t.Fatalf("%s has %d rows", name, len(points))
	}
	return points
}

type change = func(latency float64) float64

func round(decimals int) change {
	return func(latency float64) float64 { return math.Round(latency*math.Pow10(decimals)) / math.Pow10(decimals) }
}

func scale(factor float64) change { return func(latency float64) float64 { return latency * factor } }

func changed(points table.Points, changes ...change) table.Points {
	points = slices.Clone(points)
	for i := range points {
		for _, apply := range changes {
			points[i].Latency = apply(points[i].Latency)
		}
	}
	return points
}

var disguises = map[string][]change{
	"as it is":                    nil,
	"as float32":                  {func(latency float64) float64 { return float64(float32(latency)) }},
	"to 3 decimals":               {round(3)},
	"to 5 decimals":               {round(5)},
	"scaled a little":             {scale(1.0001)},
	"doubled":                     {scale(2)},
	"in seconds":                  {scale(0.001)},
	"in whole microseconds":       {scale(1000), round(0)},
	"scaled, then rounded":        {scale(0.83), round(3)},
	"rounded, then scaled":        {round(3), scale(math.Pi)},
	"rounded, then in seconds":    {round(3), scale(0.001)},
	"rounded, scaled and rounded": {round(3), scale(1.07), round(3)},
}

func shared(own, theirs table.Points) int {
	a, b := trace.Of(own), trace.Of(theirs)
	if !trace.Resembles(a, b, true) {
		return 0
	}
	return len(trace.Compare(a, b, false).Own)
}

func TestEveryDisguiseOfARealTableIsFound(t *testing.T) {
	original, rerun := measured(t, "dense-8b"), measured(t, "dense-8b-rerun")
	for name, changes := range disguises {
		copied := changed(original, changes...)
		if there, back := shared(copied, original), shared(original, copied); there != 60 || back != 60 {
			t.Errorf("%s: %d of its 60 rows are found, and %d in the original", name, there, back)
		}
		random := rand.New(rand.NewPCG(1, 2))
		for range 100 {
			mixed := slices.Clone(original)
			for _, row := range random.Perm(60)[:29] {
				mixed[row] = rerun[row]
			}
			if found := shared(changed(mixed, changes...), original); found < 31 {
				t.Fatalf("%s: %d of 31 rows are found among those of a rerun", name, found)
			}
		}
	}
	for name, changes := range map[string][]change{"to 2 decimals": {round(2)}, "a tenth": {scale(0.1), round(3)}} {
		if found := shared(changed(original, changes...), original); found != 60 {
			t.Errorf("%s: %d of 60 rows are found", name, found)
		}
	}
}

func TestAnHonestRerunIsNoCopy(t *testing.T) {
	original, rerun := measured(t, "dense-8b"), measured(t, "dense-8b-rerun")
	const decodeRows = 34 // these agree far better than the prefill rows
	forms := [][]change{nil, {round(4)}, {round(3)}, {round(2)}, {round(1)}, {round(0)}, {scale(0.3), round(3)}}
	for i, first := range forms {
		for j, second := range forms {
			a, b := changed(original, first...), changed(rerun, second...)
			for _, rows := range []int{60, decodeRows} {
				if found := max(shared(b[:rows], a), shared(a[:rows], b)); 2*found >= rows {
					t.Errorf("forms %d and %d: %d of %d rows are taken for copies", i, j, found, rows)
				}
			}
			for start := range 50 {
				if found := shared(b[start:start+10], a); found >= 5 {
					t.Errorf("forms %d and %d: %d of the 10 rows from %d are taken for copies", i, j, found, start)
				}
			}
		}
	}
}

func TestADeclaredSourceNeedsNoEvidence(t *testing.T) {
	coarse := changed(measured(t, "dense-8b")[:30], round(1))
	part, whole := trace.Of(coarse[:20]), trace.Of(coarse)
	if found := len(trace.Compare(part, whole, false).Own); found != 0 {
		t.Errorf("%d coarse rows are taken for copies", found)
	}
	if found := len(trace.Compare(part, whole, true).Own); found != 20 {
		t.Errorf("%d of the 20 declared rows are found", found)
	}
}

func TestCoarseRows(t *testing.T) {
	for decimals, want := range map[int]bool{1: true, 2: true, 3: false, 9: false} {
		if coarse := trace.CoarseRows(changed(measured(t, "dense-8b"), round(decimals))); (coarse > 30) != want {
			t.Errorf("%d decimals: %d of 60 rows are coarse", decimals, coarse)
		}
	}
}

func TestResidueIsTheLogarithmWithoutItsLeadingDigits(t *testing.T) {
	for _, point := range changed(measured(t, "dense-8b"), func(l float64) float64 { return float64(float32(l)) }) {
		_, fraction := math.Modf(16 * math.Log2(point.Latency))
		if got, want := trace.Of(table.Points{point})[0].Residue, int32(fraction*(1<<18)); got != want {
			t.Errorf("%v ms has the residue %d, want %d", point.Latency, got, want)
		}
	}
}

func TestParse(t *testing.T) {
	original := trace.Of(changed(measured(t, "dense-8b"), scale(0.01), round(4)))
	encoded := original.Bytes()
	if parsed, err := trace.Parse(encoded); err != nil || !slices.Equal(parsed, original) {
		t.Errorf("the trace changed on its way through Bytes and Parse: %v", err)
	}
	unordered := slices.Clone(original)
	slices.Reverse(unordered)
	for _, bad := range [][]byte{nil, encoded[1:], encoded[:len(encoded)-1], unordered.Bytes()} {
		if _, err := trace.Parse(bad); err == nil {
			t.Errorf("%d malformed bytes are accepted", len(bad))
		}
	}
}

func sharedKeys(probes, keys []trace.Key) (count int) {
	for _, probe := range probes {
		if slices.Contains(keys, probe) {
			count++
		}
	}
	return count
}

func TestProbesFindEveryDisguiseInAnIndex(t *testing.T) {
	original := measured(t, "dense-8b")
	indexed := trace.Of(original)
	for name, changes := range disguises {
		copied := trace.Of(changed(original, changes...))
		exact, pairs := copied.Probes()
		if found := sharedKeys(append(exact, pairs...), indexed.Keys()); found < len(original)/2 {
			t.Errorf("%s: %d probes are among the keys", name, found)
		}
		banned := append(copied.BannedRowProbes(), copied.BannedPairProbes()...)
		if found := sharedKeys(banned, indexed.BannedKeys()); found < len(original) {
			t.Errorf("%s: %d probes are among the keys of a banned table", name, found)
		}
	}
	if exact, _ := trace.Of(measured(t, "dense-8b-rerun")).Probes(); sharedKeys(exact, indexed.Keys()) > 0 {
		t.Error("a rerun has an exact key of the original")
	}
}

func TestASketchGivesTheSizeOfAnExactCopy(t *testing.T) {
	original := measured(t, "dense-8b")
	_, sketch := original.Identify()
	for want, points := range map[int]table.Points{60: original, 0: measured(t, "dense-8b-rerun")} {
		if match := trace.CompareSketch(points, trace.SketchHashes(sketch), 60); len(match.Own) != want {
			t.Errorf("%d rows match, want %d", len(match.Own), want)
		}
	}
}
