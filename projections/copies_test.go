package projections

import (
	"math"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"testing"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/internal/formats/trace"
	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
)

// lookalike makes a synthetic table. All lie within 1% of one curve, which is the hardest case for an index.
func lookalike(random *rand.Rand, rows int) table.Points {
	points := make(table.Points, rows)
	for i := range points {
		coordinate := table.Coordinate{Batch: uint32(1 + i/20), KVTokens: uint32(128 * (1 + i%20))}
		points[i] = table.Point{Coordinate: coordinate, Row: int32(i), Latency: (5 + float64(i)/10) * (1 + random.Float64()/100)}
	}
	return points
}

// copyOf keeps some random rows of a table. It measures the others again, or drops them.
func copyOf(random *rand.Rand, original table.Points, kept int, drop bool, disguise func(float64) float64) table.Points {
	copied := lookalike(random, len(original))
	isKept := map[int32]bool{}
	for _, row := range random.Perm(len(original))[:kept] {
		copied[row], isKept[int32(row)] = original[row], true
	}
	for i := range copied {
		copied[i].Latency = disguise(copied[i].Latency)
	}
	return slices.DeleteFunc(copied, func(p table.Point) bool { return drop && !isKept[p.Row] })
}

func toThreeDecimals(latency float64) float64 { return math.Round(latency*1000) / 1000 }

var disguises = map[string]func(float64) float64{
	"exact":           func(latency float64) float64 { return latency },
	"rounded":         toThreeDecimals,
	"scaled":          func(latency float64) float64 { return latency * 0.77 },
	"scaled, rounded": func(latency float64) float64 { return toThreeDecimals(latency * 1.3) },
	"rounded, scaled": func(latency float64) float64 { return toThreeDecimals(latency) * math.E },
}

// withIndex indexes lookalikes, with the numbers from 1.
func withIndex(t *testing.T, count, rows int, ban events.Ban, use func(*State, []table.Points, *rand.Rand)) {
	t.Helper()
	db, err := kv.Open(filepath.Join(t.TempDir(), "projections"), Layout)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	err = db.Update(func(tx *kv.Tx) error {
		state, random := Open(tx), rand.New(rand.NewPCG(7, uint64(rows)))
		tables := make([]table.Points, count)
		for i := range tables {
			tables[i] = lookalike(random, rows)
			n, whole := ledger.Number(i+1), trace.Of(tables[i])
			submissions.Put(tx, kv.Number(int64(n)), ledger.Submission{Number: n, Rows: int64(rows), Standing: ledger.Standing{Ban: ban}})
			state.PutTrace(n, whole)
			if ban == events.BanMeasurements {
				state.PutBannedKeys(n, whole.BannedKeys())
				state.PutBannedTrace(n, whole)
			}
		}
		use(state, tables, random)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// foundRows is how many rows of one table the index and the comparison together find in a copy.
func foundRows(state *State, copied table.Points, tables []table.Points, i int) int {
	own := trace.Of(copied)
	if !slices.Contains(state.Sharers(own, int64(len(own)), nil), ledger.Number(i+1)) {
		return 0
	}
	return len(trace.Compare(own, trace.Of(tables[i]), false).Own)
}

func TestCopiesOfHalfOfALiveTableAreFound(t *testing.T) {
	const count = 1000
	for rows, names := range map[int][]string{60: {"exact", "rounded", "scaled, rounded"}, 360: {"exact", "scaled, rounded"}} {
		withIndex(t, count, rows, "", func(state *State, tables []table.Points, random *rand.Rand) {
			for _, name := range names {
				missed := 0
				for i, original := range tables {
					if foundRows(state, copyOf(random, original, rows/2, i%2 == 0, disguises[name]), tables, i) < rows/2 {
						missed++
					}
				}
				t.Logf("%d rows, %s: %d of %d are missed", rows, name, missed, count)
				if missed > count/1000 {
					t.Errorf("%d rows, %s: more than 1 in 1,000 is missed", rows, name)
				}
			}
		})
	}
}

func TestEveryCopyOfABannedTableIsFound(t *testing.T) {
	const count, rows = 2 * maxRecentBans, 60 // half are found by their keys alone
	withIndex(t, count, rows, events.BanMeasurements, func(state *State, tables []table.Points, random *rand.Rand) {
		for _, name := range []string{"exact", "rounded", "scaled", "scaled, rounded", "rounded, scaled"} {
			for i, original := range tables {
				kept, drop := 31, false
				if i%2 == 0 {
					kept, drop = 15, true
				}
				if found := foundRows(state, copyOf(random, original, kept, drop, disguises[name]), tables, i); found < kept {
					t.Errorf("table %d, %s: %d of %d rows are found", i+1, name, found, kept)
				}
			}
		}
		for range 200 {
			honest := trace.Of(copyOf(random, tables[0], 0, false, toThreeDecimals))
			for _, n := range state.Sharers(honest, rows, nil) {
				if found := len(trace.Compare(honest, trace.Of(tables[n-1]), false).Own); 4*found > rows {
					t.Errorf("%d rows of an honest table are taken for those of table %d", found, n)
				}
			}
		}
	})
}
