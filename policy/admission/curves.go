package admission

import (
	"fmt"
	"math"

	"example.com/fpm/internal/formats/table"
)

// The shapes of curves that reviewers are warned of.
const (
	fallBy        = 0.9 // a latency below this share of the one before has fallen
	spikeOver     = 1.5 // a latency over this many times those of both neighbours is a spike
	spikeOverLine = 2.5 // so is one over this many times what the points before lead to
	mostPerRule   = 20  // warnings; the last one counts the rest
)

// curves gathers the warnings about a table's shape.
type curves struct {
	*Report
	counts map[string]int // of warnings by rule, with those left out
	last   map[string]int // the index in Findings of each rule's last warning
	marked map[int32]bool // rows that have a warning, and are left out of other curves
}

func (r *Report) checkCurves() {
	c := &curves{Report: r, counts: map[string]int{}, last: map[string]int{}, marked: map[int32]bool{}}
	batches := r.Points.Series(func(a, b table.Point) bool { return a.Prefill == b.Prefill && a.Batch == b.Batch })
	for _, batch := range batches {
		for _, series := range batch.Series(func(a, b table.Point) bool { return a.PrefillTokens == b.PrefillTokens }) {
			c.follow(series, alongKV)
		}
		if batch[0].Prefill {
			for _, series := range batch.ByKV() {
				c.follow(series, alongPrompt)
			}
		}
	}
	c.checkHoles(batches)
	for rule, count := range c.counts {
		if count > mostPerRule {
			r.Findings[c.last[rule]].Message += fmt.Sprintf(" (and %d more like it)", count-mostPerRule)
		}
	}
}

// warn adds a warning about a point, or with nil about the table.
func (c *curves) warn(rule string, at *table.Point, format string, args ...any) {
	c.counts[rule]++
	if c.counts[rule] > mostPerRule {
		return
	}
	finding := c.inMain(rule, "", format, args...)
	if at != nil {
		finding.Field = latencyColumn
		finding.Row = int64(at.Row) + 1
	}
	c.last[rule] = len(c.Findings)
	c.Report.warn(finding, `measure it again, or take bad rows out with "fpm derive"`)
}

// follow looks for spikes and falls along points whose work grows.
func (c *curves) follow(series table.Points, predict prediction) {
	var before, earlier *table.Point // the last two that were sound
	for i := range series {
		p := &series[i]
		if c.marked[p.Row] {
			continue
		}
		var next *table.Point
		if i+1 < len(series) {
			next = &series[i+1]
		}
		if isAboveNeighbours(before, p, next) || isAboveLine(predict(earlier, before, p), p, next) {
			c.marked[p.Row] = true
			c.warn("spike", p, "%.4g ms at %s is far above its neighbours", p.Latency, p.Coordinate)
			continue
		}
		if before != nil && p.Latency < fallBy*before.Latency {
			c.marked[p.Row] = true
			c.warn("latency-falls", p, "%.4g ms at %s is over 10%% below the %.4g ms of row %d, which has less work",
				p.Latency, p.Coordinate, before.Latency, before.Row+1)
			if next != nil && next.Latency >= fallBy*before.Latency {
				continue // a dip, from which nothing should be extrapolated
			}
		}
		before, earlier = p, before
	}
}

func isAboveNeighbours(before, p, next *table.Point) bool {
	return next != nil && p.Latency > spikeOver*next.Latency && (before == nil || p.Latency > spikeOver*before.Latency)
}

// isAboveLine passes a point after which the curve goes on rising steeply.
func isAboveLine(predicted float64, p, next *table.Point) bool {
	return p.Latency > spikeOverLine*predicted && (next == nil || next.Latency < spikeOver*p.Latency)
}

// prediction is the latency that the two points before p lead to. It is infinite if it needs one that is nil.
type prediction func(earlier, before, p *table.Point) float64

// alongKV draws a straight line, which never falls.
func alongKV(earlier, before, p *table.Point) float64 {
	if earlier == nil {
		return math.Inf(1)
	}
	slope := max(0, before.Latency-earlier.Latency) / (float64(before.KVTokens) - float64(earlier.KVTokens))
	// The outer conversion keeps a processor from fusing the two steps, which would round differently.
	return before.Latency + float64(slope*(float64(p.KVTokens)-float64(before.KVTokens)))
}

// alongPrompt allows for attention, which makes a prompt's cost grow faster than its length.
func alongPrompt(_, before, p *table.Point) float64 {
	if before == nil {
		return math.Inf(1)
	}
	growth := float64(p.PrefillTokens) / float64(before.PrefillTokens)
	return before.Latency * growth * math.Sqrt(growth)
}
