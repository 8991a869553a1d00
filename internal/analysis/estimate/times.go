package estimate

import (
	"slices"

	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/internal/formats/table"
)

// gather takes the median where a model of GPU has several measurements.
func (e *Estimate) gather(of *compare.Side, sides []*compare.Side, pieces []piece, registry hardware.Registry) (sources []Source) {
	var all [][][]float64
	for _, side := range sides {
		spec, times := registry.Named(side.Text("system")), timesOf(of, side, pieces)
		if !isUsable(spec) || (side != of && !slices.ContainsFunc(times, func(t float64) bool { return t > 0 })) {
			continue
		}
		i := slices.IndexFunc(sources, func(s Source) bool { return s.Spec.ID == spec.ID })
		if i < 0 {
			i, sources, all, e.Sources = len(sources), append(sources, Source{Spec: *spec}), append(all, nil), append(e.Sources, Used{GPU: spec.ID})
		}
		all[i], e.Sources[i].Submissions = append(all[i], times), append(e.Sources[i].Submissions, side.Label)
	}
	var known []float64
	for i := range sources {
		sources[i].Times = all[i][0]
		for row := range sources[i].Times {
			known = known[:0]
			for _, times := range all[i] {
				if times[row] > 0 {
					known = append(known, times[row])
				}
			}
			if len(known) > 0 {
				sources[i].Times[row] = compare.Quantile(known, 0.5)
			}
		}
	}
	return sources
}

// piece is one figure of one run.
type piece struct {
	run     *runs.Run
	figure  string
	value   func(*runs.Run) *float64
	prefill bool
	isRate  bool
}

func piecesOf(of *compare.Side) (pieces []piece) {
	for _, r := range of.Runs {
		for _, p := range []piece{
			{r, "time_to_first_token_ms", func(r *runs.Run) *float64 { return r.TimeToFirstToken }, true, false},
			{r, "prompt_tokens_per_second", func(r *runs.Run) *float64 { return r.PromptRate }, true, true},
			{r, "tokens_per_second", func(r *runs.Run) *float64 { return r.TokensPerSecond }, false, true},
		} {
			if hardware.Value(p.value(r)) > 0 {
				pieces = append(pieces, p)
			}
		}
	}
	return pieces
}

func (p piece) time(r *runs.Run) float64 {
	if p.isRate {
		return hardware.Value(runs.Ratio(new(1.0), p.value(r)))
	}
	return hardware.Value(p.value(r))
}

func (p piece) describe(r Range) Run {
	if p.isRate {
		r = Range{1 / r.Time, 1 / r.High, 1 / r.Low}
	}
	return Run{hardware.Value(p.run.Model), p.run.Workload.String(), p.figure, r.Time, r.Low, r.High}
}

func timesOf(of, side *compare.Side, pieces []piece) (times []float64) {
	for wanted, own := range table.Pairs(of.Points, side.Points) {
		if wanted != nil {
			times = append(times, hardware.Value(own).Latency)
		}
	}
	for _, p := range pieces {
		i := slices.IndexFunc(side.Runs, func(r *runs.Run) bool {
			sameGPUs := r.GPUs == nil || p.run.GPUs == nil || *r.GPUs == *p.run.GPUs
			return r == p.run || (side != of && sameGPUs && r.Matches(p.run) && hardware.Value(r.Model) == hardware.Value(p.run.Model))
		})
		if times = append(times, 0); i >= 0 {
			times[len(times)-1] = p.time(side.Runs[i])
		}
	}
	return times
}
