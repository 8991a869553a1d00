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
	Name, Heading string
	field         func(*Figures) **float64
	best          string
	isCost        bool // less is better
	isShare       bool // it may be 0, and is averaged arithmetically
}

// Value is a row's figure.
func (m Measure) Value(row Row) *float64 { return *m.field(&row.Figures) }

// Measures lists the figures in the order of a table.
var Measures = measures[:]

const speedMeasure = "tokens_per_second"

var measures = [...]Measure{
	{
		Name: speedMeasure, Heading: "tokens/s", best: "fastest",
		field: func(f *Figures) **float64 { return &f.TokensPerSecond },
	},
	{
		Name: "time_to_first_token_ms", Heading: "first token, ms", best: "quickest to the first token", isCost: true,
		field: func(f *Figures) **float64 { return &f.TimeToFirstToken },
	},
	{
		Name: "joules_per_token", Heading: "J/token", best: "most efficient", isCost: true,
		field: func(f *Figures) **float64 { return &f.JoulesPerToken },
	},
	{
		Name: "energy_cost_per_million_tokens", Heading: "energy cost/M", best: "cheapest in energy", isCost: true,
		field: func(f *Figures) **float64 { return &f.EnergyCost },
	},
	{
		Name: "gpu_cost_per_million_tokens", Heading: "GPU cost/M", best: "cheapest in GPU hours", isCost: true,
		field: func(f *Figures) **float64 { return &f.GPUCost },
	},
	{
		Name: "token_cost_per_million_tokens", Heading: "token cost/M", best: "cheapest at token prices", isCost: true,
		field: func(f *Figures) **float64 { return &f.TokenCost },
	},
	{
		Name: "score", Heading: "score", best: "most accurate", isShare: true,
		field: func(f *Figures) **float64 { return &f.Score },
	},
	{
		Name: "judge_score", Heading: "judge", best: "judged best", isShare: true,
		field: func(f *Figures) **float64 { return &f.JudgeScore },
	},
	{
		Name: "pass_rate", Heading: "pass rate", best: "most reliable", isShare: true,
		field: func(f *Figures) **float64 { return &f.PassRate },
	},
}

// means averages figures. One that any piece of work lacks stays unknown, so that no side skips its hard cases.
type means struct {
	sums    [len(measures)]float64
	lacking [len(measures)]bool
	count   float64
}

func (a *means) add(f Figures) {
	a.count++
	for i := range measures {
		m := &measures[i]
		switch value := *m.field(&f); {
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
		if a.lacking[i] {
			continue
		}
		mean := a.sums[i] / a.count
		if !m.isShare {
			mean = math.Exp(mean)
		}
		*m.field(&f) = &mean
	}
	return f
}

func figuresOf(r *runs.Run, prices runs.Prices) Figures {
	tokens := r.CompletionTokens
	if r.PromptRate != nil {
		tokens = r.PromptTokens
	}
	millions := runs.Ratio(tokens, new(1e6))
	cost := prices.Of(r)
	return Figures{
		TokensPerSecond:  cmp.Or(r.TokensPerSecond, r.PromptRate),
		TimeToFirstToken: r.TimeToFirstToken,
		JoulesPerToken:   runs.Ratio(r.Hardware.Energy.Value, tokens),
		EnergyCost:       runs.Ratio(cost.Energy, millions),
		GPUCost:          runs.Ratio(cost.GPUTime, millions),
		TokenCost:        runs.Ratio(cost.Tokens, millions),
		Score:            r.Score,
		JudgeScore:       r.JudgeScore,
		PassRate:         r.PassRate,
	}
}
