package compare

import (
	"iter"
	"maps"
	"slices"
	"sort"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/table"
)

// Diff is what changed from one table to another.
type Diff struct {
	Identity []Change        `json:"identity"`
	Files    []Change        `json:"files"` // by digest
	Coverage events.Coverage `json:"coverage"`
	Phases   []Spread        `json:"phases"`
	Worst    []RowChange     `json:"worst_rows"`
}

// Change is a field or a file that differs. It is nil where it is absent.
type Change struct {
	Name   string `json:"name"`
	Before any    `json:"before"`
	After  any    `json:"after"`
}

// Spread is the changes of latency in one phase, in percent.
type Spread struct {
	Phase  string  `json:"workload_kind"`
	Rows   int     `json:"rows"`
	Least  float64 `json:"min_pct"`
	Low    float64 `json:"p10_pct"`
	Median float64 `json:"median_pct"`
	High   float64 `json:"p90_pct"`
	Most   float64 `json:"max_pct"`
}

// RowChange is one coordinate of both tables.
type RowChange struct {
	table.Place
	Before float64 `json:"before_ms"`
	After  float64 `json:"after_ms"`
	Change float64 `json:"change_pct"`
}

func changes(before, after document.Object) (list []Change) {
	for _, name := range slices.Sorted(maps.Keys(document.Merge(before, after))) {
		if !document.Equal(before[name], after[name]) {
			list = append(list, Change{name, before[name], after[name]})
		}
	}
	return list
}

// rowChanges yields the shared coordinates.
func rowChanges(a, b table.Points) iter.Seq[RowChange] {
	return func(yield func(RowChange) bool) {
		for before, after := range table.Pairs(a, b) {
			if before != nil && after != nil && !yield(RowChange{before.Place(), before.Latency, after.Latency, min(100*(after.Latency/before.Latency-1), 1e300)}) {
				return
			}
		}
	}
}

// DiffOf compares two sides.
func DiffOf(a, b *Side) Diff {
	const worst = 10
	d := Diff{Identity: changes(a.Identity, b.Identity), Files: changes(a.Files, b.Files), Coverage: table.Coverage(a.Points, b.Points)}
	factor := func(c RowChange) float64 { return max(c.After/c.Before, c.Before/c.After) }
	for _, prefill := range []bool{true, false} {
		var all []float64
		for c := range rowChanges(a.Phase(prefill), b.Phase(prefill)) {
			all = append(all, c.Change)
			if at := sort.Search(len(d.Worst), func(i int) bool { return factor(d.Worst[i]) < factor(c) }); at < worst && c.Change != 0 {
				d.Worst = slices.Insert(d.Worst, at, c)[:min(len(d.Worst)+1, worst)]
			}
		}
		if all != nil {
			at := func(q float64) float64 { return Quantile(all, q) }
			d.Phases = append(d.Phases, Spread{table.Coordinate{Prefill: prefill}.Phase(), len(all), at(0), at(0.1), at(0.5), at(0.9), at(1)})
		}
	}
	return d
}
