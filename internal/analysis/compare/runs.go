package compare

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/formats/runs"
)

// entrant is one model's runs in one file, by the names of their workloads.
type entrant struct {
	side  *Side
	model string
	runs  []*runs.Run
	named map[string][]*runs.Run
}

// matching returns the entrant's repeats of a piece of work.
func (e *entrant) matching(work *runs.Run) []*runs.Run {
	named := slices.Clone(e.named[work.Workload.Name])
	return slices.DeleteFunc(named, func(r *runs.Run) bool { return !r.Matches(work) })
}

// workloads has one run for each piece of work.
func (e *entrant) workloads() []*runs.Run {
	return slices.DeleteFunc(slices.Clone(e.runs), func(r *runs.Run) bool {
		named := e.named[r.Workload.Name]
		first := slices.IndexFunc(named, r.Matches)
		return first < 0 || named[first] != r
	})
}

func kindOfRate(r *runs.Run) string {
	if r.PromptRate != nil {
		return "prompt"
	}
	return strings.ReplaceAll(string(r.Rate), "_", " ")
}

// entrants sorts the runs by their kind of rate. Different kinds are never compared with each other.
func entrants(sides []*Side) map[string][]*entrant {
	type key struct{ kind, model string }
	byKind := map[string][]*entrant{}
	for _, s := range sides {
		own := map[key]*entrant{}
		for _, r := range s.Runs {
			k := key{kind: kindOfRate(r), model: hardware.Value(r.Model)}
			e := own[k]
			if e == nil {
				e = &entrant{side: s, model: k.model, named: map[string][]*runs.Run{}}
				own[k] = e
				byKind[k.kind] = append(byKind[k.kind], e)
			}
			e.runs = append(e.runs, r)
			e.named[r.Workload.Name] = append(e.named[r.Workload.Name], r)
		}
	}
	return byKind
}

func compareRuns(sides []*Side, prices Prices) (comparisons []Comparison) {
	byKind := entrants(sides)
	for _, kind := range slices.Sorted(maps.Keys(byKind)) {
		groups(byKind[kind], (*entrant).workloads, sharedWorkloads, func(members []*entrant, work []*runs.Run) {
			comparisons = append(comparisons, compareOnWorkloads(members, work, kind, prices))
		})
	}
	return comparisons
}

// sharedWorkloads returns the work that the entrant did too.
func sharedWorkloads(work []*runs.Run, e *entrant) []*runs.Run {
	return slices.DeleteFunc(slices.Clone(work), func(r *runs.Run) bool {
		return !slices.ContainsFunc(e.named[r.Workload.Name], r.Matches)
	})
}

// compareOnWorkloads averages the repeats of each workload first, so that every workload counts once.
func compareOnWorkloads(members []*entrant, work []*runs.Run, kind string, prices Prices) Comparison {
	c := Comparison{Work: fmt.Sprintf("%d shared workloads (%s rate)", len(work), kind), Shared: len(work)}
	if len(work) == 1 {
		c.Work = fmt.Sprintf("%s (%s rate)", work[0].Workload, kind)
	}
	for _, e := range members {
		var all means
		own := prices.On(e.side.Text("system"))
		for _, piece := range work {
			var repeats means
			for _, r := range e.matching(piece) {
				repeats.add(figuresOf(r, own))
			}
			all.add(repeats.figures())
		}
		c.Rows = append(c.Rows, e.side.row(e.model, all.figures()))
	}
	return c
}
