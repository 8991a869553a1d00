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

// maxFindings keeps an event small. Errors have as much room again, so that warnings cannot crowd them out.
const maxFindings = 100

// Findings says what is wrong with each run. Sums that do not add up refuse it.
func (f *File) Findings(name string, spec *events.Spec, cards int) (findings []events.Finding) {
	for i, r := range f.Runs {
		add := func(severity events.Severity, rule, message string) {
			if len(findings) < maxFindings || (severity == events.Error && len(findings) < 2*maxFindings) {
				finding := events.Finding{Severity: severity, Rule: rule, File: name, Row: int64(i + 1), Message: message}
				findings = append(findings, finding)
			}
		}
		for _, contradiction := range r.contradictions {
			add(events.Error, "sums", contradiction)
		}
		if spec == nil {
			continue
		}
		gpus := cmp.Or(hardware.Value(r.GPUs), float64(cards))
		if message := r.abovePeak(spec, gpus); message != "" {
			add(events.Warning, "above-peak-tflops", message)
		}
		if message := r.aboveBandwidth(spec, gpus); message != "" {
			add(events.Warning, "above-bandwidth", message)
		}
	}
	return findings
}

// abovePeak says how the run takes more arithmetic than the cards can do, if it does.
func (r *Run) abovePeak(spec *events.Spec, gpus float64) string {
	// A prompt's tokens may have come from a cache, so only llama-bench's count here.
	rate := hardware.Value(r.TokensPerSecond) + hardware.Value(r.PromptRate)
	needed := flopsPerParameter * hardware.Value(r.ActiveParameters) * rate / trillion
	// Each card with tensor cores runs 8-bit integers at twice its bf16 rate.
	peak := gpus * max(2*spec.BF16, spec.FP8, spec.FP4)
	if peak > 0 && needed > computeMargin*peak {
		return fmt.Sprintf("%.0f tokens/s takes %.0f TFLOPS, and the peak of %g × %s is %.0f",
			rate, needed, gpus, spec.ID, peak)
	}
	return ""
}

// aboveBandwidth says how one request to a dense model reads its weights faster than the cards can, if it does.
func (r *Run) aboveBandwidth(spec *events.Spec, gpus float64) string {
	if !r.Dense || r.Rate == Aggregate {
		return ""
	}
	const fewestBitsPerWeight, bitsPerByte = 1.5, 8
	weights := cmp.Or(hardware.Value(r.WeightBytes), hardware.Value(r.ActiveParameters)*fewestBitsPerWeight/bitsPerByte)
	rate := hardware.Value(r.TokensPerSecond)
	read := rate * weights / billion
	limit := gpus * spec.Bandwidth
	if limit > 0 && read > bandwidthMargin*limit {
		return fmt.Sprintf("%.0f tokens/s of this dense model reads %.0f GB/s or more, and the bandwidth of %g × %s is %.0f",
			rate, read, gpus, spec.ID, limit)
	}
	return ""
}
