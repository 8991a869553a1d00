package pages

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/projections/catalog"
)

// chart is what static/pages.js draws, on log axes.
type chart struct {
	Title  string   `json:"title"`
	X      string   `json:"x"`
	Unit   string   `json:"unit"`
	Series []series `json:"series"`
}

type series struct {
	Label  string  `json:"label"`
	Points []point `json:"points"`
}

// point has a low and a high if it is an estimate.
type point struct {
	X    uint32  `json:"x"`
	Y    float64 `json:"y"`
	Low  float64 `json:"low,omitzero"`
	High float64 `json:"high,omitzero"`
	Mark string  `json:"mark,omitzero"`
}

// What a reader can still tell apart. Marked points are always drawn.
const (
	mostSeries = 10
	mostPoints = 200
	mostLevels = 16
)

func newChart(prefill bool) *chart {
	if prefill {
		return &chart{Title: "Prefill", X: "prompt tokens in the batch", Unit: "ms"}
	}
	return &chart{Title: "Decode", X: "KV tokens in the batch", Unit: "ms"}
}

func xOf(c table.Coordinate) uint32 { return cmp.Or(c.PrefillTokens, c.KVTokens) }

// marks says what is noted of rows, which it counts from 0.
type marks map[int32]string

var noMarks marks

func marksOf(v *catalog.Submission) marks {
	m := marks{}
	note := func(text string, rows ...int64) {
		for _, row := range rows {
			i := int32(row - 1) // a finding about no row has the row 0, which no point gets
			m[i] = strings.TrimPrefix(m[i]+"; "+text, "; ")
		}
	}
	for _, finding := range v.Findings {
		note(finding.Rule, finding.Row)
	}
	for _, dispute := range v.Disputes {
		note(fmt.Sprintf("disputed: %.80s", dispute.Reason), dispute.Rows...)
	}
	note("withdrawn as bad", v.BadRows...)
	return m
}

// thinned returns about so many items, evenly spread, with the last and, within reason, all that keep asks for.
func thinned[T any](all []T, most int, keep func(T) bool) (some []T) {
	const keptFactor = 5
	step := (len(all) + most - 1) / most
	for i, item := range all {
		if i%step == 0 || i == len(all)-1 || (len(some) < keptFactor*most && keep(item)) {
			some = append(some, item)
		}
	}
	return some
}

func (m marks) series(label string, points table.Points) series {
	s := series{Label: label}
	for _, p := range thinned(points, mostPoints, m.has) {
		s.Points = append(s.Points, point{X: xOf(p.Coordinate), Y: p.Latency, Mark: m[p.Row]})
	}
	return s
}

func (m marks) has(p table.Point) bool { return m[p.Row] != "" }

// cached is a number of KV tokens for each request. Prefill has a curve for each, and a chart shows one.
type cached struct {
	Value          string
	Marked, Chosen bool
}

func cachedOf(c table.Coordinate) float64 { return float64(c.KVTokens / c.Batch) }

// cachedLevels lists the levels to offer. It chooses the wanted one, or else the one with the most points.
func cachedLevels(prefill table.Points, m marks, wanted string) (levels []cached, chosen float64) {
	counts, marked := map[float64]int{}, map[float64]bool{}
	for _, p := range prefill {
		level := cachedOf(p.Coordinate)
		counts[level]++
		if m.has(p) {
			marked[level] = true
		}
	}
	all := slices.Sorted(maps.Keys(counts))
	chosen, _ = strconv.ParseFloat(wanted, 64)
	if counts[chosen] == 0 && len(all) > 0 {
		chosen = slices.MaxFunc(all, func(a, b float64) int { return counts[a] - counts[b] })
	}
	for _, level := range thinned(all, mostLevels, func(level float64) bool { return marked[level] || level == chosen }) {
		levels = append(levels, cached{Value: compare.Round(level), Marked: marked[level], Chosen: level == chosen})
	}
	return levels, chosen
}

// batches gives a curve for each batch size, those of prefill at one level.
func batches(points table.Points, level float64) []table.Points {
	isOtherLevel := func(p table.Point) bool { return p.Prefill && cachedOf(p.Coordinate) != level }
	points = slices.DeleteFunc(slices.Clone(points), isOtherLevel)
	return points.Series(func(a, b table.Point) bool { return a.Batch == b.Batch })
}

// curves draws each phase of a table.
func curves(side *compare.Side, m marks, level float64) (charts []*chart) {
	isMarked := func(curve table.Points) bool { return slices.ContainsFunc(curve, m.has) }
	for _, prefill := range []bool{true, false} {
		c := newChart(prefill)
		for _, batch := range thinned(batches(side.Phase(prefill), level), mostSeries, isMarked) {
			c.Series = append(c.Series, m.series(fmt.Sprint("batch ", batch[0].Batch), batch))
		}
		if c.Series != nil {
			charts = append(charts, c)
		}
	}
	return charts
}
