package compare

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strconv"
	"strings"

	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/internal/formats/table"
)

// Prices turn measurements into costs. A cost is never stored, since prices change.
type Prices struct {
	runs.Prices
	// GPUHours has the prices of single models of GPU, which stand before GPUHour.
	GPUHours map[string]float64
}

// SetGPUHour reads PRICE, or GPU=PRICE.
func (p *Prices) SetGPUHour(text string) (err error) {
	gpu, number, named := strings.Cut(text, "=")
	if !named {
		p.GPUHour, err = ParseAmount(text)
		return err
	}
	if p.GPUHours == nil {
		p.GPUHours = map[string]float64{}
	}
	p.GPUHours[strings.ToLower(strings.TrimSpace(gpu))], err = ParseAmount(number)
	return err
}

// ParseAmount reads a number that is finite and not negative.
func ParseAmount(text string) (float64, error) {
	price, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !(price >= 0 && price < 1e12) {
		return 0, fmt.Errorf("%.40q is not a number such as 2.49", text)
	}
	return price, nil
}

// On gives the prices for one model of GPU.
func (p Prices) On(gpu string) runs.Prices {
	p.GPUHour = cmp.Or(p.GPUHours[strings.ToLower(gpu)], p.GPUHour)
	return p.Prices
}

func figuresOf(r *runs.Run, prices runs.Prices) Figures {
	tokens := r.CompletionTokens
	if r.PromptRate != nil {
		tokens = r.PromptTokens
	}
	millions, cost := runs.Ratio(tokens, new(1e6)), prices.Of(r)
	return Figures{
		cmp.Or(r.TokensPerSecond, r.PromptRate), r.TimeToFirstToken, runs.Ratio(r.Hardware.Energy.Value, tokens),
		runs.Ratio(cost.Energy, millions), runs.Ratio(cost.GPUTime, millions), runs.Ratio(cost.Tokens, millions), r.Score, r.JudgeScore, r.PassRate,
	}
}

// pass describes a row of a table as a run. Its power is one GPU's.
func (s *Side) pass(p *table.Point) *runs.Run {
	seconds, tokens := p.Latency/1000, p.Tokens()
	r := &runs.Run{WallClock: &seconds, GPUs: new(s.GPUs()), PromptTokens: new(0.0), CompletionTokens: &tokens, TokensPerSecond: new(tokens / seconds)}
	if p.Prefill {
		r.PromptTokens, r.CompletionTokens, r.PromptRate, r.TokensPerSecond = &tokens, new(0.0), r.TokensPerSecond, nil
	}
	if s.Power != nil && !s.Power.IsNull(int(p.Row)) {
		r.Hardware.Energy.Value = new(s.Power.Float(int(p.Row)) * seconds * *r.GPUs)
	}
	return r
}

// Phase returns the points of one phase.
func (s *Side) Phase(prefill bool) table.Points {
	split := sort.Search(len(s.Points), func(i int) bool { return s.Points[i].Prefill })
	if prefill {
		return s.Points[split:]
	}
	return s.Points[:split]
}

func compareTables(sides []*Side, prices Prices) (comparisons []Comparison) {
	share := func(work []table.Point, s *Side) (shared []table.Point) {
		for wanted, own := range table.Pairs(work, s.Points) {
			if wanted != nil && own != nil {
				shared = append(shared, *own)
			}
		}
		return shared
	}
	for _, prefill := range []bool{true, false} {
		groups(sides, func(s *Side) []table.Point { return s.Phase(prefill) }, share, func(members []*Side, work []table.Point) {
			c := Comparison{Work: fmt.Sprintf("%d shared %s coordinates", len(work), work[0].Phase()), Shared: len(work)}
			for _, s := range members {
				var all means
				own := prices.On(s.Text("system"))
				for _, point := range share(work, s) {
					all.add(figuresOf(s.pass(&point), own))
				}
				c.Rows = append(c.Rows, Row{Source: s.Label, Model: s.Text("model_path"), GPU: s.Text("system"), Figures: all.figures(), side: s})
			}
			comparisons = append(comparisons, c)
		})
	}
	return comparisons
}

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
