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

const coverage = 0.9

// Factors for ranges where there are too few GPUs to test the method on. docs/comparing.md says how often they hold.
const (
	decodeSpread  = 2.3
	prefillSpread = 2.4
)

func slowness(spec events.Spec) [3]float64 {
	return [3]float64{1, 1000 / spec.Bandwidth, 100 / spec.BF16}
}

// Predict needs the bandwidth and the bf16 rate of every GPU. prefill says which work reads a prompt.
func Predict(sources []Source, target events.Spec, prefill []bool) Result {
	e := &estimator{sources: sources, prefill: prefill, rows: make([][]point, len(prefill))}
	result := Result{Ranges: make([]Range, len(prefill)), Dropped: make([]int, len(sources))}
	related := slices.ContainsFunc(sources, func(s Source) bool { return areRelated(s.Spec, target) })
	// The plain fit suffers less from a bad time, and more from the loss of a good one.
	farOff := map[bool]float64{true: 2, false: 4}[related]
	for row := range e.rows {
		for i, source := range sources {
			if source.Times[row] > 0 {
				e.rows[row] = append(e.rows[row], point{i, slowness(source.Spec), source.Times[row]})
			}
		}
		var dropped int
		if e.rows[row], dropped = dropOutlier(e.rows[row], farOff); dropped >= 0 {
			result.Dropped[dropped]++
		}
	}

	spread, tested := e.spread(related)
	switch {
	case len(sources) < 3:
		result.Method = "each GPU's time scaled by bandwidth, and for prefill by bandwidth and TFLOPS alike"
	case related:
		result.Method = "a fit of fixed, bandwidth and compute time, corrected by the most similar GPUs"
	default:
		result.Method = "a fit of fixed, bandwidth and compute time; no GPU of this family has been measured"
	}
	if result.Basis = "the method's errors on public data, since there are too few GPUs here to test it on"; tested {
		result.Basis = "the method's errors when each measured GPU is predicted from the others"
	}
	for row, points := range e.rows {
		if len(points) == 0 {
			continue
		}
		time, factor := e.predict(points, target, prefill[row]), spread
		if !tested || len(points) < 3 {
			factor = map[bool]float64{true: prefillSpread, false: decodeSpread}[prefill[row]]
		}
		result.Ranges[row] = Range{time, time / factor, time * factor}
	}
	return result
}

func areRelated(a, b events.Spec) bool {
	return a.ID == b.ID || (a.Family != "" && a.Family == b.Family)
}

type estimator struct {
	sources []Source
	prefill []bool
	rows    [][]point
}

func (e *estimator) predict(points []point, target events.Spec, prefill bool) float64 {
	x := slowness(target)
	if len(points) < 3 {
		rule := model{0, 1, 0}
		if prefill {
			// The geometric mean of both slownesses takes the place of the bandwidth's.
			points = slices.Clone(points)
			for i := range points {
				points[i].time *= math.Sqrt(points[i].x[1] / points[i].x[2] * x[2] / x[1])
			}
		}
		return anchored(rule, points, x)
	}
	m, _ := fit(points)
	if slices.ContainsFunc(points, func(p point) bool { return areRelated(e.sources[p.source].Spec, target) }) {
		return anchored(m, points, x)
	}
	return m.at(x)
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
			if len(others) >= 3 {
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
