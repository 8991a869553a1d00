package runs

import (
	"cmp"
	"fmt"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/hardware"
)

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
