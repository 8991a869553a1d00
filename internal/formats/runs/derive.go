package runs

import (
	"example.com/fpm/events"
	"example.com/fpm/internal/formats/hardware"
)

// flopsPerParameter is a multiplication and an addition, for each token.
const flopsPerParameter = 2

// Model returns the one model of GPU that all the cards are, or nil.
func Model(registry hardware.Registry, cards []events.Card) (spec *events.Spec) {
	for i, card := range cards {
		own := registry.Of(card)
		if own == nil || (i > 0 && own.ID != spec.ID) {
			return nil
		}
		spec = own
	}
	return spec
}

// throughput is the tokens that went through the model each second, prompt and output together.
func (r *Run) throughput() float64 {
	if r.Rate == DecodeOnly {
		return hardware.Value(r.TokensPerSecond) + hardware.Value(r.PromptRate)
	}
	tokens := hardware.Value(r.PromptTokens) + hardware.Value(r.CompletionTokens)
	return hardware.Value(Ratio(&tokens, r.WallClock))
}

// Derive works out FLOPs per token, and the share of the cards' dense bf16 rate. spec may be nil. cards is the most
// GPUs that a run can have used.
func (f *File) Derive(spec *events.Spec, cards int) {
	for _, r := range f.Runs {
		if r.GPUs == nil && cards == 1 {
			r.GPUs = new(1.0)
		}
		r.FLOPsPerToken = scaled(r.ActiveParameters, flopsPerParameter)
		if spec != nil && r.throughput() > 0 {
			r.Utilisation = Ratio(scaled(r.FLOPsPerToken, 100*r.throughput()), scaled(r.GPUs, spec.BF16*trillion))
		}
	}
}
