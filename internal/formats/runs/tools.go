package runs

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
)

func word(value any, keys ...string) *string {
	return hardware.Known(document.As[string](value, keys...))
}

func first(value any, keys ...string) any {
	if list := document.As[[]any](value, keys...); len(list) > 0 {
		return list[0]
	}
	return nil
}

// setLoad names the work of a serving benchmark, in the same way for each tool, and says how much of it was done.
func (r *Run) setLoad(completed, concurrency *float64, rate any) {
	done, failed := hardware.Value(completed), hardware.Value(r.FailedRequests)
	r.Rate, r.Workload.Name = Aggregate, fmt.Sprintf("%g requests", done+failed)
	if concurrency != nil {
		r.Workload.Name += fmt.Sprintf(", %g at a time", *concurrency)
	}
	if _, unlimited := rate.(string); rate != nil && !unlimited {
		r.Workload.Name += fmt.Sprintf(", %v a second", rate)
	}
	r.Workload.Input, r.Workload.Output = hardware.Value(Ratio(r.PromptTokens, completed)), hardware.Value(Ratio(r.CompletionTokens, completed))
	switch {
	case completed == nil:
		r.Workload.Name = ""
	case done == 0: // the tools then write zeros
		r.Status, r.TimeToFirstToken, r.TokensPerSecond = Failed, nil, nil
	case failed > 0:
		r.Status = Incomplete
	}
	if completed != nil {
		r.PassRate = Ratio(completed, new(done+failed))
	}
}

// readServing reads vLLM's and SGLang's files. Their backend field is the client's protocol, not the engine.
func (f *File) readServing(o document.Object) {
	r := &Run{Tool: "vllm", Status: Complete, Model: word(o, "model_id"), Engine: word(o, "framework")}
	if _, fromSGLang := o["total_output_tokens_retokenized"]; fromSGLang || o["server_info"] != nil {
		server := o["server_info"]
		if decode := first(server, "decode"); decode != nil {
			server = decode
		} else {
			r.GPUs = scaled(r.number(server, "tp_size"), cmp.Or(hardware.Value(r.number(server, "pp_size")), 1))
			if document.Lookup(server, "enable_dp_attention") != true {
				r.GPUs = scaled(r.GPUs, cmp.Or(hardware.Value(r.number(server, "dp_size")), 1))
			}
		}
		r.Tool, r.Model = "sglang", cmp.Or(word(server, "model_path"), r.Model)
		if version := word(server, "version"); version != nil {
			r.Engine = new("sglang " + *version)
		}
	}
	completed := r.number(o, "completed")
	r.WallClock, r.TimeToFirstToken, r.TokensPerSecond = r.number(o, "duration"), r.number(o, "mean_ttft_ms"), r.number(o, "output_throughput")
	r.PromptTokens, r.CompletionTokens, r.FailedRequests = r.number(o, "total_input_tokens"), r.number(o, "total_output_tokens"), r.number(o, "failed")
	if asked := r.number(o, "num_prompts"); asked != nil && completed != nil && r.FailedRequests == nil {
		r.FailedRequests = new(max(0, *asked-*completed))
	}
	r.addsUp("output_throughput", r.TokensPerSecond, r.CompletionTokens, r.WallClock, 0)
	r.setLoad(completed, r.number(o, "max_concurrency"), o["request_rate"])
	f.Runs = append(f.Runs, r)
}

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

func (f *File) readAIPerf(o document.Object) {
	r, metrics, config := &Run{Tool: "aiperf", Status: Complete}, o, o["input_config"]
	if nested := document.As[document.Object](o, "records"); nested != nil {
		metrics = nested
	}
	mean := func(names ...string) (value *float64) {
		for _, name := range names {
			value = cmp.Or(value, r.number(metrics, name, "avg"))
		}
		return value
	}
	r.Model = cmp.Or(word(first(config, "endpoint", "model_names")), word(first(config, "models", "items"), "name"), word(first(config, "model_names")))
	r.WallClock, r.TimeToFirstToken = mean("benchmark_duration"), mean("time_to_first_token", "ttft", "Time to First Token")
	// total_osl and the throughput count reasoning tokens, and total_output_tokens does not.
	r.TokensPerSecond, r.PromptTokens, r.CompletionTokens, r.FailedRequests = mean("output_token_throughput"), mean("total_isl"), mean("total_osl"), mean("error_request_count")
	r.addsUp("output_token_throughput", r.TokensPerSecond, r.CompletionTokens, r.WallClock, 0)
	load := document.Lookup(config, "loadgen")
	for _, phase := range document.As[[]any](config, "phases") {
		if !document.As[bool](phase, "exclude_from_results") {
			load = phase
		}
	}
	completed := mean("request_count")
	if completed == nil && r.FailedRequests != nil {
		completed = new(0.0)
	}
	if r.setLoad(completed, r.number(load, "concurrency"), document.Lookup(load, "request_rate")); o["was_cancelled"] == true && r.Status == Complete {
		r.Status = Incomplete
	}
	f.readAIPerfTelemetry(r, document.As[document.Object](o, "telemetry_data", "endpoints"))
	f.Runs = append(f.Runs, r)
}

// readAIPerfTelemetry counts once a GPU that two endpoints report. Its energy_consumption is a lifetime counter.
func (f *File) readAIPerfTelemetry(r *Run, endpoints document.Object) {
	gpus := map[string]any{}
	for _, endpoint := range slices.Backward(slices.Sorted(maps.Keys(endpoints))) {
		for index, gpu := range document.As[document.Object](endpoints[endpoint], "gpus") {
			gpus[index+document.As[string](gpu, "gpu_uuid")] = gpu
		}
	}
	if len(gpus) == 0 {
		return
	}
	keys := slices.Sorted(maps.Keys(gpus))
	total := func(name, statistic string, factor float64) Metric {
		sum := 0.0
		for _, key := range keys {
			value := r.number(gpus[key], "metrics", name, statistic)
			if value == nil {
				return Metric{}
			}
			sum += *value
		}
		return Metric{scaled(&sum, factor), "AIPerf telemetry: " + name}
	}
	each, h := 1/float64(len(gpus)), &r.Hardware
	h.PeakVRAM, h.Utilisation = total("gpu_memory_used", "max", 1e9/(1<<20)), total("gpu_utilization", "avg", each)
	h.SMClock, h.MemClock = total("sm_clock_frequency", "avg", each), total("memory_clock_frequency", "avg", each)
	if r.GPUs = new(float64(len(gpus))); r.WallClock != nil {
		h.Energy, h.GPUTime = total("gpu_power_usage", "avg", *r.WallClock), total("gpu_utilization", "avg", *r.WallClock/100)
	}
	f.Cards = nil
	for _, key := range keys {
		f.Cards = append(f.Cards, events.Card{Name: word(gpus[key], "gpu_name")})
	}
}
