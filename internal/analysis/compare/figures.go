package compare

import (
	"cmp"
	"math"

	"example.com/fpm/internal/formats/runs"
)

// Figures are the things that are compared. Nil is unknown.
type Figures struct {
	TokensPerSecond  *float64 `json:"tokens_per_second"`
	TimeToFirstToken *float64 `json:"time_to_first_token_ms"`
	JoulesPerToken   *float64 `json:"joules_per_token"`
	EnergyCost       *float64 `json:"energy_cost_per_million_tokens"`
	GPUCost          *float64 `json:"gpu_cost_per_million_tokens"`
	TokenCost        *float64 `json:"token_cost_per_million_tokens"`
	Score            *float64 `json:"score"`
	JudgeScore       *float64 `json:"judge_score"`
	PassRate         *float64 `json:"pass_rate"`
}

// Measure is one of the figures, with the words for being best at it.
type Measure struct {
	Name, Heading   string
	of              func(*Figures) **float64
	best            string
	isCost, isShare bool
}

// Value is a row's figure.
func (m Measure) Value(row Row) *float64 { return *m.of(&row.Figures) }

// Measures lists the figures in the order of a table.
var Measures = []Measure{
	{"tokens_per_second", "tokens/s", func(f *Figures) **float64 { return &f.TokensPerSecond }, "fastest", false, false},
	{"time_to_first_token_ms", "first token, ms", func(f *Figures) **float64 { return &f.TimeToFirstToken }, "quickest to the first token", true, false},
	{"joules_per_token", "J/token", func(f *Figures) **float64 { return &f.JoulesPerToken }, "most efficient", true, false},
	{"energy_cost_per_million_tokens", "energy cost/M", func(f *Figures) **float64 { return &f.EnergyCost }, "cheapest in energy", true, false},
	{"gpu_cost_per_million_tokens", "GPU cost/M", func(f *Figures) **float64 { return &f.GPUCost }, "cheapest in GPU hours", true, false},
	{"token_cost_per_million_tokens", "token cost/M", func(f *Figures) **float64 { return &f.TokenCost }, "cheapest at token prices", true, false},
	{"score", "score", func(f *Figures) **float64 { return &f.Score }, "most accurate", false, true},
	{"judge_score", "judge", func(f *Figures) **float64 { return &f.JudgeScore }, "judged best", false, true},
	{"pass_rate", "pass rate", func(f *Figures) **float64 { return &f.PassRate }, "most reliable", false, true},
}

// means averages figures. One that any piece of work lacks stays unknown, so that no side skips its hard cases.
type means struct {
	sums    [9]float64
	lacking [9]bool
	count   float64
}

func (a *means) add(f Figures) {
	a.count++
	for i, m := range Measures {
		switch value := *m.of(&f); {
		case value == nil || (*value <= 0 && !m.isShare):
			a.lacking[i] = true
		case m.isShare:
			a.sums[i] += *value
		default:
			a.sums[i] += math.Log(*value)
		}
	}
}

func (a *means) figures() (f Figures) {
	for i, m := range Measures {
		if mean := a.sums[i] / a.count; !a.lacking[i] && m.isShare {
			*m.of(&f) = &mean
		} else if !a.lacking[i] {
			*m.of(&f) = new(math.Exp(mean))
		}
	}
	return f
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
