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
			list = append(list, Change{Name: name, Before: before[name], After: after[name]})
		}
	}
	return list
}

// factor is how far the latency moved, whichever way.
func (c RowChange) factor() float64 { return max(c.After/c.Before, c.Before/c.After) }

// largestChange keeps a percentage finite, as JSON needs.
const largestChange = 1e300

// rowChanges yields the shared coordinates.
func rowChanges(a, b table.Points) iter.Seq[RowChange] {
	return func(yield func(RowChange) bool) {
		for before, after := range table.Pairs(a, b) {
			if before == nil || after == nil {
				continue
			}
			percent := min(100*(after.Latency/before.Latency-1), largestChange)
			if !yield(RowChange{Place: before.Place(), Before: before.Latency, After: after.Latency, Change: percent}) {
				return
			}
		}
	}
}

// DiffOf compares two sides.
func DiffOf(a, b *Side) Diff {
	d := Diff{
		Identity: changes(a.Identity, b.Identity),
		Files:    changes(a.Files, b.Files),
		Coverage: table.Coverage(a.Points, b.Points),
	}
	for _, prefill := range []bool{true, false} {
		var percents []float64
		for c := range rowChanges(a.Phase(prefill), b.Phase(prefill)) {
			percents = append(percents, c.Change)
			d.noteIfWorst(c)
		}
		if percents != nil {
			d.Phases = append(d.Phases, spreadOf(table.Coordinate{Prefill: prefill}.Phase(), percents))
		}
	}
	return d
}

// worstRows is how many rows a diff names.
const worstRows = 10

func (d *Diff) noteIfWorst(c RowChange) {
	at := sort.Search(len(d.Worst), func(i int) bool { return d.Worst[i].factor() < c.factor() })
	if at < worstRows && c.Change != 0 {
		d.Worst = slices.Insert(d.Worst, at, c)
		d.Worst = d.Worst[:min(len(d.Worst), worstRows)]
	}
}

func spreadOf(phase string, percents []float64) Spread {
	return Spread{
		Phase:  phase,
		Rows:   len(percents),
		Least:  Quantile(percents, 0),
		Low:    Quantile(percents, 0.1),
		Median: Quantile(percents, 0.5),
		High:   Quantile(percents, 0.9),
		Most:   Quantile(percents, 1),
	}
}
