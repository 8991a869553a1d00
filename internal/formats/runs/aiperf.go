package runs

import (
	"cmp"
	"maps"
	"slices"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
)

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
