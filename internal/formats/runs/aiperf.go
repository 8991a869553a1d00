package runs

import (
	"cmp"
	"maps"
	"slices"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
)

func (f *File) readAIPerf(o document.Object) {
	config := o["input_config"]
	r := &Run{Tool: "aiperf", Status: Complete, Model: aiperfModel(config)}
	metrics := o
	if nested := document.As[document.Object](o, "records"); nested != nil {
		metrics = nested
	}
	// mean takes the names that versions of the tool have given one metric.
	mean := func(names ...string) (value *float64) {
		for _, name := range names {
			value = cmp.Or(value, r.number(metrics, name, "avg"))
		}
		return value
	}
	r.WallClock = mean("benchmark_duration")
	r.TimeToFirstToken = mean("time_to_first_token", "ttft", "Time to First Token")
	r.TokensPerSecond = mean("output_token_throughput")
	r.PromptTokens = mean("total_isl")
	// total_osl and the throughput count reasoning tokens, and total_output_tokens does not.
	r.CompletionTokens = mean("total_osl")
	r.FailedRequests = mean("error_request_count")
	r.addsUp("output_token_throughput", r.TokensPerSecond, r.CompletionTokens, r.WallClock, 0)

	completed := mean("request_count")
	if completed == nil && r.FailedRequests != nil {
		completed = new(0.0)
	}
	load := aiperfLoad(config)
	r.setLoad(completed, r.number(load, "concurrency"), document.Lookup(load, "request_rate"))
	if o["was_cancelled"] == true && r.Status == Complete {
		r.Status = Incomplete
	}
	f.readAIPerfTelemetry(r, document.As[document.Object](o, "telemetry_data", "endpoints"))
	f.Runs = append(f.Runs, r)
}

func aiperfModel(config any) *string {
	return cmp.Or(
		word(first(config, "endpoint", "model_names")),
		word(first(config, "models", "items"), "name"),
		word(first(config, "model_names")),
	)
}

// aiperfLoad returns the last phase that counts, or else the one load that older versions have.
func aiperfLoad(config any) any {
	load := document.Lookup(config, "loadgen")
	for _, phase := range document.As[[]any](config, "phases") {
		if !document.As[bool](phase, "exclude_from_results") {
			load = phase
		}
	}
	return load
}

// readAIPerfTelemetry counts a GPU once, even if two endpoints report it. Energy comes from the mean power, since
// energy_consumption counts the card's whole life.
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
		return Metric{Value: scaled(&sum, factor), Source: "AIPerf telemetry: " + name}
	}
	const mibPerGB = billion / (1 << 20)
	each := 1 / float64(len(gpus))
	r.GPUs = new(float64(len(gpus)))
	r.Hardware.PeakVRAM = total("gpu_memory_used", "max", mibPerGB)
	r.Hardware.Utilisation = total("gpu_utilization", "avg", each)
	r.Hardware.SMClock = total("sm_clock_frequency", "avg", each)
	r.Hardware.MemClock = total("memory_clock_frequency", "avg", each)
	if r.WallClock != nil {
		r.Hardware.Energy = total("gpu_power_usage", "avg", *r.WallClock)
		r.Hardware.GPUTime = total("gpu_utilization", "avg", *r.WallClock/100)
	}
	f.Cards = nil
	for _, key := range keys {
		f.Cards = append(f.Cards, events.Card{Name: word(gpus[key], "gpu_name")})
	}
}
