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
	prompt := hardware.Value(r.number(o, "n_prompt"))
	generated := hardware.Value(r.number(o, "n_gen"))
	r.PromptTokens = &prompt
	r.CompletionTokens = &generated
	r.WallClock = scaled(r.number(o, "avg_ns"), 1/billion)
	r.ActiveParameters = r.number(o, "model_n_params")
	r.WeightBytes = r.number(o, "model_size")
	depth := hardware.Value(r.number(o, "n_depth"))
	r.Workload.Name = fmt.Sprintf("prompt %g, generate %g, depth %g", prompt, generated, depth)
	engine := "llama.cpp " + document.As[string](o, "build_commit") + " " + document.As[string](o, "backends")
	r.Engine = new(strings.TrimSpace(engine))

	rate := r.number(o, "avg_ts")
	if prompt == 0 {
		r.TokensPerSecond = rate
	} else if generated == 0 {
		r.PromptRate = rate
	}
	r.checkSamples(rate, prompt+generated, document.As[[]any](o, "samples_ns"))
	f.readLlamaBenchCards(r, o)
	f.Runs = append(f.Runs, r)
}

// checkSamples holds avg_ts to the mean of the samples' rates, which can be far from the tokens over the mean time.
func (r *Run) checkSamples(rate *float64, tokens float64, nanoseconds []any) {
	var mean float64
	for _, sample := range nanoseconds {
		mean += tokens * billion / hardware.Value(r.number(sample)) / float64(len(nanoseconds))
	}
	if rate == nil || len(nanoseconds) == 0 {
		return
	}
	deviation := math.Abs(*rate/mean - 1)
	if math.IsNaN(deviation) || deviation > sumTolerance {
		r.contradict("avg_ts is %.6g, and samples_ns gives %.6g", *rate, mean)
	}
}

func (f *File) readLlamaBenchCards(r *Run, o document.Object) {
	// n_gpu_layers alone will not do: it is 99 even where there is no GPU.
	names := document.As[string](o, "gpu_info")
	if names == "" || o["n_gpu_layers"] == int64(0) {
		f.OnCPU = true
		return
	}
	cards := strings.SplitN(names, ", ", events.MaxCards+1)
	if len(cards) > events.MaxCards {
		r.contradict("gpu_info names over %d cards, which is the limit", events.MaxCards)
	}
	r.GPUs = new(float64(len(cards)))
	if f.Cards != nil {
		return
	}
	for _, name := range cards {
		f.Cards = append(f.Cards, events.Card{Name: new(name)})
	}
}
