package admission

import (
	"fmt"
	"math"
	"sort"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/table"
)

// The shapes of curves that reviewers are warned of.
const (
	fallBy        = 0.9 // of the point before
	spikeOver     = 1.5 // both neighbours
	spikeOverLine = 2.5 // what the points before lead to
	mostPerRule   = 20
)

// curves gathers warnings, and counts those that it leaves out.
type curves struct {
	*Report
	counts map[string]int
	last   map[string]int
	marked map[int32]bool
}

func (c *curves) warn(rule string, at *table.Point, format string, args ...any) {
	if c.counts[rule]++; c.counts[rule] > mostPerRule {
		return
	}
	finding := c.inMain(rule, "", format, args...)
	if at != nil {
		finding.Field, finding.Row = latencyColumn, int64(at.Row)+1
	}
	c.last[rule] = len(c.Findings)
	c.Report.warn(finding, `measure it again, or take bad rows out with "fpm derive"`)
}

func (r *Report) checkCurves() {
	c := &curves{r, map[string]int{}, map[string]int{}, map[int32]bool{}}
	batches := r.Points.Series(func(a, b table.Point) bool { return a.Prefill == b.Prefill && a.Batch == b.Batch })
	for _, batch := range batches {
		for _, series := range batch.Series(func(a, b table.Point) bool { return a.PrefillTokens == b.PrefillTokens }) {
			c.follow(series, func(p table.Point) float64 { return float64(p.KVTokens) }, false)
		}
		if batch[0].Prefill {
			for _, series := range batch.ByKV() {
				c.follow(series, func(p table.Point) float64 { return float64(p.PrefillTokens) }, true)
			}
		}
	}
	firstPrefill := sort.Search(len(batches), func(i int) bool { return batches[i][0].Prefill })
	holes := append(findHoles(batches[:firstPrefill]), findHoles(batches[firstPrefill:])...)
	if len(holes) > 12 && len(holes) > len(r.Points)/20 {
		// Collectors thin a large grid on purpose.
		sparse := r.inMain("sparse-grid", "", "the grid is sparse: it lacks %d coordinates that the nearest batch sizes have, such as %s", len(holes), holes[0])
		sparse.Severity, holes = events.Note, nil
		r.add(sparse, "")
	}
	for _, hole := range holes {
		c.warn("hole", nil, "the grid has no row for %s, which the nearest batch sizes have", hole)
	}
	for rule, count := range c.counts {
		if count > mostPerRule {
			r.Findings[c.last[rule]].Message += fmt.Sprintf(" (and %d more like it)", count-mostPerRule)
		}
	}
}

// follow looks along points whose work grows. Attention makes a prompt's cost grow faster than its length.
func (c *curves) follow(series table.Points, work func(table.Point) float64, superlinear bool) {
	var before, earlier *table.Point // the last two that were sound
	for i := range series {
		p := &series[i]
		if c.marked[p.Row] {
			continue
		}
		isSpike := i+1 < len(series) && p.Latency > spikeOver*series[i+1].Latency && (before == nil || p.Latency > spikeOver*before.Latency)
		if before != nil && !isSpike && (earlier != nil || superlinear) {
			growth := work(*p) / work(*before)
			limit := before.Latency * growth * math.Sqrt(growth)
			if !superlinear {
				// The conversion keeps a processor from fusing the two steps, which would round differently.
				limit = before.Latency + float64(max(0, before.Latency-earlier.Latency)/(work(*before)-work(*earlier))*(work(*p)-work(*before)))
			}
			isSpike = p.Latency > spikeOverLine*limit && (i+1 == len(series) || series[i+1].Latency < spikeOver*p.Latency)
		}
		switch {
		case isSpike:
			c.marked[p.Row] = true
			c.warn("spike", p, "%.4g ms at %s is far above its neighbours", p.Latency, p.Coordinate)
			continue
		case before != nil && p.Latency < fallBy*before.Latency:
			c.marked[p.Row] = true
			c.warn("latency-falls", p, "%.4g ms at %s is over 10%% below the %.4g ms of row %d, which has less work", p.Latency, p.Coordinate, before.Latency, before.Row+1)
			if i+1 < len(series) && series[i+1].Latency >= fallBy*before.Latency {
				continue // a dip, from which nothing should be extrapolated
			}
		}
		before, earlier = p, before
	}
}
