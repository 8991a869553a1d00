package runs

import (
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/hardware"
)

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
	return hardware.Value(Ratio(new(hardware.Value(r.PromptTokens)+hardware.Value(r.CompletionTokens)), r.WallClock))
}

// Derive works out FLOPs per token, and the share of the cards' dense bf16 rate. spec may be nil. cards is the most
// GPUs that a run can have used.
func (f *File) Derive(spec *events.Spec, cards int) {
	for _, r := range f.Runs {
		if r.GPUs == nil && cards == 1 {
			r.GPUs = new(1.0)
		}
		if r.FLOPsPerToken = scaled(r.ActiveParameters, 2); spec != nil && r.throughput() > 0 {
			r.Utilisation = Ratio(scaled(r.FLOPsPerToken, 100*r.throughput()), scaled(r.GPUs, spec.BF16*1e12))
		}
	}
}

// Margins over a card's ceilings. Part of a model's bytes, its embeddings, is never read whole.
const (
	computeMargin   = 1.1
	bandwidthMargin = 1.25
)

// Findings says what is wrong with each run. Sums that do not add up refuse it.
func (f *File) Findings(name string, spec *events.Spec, cards int) (findings []events.Finding) {
	for i, r := range f.Runs {
		add := func(severity events.Severity, rule, message string) {
			if len(findings) < 100 || (severity == events.Error && len(findings) < 200) {
				findings = append(findings, events.Finding{Severity: severity, Rule: rule, File: name, Row: int64(i + 1), Message: message})
			}
		}
		for _, contradiction := range r.contradictions {
			add(events.Error, "sums", contradiction)
		}
		if spec == nil {
			continue
		}
		gpus := cmp.Or(hardware.Value(r.GPUs), float64(cards))
		// A prompt's tokens may have come from a cache, so only llama-bench's count here.
		rate := hardware.Value(r.TokensPerSecond) + hardware.Value(r.PromptRate)
		// Each card with tensor cores runs 8-bit integers at twice its bf16 rate.
		needed, peak := 2*hardware.Value(r.ActiveParameters)*rate/1e12, gpus*max(2*spec.BF16, spec.FP8, spec.FP4)
		if peak > 0 && needed > computeMargin*peak {
			add(events.Warning, "above-peak-tflops", fmt.Sprintf("%.0f tokens/s takes %.0f TFLOPS, and the peak of %g × %s is %.0f", rate, needed, gpus, spec.ID, peak))
		}
		// No weight is stored in under 1.5 bits.
		weights := cmp.Or(hardware.Value(r.WeightBytes), hardware.Value(r.ActiveParameters)*1.5/8)
		read, limit := hardware.Value(r.TokensPerSecond)*weights/1e9, gpus*spec.Bandwidth
		if r.Dense && r.Rate != Aggregate && limit > 0 && read > bandwidthMargin*limit {
			add(events.Warning, "above-bandwidth", fmt.Sprintf("%.0f tokens/s of this dense model reads %.0f GB/s or more, and the bandwidth of %g × %s is %.0f",
				*r.TokensPerSecond, read, gpus, spec.ID, limit))
		}
	}
	return findings
}

// Prices turn a run's metrics into a cost. Zero means not given. A cost is never stored, since prices change.
type Prices struct {
	KWh           float64
	GPUHour       float64
	Input, Output float64 // for a million tokens
}

// Cost is what a run cost by each way of pricing.
type Cost struct {
	Energy  *float64 `json:"energy"`
	GPUTime *float64 `json:"gpu_time"`
	Tokens  *float64 `json:"tokens"`
}

// Of prices a run.
func (p Prices) Of(r *Run) (c Cost) {
	if p.KWh > 0 {
		c.Energy = scaled(r.Hardware.Energy.Value, p.KWh/3.6e6)
	}
	if p.GPUHour > 0 && r.GPUs != nil {
		c.GPUTime = scaled(r.WallClock, *r.GPUs*p.GPUHour/3600)
	}
	if p.Input+p.Output > 0 && r.PromptTokens != nil && r.CompletionTokens != nil {
		c.Tokens = new((*r.PromptTokens*p.Input + *r.CompletionTokens*p.Output) / 1e6)
	}
	return c
}

// Models lists the file's models, each once.
func (f *File) Models() string {
	var names []string
	for _, r := range f.Runs {
		names = append(names, hardware.Value(r.Model))
	}
	return strings.Trim(strings.Join(slices.Compact(slices.Sorted(slices.Values(names))), ", "), ", ")
}

// CardsOr returns the cards that the file names, or else those of the machine that ran it.
func (f *File) CardsOr(machine []events.Card) []events.Card {
	if f.Cards != nil || f.OnCPU {
		return f.Cards
	}
	return machine
}

// Summary gives what was asked; what was measured, with no labels and in no order, or nil for nothing; and the
// milliseconds that each run took for a token.
func (f *File) Summary() (work []string, measurements []byte, times []float64) {
	var lines []string
	for _, r := range f.Runs {
		work = append(work, fmt.Sprint(hardware.Value(r.Model), "\n", r.Workload.Name, "\n", hardware.Value(r.GPUs), " ", step(r.Workload.Input), " ", step(r.Workload.Output)))
		if rate := hardware.Value(cmp.Or(r.TokensPerSecond, r.PromptRate)); rate > 0 {
			times = append(times, 1000/rate)
			lines = append(lines, fmt.Sprint(float32(rate), float32(hardware.Value(r.WallClock)), float32(hardware.Value(r.TimeToFirstToken))))
		}
	}
	slices.Sort(work)
	if slices.Sort(lines); lines != nil {
		measurements = []byte(strings.Join(lines, "\n"))
	}
	return work, measurements, times
}

// step is the nearest power of two, so that lengths which vary with the tokenizer mostly agree.
func step(length float64) int { return bits.Len64(uint64(min(length, 1e12) * 1.5)) }
