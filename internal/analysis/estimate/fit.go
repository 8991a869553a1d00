package estimate

import (
	"math"
	"slices"
)

// A time is modelled as the sum of these terms.
const (
	fixed = iota
	bandwidth
	compute
	terms
)

// slowness is what a GPU multiplies each term by.
type slowness [terms]float64

// model is the time that each term takes at a slowness of 1.
type model [terms]float64

// point is one GPU's time for one piece of work.
type point struct {
	source int
	x      slowness
	time   float64
}

// equations are the normal equations of a least-squares fit. The last column is their right-hand side.
type equations [terms][terms + 1]float64

func (m model) at(x slowness) float64 {
	return m[fixed]*x[fixed] + m[bandwidth]*x[bandwidth] + m[compute]*x[compute]
}

// fit finds the fixed, bandwidth and compute times, none negative, with the least squared relative error.
// With three terms, trying each choice of them is exact and quick.
func fit(points []point) (best model, bestError float64) {
	var normal equations
	for _, p := range points {
		for i := range terms {
			for j := range terms {
				normal[i][j] += p.x[i] * p.x[j] / (p.time * p.time)
			}
			normal[i][terms] += p.x[i] / p.time
		}
	}
	bestError = math.Inf(1)
	for chosen := 1; chosen < 1<<terms; chosen++ {
		m := solve(normal, chosen)
		sum := 0.0
		for _, p := range points {
			miss := m.at(p.x)/p.time - 1
			sum += miss * miss
		}
		if min(m[fixed], m[bandwidth], m[compute]) >= 0 && sum < bestError {
			best, bestError = m, sum
		}
	}
	return best, bestError
}

// solve uses Gauss-Jordan elimination. chosen has a bit for each term that may be other than 0.
func solve(a equations, chosen int) (m model) {
	// A little ridge lets too few or too similar GPUs share the time among the terms.
	const ridge = 1e-9
	for i := range terms {
		a[i][i] *= 1 + ridge
		if chosen&(1<<i) == 0 {
			clear(a[i][:])
			a[i][i] = 1
		}
	}
	for i := range terms {
		for j := range terms {
			if j == i {
				continue
			}
			factor := a[j][i] / a[i][i]
			for k := range terms + 1 {
				a[j][k] -= factor * a[i][k]
			}
		}
	}
	for i := range terms {
		m[i] = a[i][terms] / a[i][i]
	}
	return m
}

// distance is how unlike two GPUs are, in the logarithms of their specs.
func distance(a, b slowness) float64 {
	return math.Hypot(math.Log(a[bandwidth]/b[bandwidth]), math.Log(a[compute]/b[compute]))
}

// anchored corrects the fit by how it misses on the GPUs that are most like the target.
func anchored(m model, points []point, x slowness) float64 {
	const softening = 0.01 // keeps the weight of the target's own kind finite
	var sum, weights float64
	for _, p := range points {
		d := distance(p.x, x)
		weight := 1 / (d*d + softening)
		sum += weight * math.Log(p.time/m.at(p.x))
		weights += weight
	}
	return m.at(x) * math.Exp(sum/weights)
}

func without(points []point, drop func(point) bool) []point {
	return slices.DeleteFunc(slices.Clone(points), drop)
}

// noSource stands for no outlier.
const noSource = -1

// dropOutlier leaves out the one point, if any, that the others contradict by far and fit much better without.
func dropOutlier(points []point, farOff float64) (kept []point, source int) {
	const muchBetter = 0.35
	if len(points) <= leastToFit {
		return points, noSource
	}
	kept, source = points, noSource
	_, errorWithAll := fit(points)
	least := errorWithAll * muchBetter
	for _, suspect := range points {
		others := without(points, func(p point) bool { return p.source == suspect.source })
		m, miss := fit(others)
		if miss < least && math.Abs(math.Log(suspect.time/anchored(m, others, suspect.x))) > math.Log(farOff) {
			kept, source, least = others, suspect.source, miss
		}
	}
	return kept, source
}
