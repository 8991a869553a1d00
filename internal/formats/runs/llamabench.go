package runs

import (
	"fmt"
	"math"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
)

func (f *File) readLlamaBench(o document.Object) {
	r := &Run{Tool: "llama-bench", Status: Complete, Model: word(o, "model_type"), Rate: DecodeOnly}
	prompt, generated := hardware.Value(r.number(o, "n_prompt")), hardware.Value(r.number(o, "n_gen"))
	r.PromptTokens, r.CompletionTokens, r.WallClock = &prompt, &generated, scaled(r.number(o, "avg_ns"), 1e-9)
	r.ActiveParameters, r.WeightBytes = r.number(o, "model_n_params"), r.number(o, "model_size")
	r.Workload.Name = fmt.Sprintf("prompt %g, generate %g, depth %g", prompt, generated, hardware.Value(r.number(o, "n_depth")))
	r.Engine = new(strings.TrimSpace(fmt.Sprint("llama.cpp ", document.As[string](o, "build_commit"), " ", document.As[string](o, "backends"))))
	rate := r.number(o, "avg_ts")
	if prompt == 0 {
		r.TokensPerSecond = rate
	} else if generated == 0 {
		r.PromptRate = rate
	}
	// avg_ts is a mean of rates, which can be far from the tokens over the mean time.
	var mean float64
	samples := document.As[[]any](o, "samples_ns")
	for _, sample := range samples {
		mean += (prompt + generated) * 1e9 / hardware.Value(r.number(sample)) / float64(len(samples))
	}
	if rate != nil && len(samples) > 0 && !(math.Abs(*rate/mean-1) <= 0.001) {
		r.contradict("avg_ts is %.6g, and samples_ns gives %.6g", *rate, mean)
	}
	// n_gpu_layers is 99 even where there is no GPU.
	if names := document.As[string](o, "gpu_info"); names != "" && o["n_gpu_layers"] != int64(0) {
		cards := strings.SplitN(names, ", ", events.MaxCards+1)
		if len(cards) > events.MaxCards {
			r.contradict("gpu_info names over %d cards, which is the limit", events.MaxCards)
		}
		r.GPUs = new(float64(len(cards)))
		if f.Cards == nil {
			for _, name := range cards {
				f.Cards = append(f.Cards, events.Card{Name: new(name)})
			}
		}
	} else {
		f.OnCPU = true
	}
	f.Runs = append(f.Runs, r)
}
