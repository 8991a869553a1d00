package compare

import (
	"fmt"

	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/internal/formats/table"
)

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
