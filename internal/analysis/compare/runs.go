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

func (e *entrant) matching(work *runs.Run) []*runs.Run {
	return slices.DeleteFunc(slices.Clone(e.named[work.Workload.Name]), func(r *runs.Run) bool { return !r.Matches(work) })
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

// entrants sorts the runs by their kind of rate, which are never compared with each other.
func entrants(sides []*Side) map[string][]*entrant {
	kinds := map[string][]*entrant{}
	for _, s := range sides {
		own := map[[2]string]*entrant{}
		for _, r := range s.Runs {
			key := [2]string{kindOfRate(r), hardware.Value(r.Model)}
			if own[key] == nil {
				own[key] = &entrant{side: s, model: key[1], named: map[string][]*runs.Run{}}
				kinds[key[0]] = append(kinds[key[0]], own[key])
			}
			e := own[key]
			e.runs, e.named[r.Workload.Name] = append(e.runs, r), append(e.named[r.Workload.Name], r)
		}
	}
	return kinds
}

func compareRuns(sides []*Side, prices Prices) (comparisons []Comparison) {
	share := func(work []*runs.Run, e *entrant) []*runs.Run {
		return slices.DeleteFunc(slices.Clone(work), func(r *runs.Run) bool { return !slices.ContainsFunc(e.named[r.Workload.Name], r.Matches) })
	}
	kinds := entrants(sides)
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		groups(kinds[kind], (*entrant).workloads, share, func(members []*entrant, work []*runs.Run) {
			c := Comparison{Work: fmt.Sprintf("%d shared workloads (%s rate)", len(work), kind), Shared: len(work)}
			if len(work) == 1 {
				c.Work = fmt.Sprintf("%s (%s rate)", work[0].Workload, kind)
			}
			for _, e := range members {
				var all means
				for _, piece := range work {
					var repeats means
					for _, r := range e.matching(piece) {
						repeats.add(figuresOf(r, prices.On(e.side.Text("system"))))
					}
					all.add(repeats.figures())
				}
				c.Rows = append(c.Rows, Row{Source: e.side.Label, Model: e.model, GPU: e.side.Text("system"), Figures: all.figures(), side: e.side})
			}
			comparisons = append(comparisons, c)
		})
	}
	return comparisons
}
