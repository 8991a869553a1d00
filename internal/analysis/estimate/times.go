package estimate

import (
	"slices"

	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/internal/formats/table"
)

// work is what is to be estimated: a side's coordinates, then the figures of its runs. A side has only one of the two.
// Every list of times is in this order.
type work struct {
	of     *compare.Side
	pieces []piece
}

func workOf(of *compare.Side) work {
	w := work{of: of}
	for _, r := range of.Runs {
		for _, f := range figures {
			if hardware.Value(f.value(r)) > 0 {
				w.pieces = append(w.pieces, piece{run: r, figure: f})
			}
		}
	}
	return w
}

func (w work) prefill() []bool {
	prefill := make([]bool, 0, len(w.of.Points)+len(w.pieces))
	for _, p := range w.of.Points {
		prefill = append(prefill, p.Prefill)
	}
	for _, p := range w.pieces {
		prefill = append(prefill, p.prefill)
	}
	return prefill
}

// describe leaves out the work for which nothing could be predicted.
func (w work) describe(ranges []Range) (rows []Row, described []Run) {
	for i, p := range w.of.Points {
		if r := ranges[i]; r.Time != 0 {
			rows = append(rows, Row{Place: p.Place(), Latency: r.Time, Low: r.Low, High: r.High})
		}
	}
	for i, p := range w.pieces {
		if r := ranges[len(w.of.Points)+i]; r.Time != 0 {
			described = append(described, p.describe(r))
		}
	}
	return rows, described
}

// gather makes one source of each model of GPU, and says which sides went into it.
func (w work) gather(sides []*compare.Side, registry hardware.Registry) (sources []Source, used []Used) {
	var measurements [][][]float64 // by source, then by side
	for _, side := range sides {
		spec := registry.Named(side.Text("system"))
		times := w.timesIn(side)
		hasTime := slices.ContainsFunc(times, func(t float64) bool { return t > 0 })
		if !isUsable(spec) || (side != w.of && !hasTime) {
			continue
		}
		i := slices.IndexFunc(sources, func(s Source) bool { return s.Spec.ID == spec.ID })
		if i < 0 {
			i = len(sources)
			sources = append(sources, Source{Spec: *spec})
			used = append(used, Used{GPU: spec.ID})
			measurements = append(measurements, nil)
		}
		measurements[i] = append(measurements[i], times)
		used[i].Submissions = append(used[i].Submissions, side.Label)
	}
	for i := range sources {
		sources[i].Times = medians(measurements[i])
	}
	return sources, used
}

// medians gives each piece of work the median of the times that are known, or else 0.
func medians(measurements [][]float64) []float64 {
	result := make([]float64, len(measurements[0]))
	var known []float64
	for row := range result {
		known = known[:0]
		for _, times := range measurements {
			if times[row] > 0 {
				known = append(known, times[row])
			}
		}
		if len(known) > 0 {
			result[row] = compare.Quantile(known, 0.5)
		}
	}
	return result
}

// figure is a number of a run that can be estimated.
type figure struct {
	name    string
	value   func(*runs.Run) *float64
	prefill bool
	isRate  bool // its inverse is a time
}

var figures = []figure{
	{name: "time_to_first_token_ms", value: func(r *runs.Run) *float64 { return r.TimeToFirstToken }, prefill: true},
	{name: "prompt_tokens_per_second", value: func(r *runs.Run) *float64 { return r.PromptRate }, prefill: true, isRate: true},
	{name: "tokens_per_second", value: func(r *runs.Run) *float64 { return r.TokensPerSecond }, isRate: true},
}

// piece is one figure of one run.
type piece struct {
	figure
	run *runs.Run
}

// isRepeatedBy reports whether a run did the same work with the same model, on as many GPUs.
func (p piece) isRepeatedBy(r *runs.Run) bool {
	sameGPUs := r.GPUs == nil || p.run.GPUs == nil || *r.GPUs == *p.run.GPUs
	return sameGPUs && r.Matches(p.run) && hardware.Value(r.Model) == hardware.Value(p.run.Model)
}

func (p piece) time(r *runs.Run) float64 {
	if p.isRate {
		return hardware.Value(runs.Ratio(new(1.0), p.value(r)))
	}
	return hardware.Value(p.value(r))
}

func (p piece) describe(r Range) Run {
	run := Run{Model: hardware.Value(p.run.Model), Workload: p.run.Workload.String(), Figure: p.name}
	if p.isRate {
		run.Value, run.Low, run.High = 1/r.Time, 1/r.High, 1/r.Low
	} else {
		run.Value, run.Low, run.High = r.Time, r.Low, r.High
	}
	return run
}

// timesIn returns a side's time for each piece of the work, or 0 where it has none.
func (w work) timesIn(side *compare.Side) (times []float64) {
	for wanted, own := range table.Pairs(w.of.Points, side.Points) {
		if wanted != nil {
			times = append(times, hardware.Value(own).Latency)
		}
	}
	for _, p := range w.pieces {
		times = append(times, w.timeIn(side, p))
	}
	return times
}

func (w work) timeIn(side *compare.Side, p piece) float64 {
	if side == w.of {
		return p.time(p.run)
	}
	if i := slices.IndexFunc(side.Runs, p.isRepeatedBy); i >= 0 {
		return p.time(side.Runs[i])
	}
	return 0
}
