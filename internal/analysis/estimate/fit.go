package estimate

import (
	"math"
	"slices"
)

// point is one GPU's time for one piece of work. x is 1, and its slowness in bandwidth and in compute.
type point struct {
	source int
	x      [3]float64
	time   float64
}

type model [3]float64

func (m model) at(x [3]float64) float64 { return m[0]*x[0] + m[1]*x[1] + m[2]*x[2] }

// fit finds the fixed, bandwidth and compute times, none negative, with the least squared relative error.
// With three terms, trying each choice of them is exact and quick.
func fit(points []point) (best model, bestError float64) {
	var normal [3][4]float64
	for _, p := range points {
		for i := range 3 {
			for j := range 3 {
				normal[i][j] += p.x[i] * p.x[j] / (p.time * p.time)
			}
			normal[i][3] += p.x[i] / p.time
		}
	}
	bestError = math.Inf(1)
	for terms := 1; terms < 8; terms++ {
		m := solve(normal, terms)
		sum := 0.0
		for _, p := range points {
			miss := m.at(p.x)/p.time - 1
			sum += miss * miss
		}
		if min(m[0], m[1], m[2]) >= 0 && sum < bestError {
			best, bestError = m, sum
		}
	}
	return best, bestError
}

// solve eliminates in the normal equations of the terms in a bit set. A trace of ridge lets too few or too similar
// GPUs share the time among the terms.
func solve(a [3][4]float64, terms int) (m model) {
	for i := range 3 {
		if a[i][i] *= 1 + 1e-9; terms&(1<<i) == 0 {
			a[i] = [4]float64{}
			a[i][i] = 1
		}
	}
	for i := range 3 {
		for j := range 3 {
			factor := a[j][i] / a[i][i]
			for k := 0; k < 4 && j != i; k++ {
				a[j][k] -= factor * a[i][k]
			}
		}
	}
	for i := range 3 {
		m[i] = a[i][3] / a[i][i]
	}
	return m
}

// distance is how unlike two GPUs are, in the logarithms of their specs.
func distance(a, b [3]float64) float64 { return math.Hypot(math.Log(a[1]/b[1]), math.Log(a[2]/b[2])) }

// anchored corrects the fit by how it misses on the GPUs that are most like the target.
func anchored(m model, points []point, x [3]float64) float64 {
	var sum, weights float64
	for _, p := range points {
		d := distance(p.x, x)
		weight := 1 / (d*d + 0.01)
		sum, weights = sum+weight*math.Log(p.time/m.at(p.x)), weights+weight
	}
	return m.at(x) * math.Exp(sum/weights)
}

func without(points []point, drop func(point) bool) []point {
	return slices.DeleteFunc(slices.Clone(points), drop)
}

// dropOutlier leaves out the one point, if any, that the others contradict by far and fit much better without.
func dropOutlier(points []point, farOff float64) (kept []point, dropped int) {
	const leastPoints, muchBetter = 4, 0.35
	if kept, dropped = points, -1; len(points) < leastPoints {
		return kept, dropped
	}
	_, least := fit(points)
	least *= muchBetter
	for _, suspect := range points {
		others := without(points, func(p point) bool { return p.source == suspect.source })
		if m, miss := fit(others); miss < least && math.Abs(math.Log(suspect.time/anchored(m, others, suspect.x))) > math.Log(farOff) {
			kept, dropped, least = others, suspect.source, miss
		}
	}
	return kept, dropped
}
