// Package estimate predicts how long work takes on one GPU from how long it took on others.
package estimate

import (
	"math"
	"slices"

	"example.com/fpm/events"
)

// Source is one model of GPU with its time for each piece of work, or 0 where it has none.
type Source struct {
	Spec  events.Spec
	Times []float64
}

// Range is a predicted time, with bounds that are meant to hold the true one nine times in ten.
type Range struct{ Time, Low, High float64 }

// Result has a range for each piece of work.
type Result struct {
	Ranges []Range
	Method string
	Basis  string // of the ranges
	// Dropped counts, for each source, the times that the others contradicted.
	Dropped []int
}

// coverage is the share of true times that a range is meant to hold.
const coverage = 0.9

// leastToFit is the number of GPUs from which the model is fitted. With fewer, times are only scaled.
const leastToFit = terms

// A time is an outlier if the other GPUs contradict it by one of these factors. Without a relative of the target, the
// fit is not corrected by its neighbours: it then suffers less from a bad time, and more from the loss of a good one.
const (
	outlierWithRelative    = 2.0
	outlierWithoutRelative = 4.0
)

// Factors for ranges where there are too few GPUs to test the method on. docs/comparing.md says how often they hold.
const (
	decodeSpread  = 2.3
	prefillSpread = 2.4
)

// slownessOf uses units that keep the three terms of a similar size.
func slownessOf(spec events.Spec) slowness {
	return slowness{fixed: 1, bandwidth: 1000 / spec.Bandwidth, compute: 100 / spec.BF16}
}

// Predict needs the bandwidth and the bf16 rate of every GPU. prefill says which work reads a prompt.
func Predict(sources []Source, target events.Spec, prefill []bool) Result {
	e := &estimator{sources: sources, prefill: prefill, rows: make([][]point, len(prefill))}
	related := slices.ContainsFunc(sources, func(s Source) bool { return areRelated(s.Spec, target) })
	dropped := e.collectPoints(related)
	spread, tested := e.spread(related)
	result := Result{
		Ranges:  make([]Range, len(prefill)),
		Method:  describeMethod(len(sources), related),
		Basis:   describeBasis(tested),
		Dropped: dropped,
	}
	for row, points := range e.rows {
		if len(points) == 0 {
			continue
		}
		factor := spread
		if !tested || len(points) < leastToFit {
			factor = publicSpread(prefill[row])
		}
		time := e.predict(points, target, prefill[row])
		result.Ranges[row] = Range{Time: time, Low: time / factor, High: time * factor}
	}
	return result
}

func publicSpread(prefill bool) float64 {
	if prefill {
		return prefillSpread
	}
	return decodeSpread
}

func describeMethod(sources int, related bool) string {
	switch {
	case sources < leastToFit:
		return "each GPU's time scaled by bandwidth, and for prefill by bandwidth and TFLOPS alike"
	case related:
		return "a fit of fixed, bandwidth and compute time, corrected by the most similar GPUs"
	}
	return "a fit of fixed, bandwidth and compute time; no GPU of this family has been measured"
}

func describeBasis(tested bool) string {
	if tested {
		return "the method's errors when each measured GPU is predicted from the others"
	}
	return "the method's errors on public data, since there are too few GPUs here to test it on"
}

func areRelated(a, b events.Spec) bool {
	return a.ID == b.ID || (a.Family != "" && a.Family == b.Family)
}

type estimator struct {
	sources []Source
	prefill []bool
	rows    [][]point // for each piece of work, the times that are used
}

// collectPoints fills the rows, and returns how many outliers it left out of each source.
func (e *estimator) collectPoints(related bool) (dropped []int) {
	farOff := outlierWithoutRelative
	if related {
		farOff = outlierWithRelative
	}
	dropped = make([]int, len(e.sources))
	for row := range e.rows {
		var points []point
		for i, source := range e.sources {
			if source.Times[row] > 0 {
				points = append(points, point{source: i, x: slownessOf(source.Spec), time: source.Times[row]})
			}
		}
		kept, outlier := dropOutlier(points, farOff)
		if outlier != noSource {
			dropped[outlier]++
		}
		e.rows[row] = kept
	}
	return dropped
}

func (e *estimator) predict(points []point, target events.Spec, prefill bool) float64 {
	x := slownessOf(target)
	if len(points) < leastToFit {
		return scaled(points, x, prefill)
	}
	m, _ := fit(points)
	if slices.ContainsFunc(points, func(p point) bool { return areRelated(e.sources[p.source].Spec, target) }) {
		return anchored(m, points, x)
	}
	return m.at(x)
}

// scaled takes decode to follow the bandwidth, and prefill the geometric mean of bandwidth and compute.
func scaled(points []point, x slowness, prefill bool) float64 {
	if prefill {
		points = slices.Clone(points)
		for i, p := range points {
			points[i].time *= math.Sqrt(p.x[bandwidth] / p.x[compute] * x[compute] / x[bandwidth])
		}
	}
	return anchored(model{bandwidth: 1}, points, x)
}

// spread hides each source in turn, with its relatives if the target has none, and returns the factor within which
// the method then predicts it.
func (e *estimator) spread(related bool) (factor float64, tested bool) {
	const mostRows, leastTests = 500, 10
	var misses []float64
	for row := 0; row < len(e.rows); row += 1 + len(e.rows)/mostRows {
		for _, hidden := range e.rows[row] {
			spec := e.sources[hidden.source].Spec
			others := without(e.rows[row], func(p point) bool {
				return p.source == hidden.source || (!related && areRelated(e.sources[p.source].Spec, spec))
			})
			if len(others) >= leastToFit {
				misses = append(misses, math.Abs(math.Log(e.predict(others, spec, e.prefill[row])/hidden.time)))
			}
		}
	}
	if len(misses) < leastTests {
		return 0, false
	}
	slices.Sort(misses)
	return math.Exp(misses[min(len(misses)-1, int(coverage*float64(len(misses)+1)))]), true
}
