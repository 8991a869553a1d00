package compare

import (
	"fmt"

	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/internal/formats/table"
)

// pass describes a row of a table as a run. Its power is one GPU's.
func (s *Side) pass(p *table.Point) *runs.Run {
	seconds, tokens := p.Latency/msPerSecond, p.Tokens()
	rate, none := new(tokens/seconds), new(0.0)
	r := &runs.Run{WallClock: &seconds, GPUs: new(s.GPUs())}
	if p.Prefill {
		r.PromptTokens, r.CompletionTokens, r.PromptRate = &tokens, none, rate
	} else {
		r.PromptTokens, r.CompletionTokens, r.TokensPerSecond = none, &tokens, rate
	}
	if s.Power != nil && !s.Power.IsNull(int(p.Row)) {
		r.Hardware.Energy.Value = new(s.Power.Float(int(p.Row)) * seconds * *r.GPUs)
	}
	return r
}

const msPerSecond = 1000

func compareTables(sides []*Side, prices Prices) (comparisons []Comparison) {
	for _, prefill := range []bool{true, false} {
		own := func(s *Side) []table.Point { return s.Phase(prefill) }
		groups(sides, own, sharedPoints, func(members []*Side, work []table.Point) {
			comparisons = append(comparisons, compareOnPoints(members, work, prices))
		})
	}
	return comparisons
}

// sharedPoints returns the side's own points at the coordinates of the work.
func sharedPoints(work []table.Point, s *Side) (shared []table.Point) {
	for wanted, own := range table.Pairs(work, s.Points) {
		if wanted != nil && own != nil {
			shared = append(shared, *own)
		}
	}
	return shared
}

func compareOnPoints(members []*Side, work []table.Point, prices Prices) Comparison {
	c := Comparison{Work: fmt.Sprintf("%d shared %s coordinates", len(work), work[0].Phase()), Shared: len(work)}
	for _, s := range members {
		var all means
		own := prices.On(s.Text("system"))
		for _, point := range sharedPoints(work, s) {
			all.add(figuresOf(s.pass(&point), own))
		}
		c.Rows = append(c.Rows, s.row(s.Text("model_path"), all.figures()))
	}
	return c
}
