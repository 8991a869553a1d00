package runs_test

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/policy/privacy"
)

// All the results here are synthetic: they have the tools' fields, and made-up numbers.
const (
	vllm = `{"model_id": "Llama-3-8B", "duration": 10, "completed": 5, "num_prompts": 5, "max_concurrency": 2,
		"request_rate": "inf", "total_input_tokens": 500, "total_output_tokens": 1000, "output_throughput": 100, "mean_ttft_ms": 20}`
	sglang = `{"duration": 10, "completed": 4, "failed": 1, "request_rate": 3, "output_throughput": 100,
		"server_info": {"model_path": "Qwen3-30B-A3B", "version": "0.5", "tp_size": 2, "dp_size": 4}}`
	llamaBench = `{"model_type": "llama 7B Q4_0", "model_n_params": 6.7e9, "model_size": 4e9, "build_commit": "abc", "backends": "CUDA",
		"gpu_info": "NVIDIA H200", "n_gpu_layers": 99, "n_prompt": 0, "n_gen": 100,
		"avg_ns": 1500000000, "avg_ts": 75, "samples_ns": [1000000000, 2000000000]}`
	aiperf = `{"input_config": {"endpoint": {"model_names": ["m"]},
			"phases": [{"concurrency": 8}, {"concurrency": 1, "exclude_from_results": true}]},
		"benchmark_duration": {"avg": 10}, "ttft": {"avg": 20}, "output_token_throughput": {"avg": 100},
		"total_isl": {"avg": 500}, "total_osl": {"avg": 1000}, "request_count": {"avg": 5},
		"telemetry_data": {"endpoints": {"a": ` + aiperfGPU + `, "b": ` + aiperfGPU + `}}}`
	aiperfGPU = `{"gpus": {"0": {"gpu_name": "NVIDIA H200",
		"metrics": {"gpu_power_usage": {"avg": 300}, "gpu_utilization": {"avg": 50}}}}}`
	bakeoff = `{"run_id": "r", "hardware": {"gpu_model": "NVIDIA H200", "vram_gb": 141},
		"models": [{"id": "a", "architecture": "Dense", "parameters": "7b"}, {"id": "b"}, {"id": "c"}],
		"model_scores": [{"model_id": "a", "cells_attempted": 4, "cells_failed": 1}, {"model_id": "b", "status": "failed"}],
		"judgements": [{"model_id": "a", "score": 2}, {"model_id": "a", "score": 4}],
		"records": [{"model_id": "a", "task_id": "t", "prompt_id": "p", "wall_clock_seconds": 2, "seconds_to_first_token": 0.25,
			"tokens_per_second": 50, "completion_tokens": 100, "energy_wh": 0.5, "text": "an answer"}]}`
)

func metered(exitCode int, results ...string) string {
	return fmt.Sprintf(`{"format": %q, "program": "bench", "exit_code": %d, "model": "m", "gpus_sampled": 2,
		"hardware": {"gpus": [{"name": "NVIDIA H200"}]},
		"hardware_metrics": {"wall_clock_seconds": {"value": 12}, "energy_joules": {"value": 900}},
		"results": [%s]}`, runs.MeteredFormat, exitCode, strings.Join(results, ","))
}

func parse(t *testing.T, text string) *runs.File {
	t.Helper()
	file, err := runs.Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return file
}

// with replaces one part of a result.
func with(t *testing.T, text, old, replacement string) string {
	t.Helper()
	if !strings.Contains(text, old) {
		t.Fatalf("the result has no %s", old)
	}
	return strings.Replace(text, old, replacement, 1)
}

// show prints values on one line, with "?" for what is unknown.
func show(values ...any) string {
	var words []string
	for _, value := range values {
		known := reflect.Indirect(reflect.ValueOf(value))
		switch {
		case !known.IsValid():
			words = append(words, "?")
		case known.CanFloat():
			words = append(words, fmt.Sprintf("%.6g", known.Float()))
		default:
			words = append(words, fmt.Sprint(known))
		}
	}
	return strings.Join(words, " | ")
}

func want(t *testing.T, expected string, values ...any) {
	t.Helper()
	if got := show(values...); got != expected {
		t.Errorf("got  %s\nwant %s", got, expected)
	}
}

func TestVLLM(t *testing.T) {
	r := parse(t, vllm).Runs[0]
	want(t, "vllm | complete | aggregate | 100 | 20 | 1 | ?", r.Tool, r.Status, r.Rate, r.TokensPerSecond, r.TimeToFirstToken, r.PassRate, r.GPUs)
	want(t, "5 requests, 2 at a time, 100 tokens in and 200 out", r.Workload)

	r = parse(t, with(t, vllm, `"completed": 5`, `"completed": 0`)).Runs[0]
	want(t, "failed | ? | ? | 0", r.Status, r.TokensPerSecond, r.TimeToFirstToken, r.PassRate)
}

func TestSGLang(t *testing.T) {
	r := parse(t, sglang).Runs[0]
	want(t, "sglang | sglang 0.5 | Qwen3-30B-A3B | incomplete | 0.8 | 8", r.Tool, r.Engine, r.Model, r.Status, r.PassRate, r.GPUs)
	want(t, "5 requests, 3 a second", r.Workload)
	want(t, "2", parse(t, with(t, sglang, `"dp_size"`, `"enable_dp_attention": true, "dp_size"`)).Runs[0].GPUs)
}

func TestLlamaBench(t *testing.T) {
	file := parse(t, llamaBench)
	r := file.Runs[0]
	want(t, "llama.cpp abc CUDA | decode_only | 75 | ? | 1.5 | 1 | 6.7e+09",
		r.Engine, r.Rate, r.TokensPerSecond, r.PromptRate, r.WallClock, r.GPUs, r.ActiveParameters)
	cited := []events.Card{{}, {}}
	if cards := file.CardsOr(cited); len(cards) != 1 || hardware.Value(cards[0].Name) != "NVIDIA H200" {
		t.Errorf("its cards are %v", cards)
	}
	if cards := parse(t, with(t, llamaBench, `"n_gpu_layers": 99`, `"n_gpu_layers": 0`)).CardsOr(cited); cards != nil {
		t.Errorf("a run on the CPU has the cards %v", cards)
	}
	r = parse(t, with(t, llamaBench, `"n_prompt": 0, "n_gen": 100`, `"n_prompt": 100, "n_gen": 0`)).Runs[0]
	want(t, "? | 75", r.TokensPerSecond, r.PromptRate)
}

func TestAIPerf(t *testing.T) {
	r := parse(t, aiperf).Runs[0]
	want(t, "m | 20 | 5 requests, 8 at a time, 100 tokens in and 200 out", r.Model, r.TimeToFirstToken, r.Workload)
	// Both endpoints report the one GPU.
	want(t, "1 | 3000 | 5 | ?", r.GPUs, r.Hardware.Energy.Value, r.Hardware.GPUTime.Value, r.Hardware.PeakVRAM.Value)
	want(t, "incomplete", parse(t, with(t, aiperf, `"ttft"`, `"was_cancelled": true, "ttft"`)).Runs[0].Status)
	want(t, "failed", parse(t, with(t, aiperf, `"request_count"`, `"error_request_count"`)).Runs[0].Status)
}

func TestBakeoff(t *testing.T) {
	file := parse(t, bakeoff)
	if len(file.Runs) != 3 || len(file.Cards) != 1 {
		t.Fatalf("%d runs and %d cards", len(file.Runs), len(file.Cards))
	}
	r := file.Runs[0]
	want(t, "task t, prompt p | 250 | 0.75 | 3 | 7e+09 | 1800",
		r.Workload, r.TimeToFirstToken, r.PassRate, r.JudgeScore, r.ActiveParameters, r.Hardware.Energy.Value)
	want(t, "a, b, c | complete | failed | incomplete | 144384",
		file.Models(), r.Status, file.Runs[1].Status, file.Runs[2].Status, file.Cards[0].MemoryMiB)
}

func TestMetered(t *testing.T) {
	r := parse(t, metered(0)).Runs[0]
	want(t, "fpm run | bench | m | 12 | 2 | 900", r.Tool, r.Workload, r.Model, r.WallClock, r.GPUs, r.Hardware.Energy.Value)
	r = parse(t, metered(1, vllm)).Runs[0]
	want(t, "vllm | failed | Llama-3-8B | 900", r.Tool, r.Status, r.Model, r.Hardware.Energy.Value)
	// The energy of the whole command belongs to neither of two runs.
	file := parse(t, metered(0, vllm, vllm))
	want(t, "? | 900", file.Runs[0].Hardware.Energy.Value, file.Whole.Energy.Value)
}

func TestWhatIsNoResult(t *testing.T) {
	const unknown = "is not a result of"
	for name, c := range map[string]struct{ text, want string }{
		"another tool":    {text: vllm + "\n" + `{"tool": "other"}`, want: "record 2 " + unknown},
		"no runs":         {text: `{"run_id": "r"}`, want: "0 benchmark results"},
		"cut short":       {text: vllm[:40]},
		"nested meters":   {text: metered(0, metered(0)), want: unknown},
		"a meter's type":  {text: with(t, metered(0), `"exit_code": 0`, `"exit_code": "none"`), want: unknown},
		"a meter's cards": {text: with(t, metered(0), `"gpus": [`, `"gpus": [`+strings.Repeat("{},", events.MaxCards)), want: unknown},
		"too many runs":   {text: `{"run_id": "r", "records": [` + strings.Repeat("0,", 100_000) + `0]}`, want: "which is the limit"},
	} {
		if _, err := runs.Parse([]byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", name, err, c.want)
		}
	}
}

func TestSumsThatDoNotAddUp(t *testing.T) {
	for _, text := range []string{vllm, sglang, llamaBench, aiperf, bakeoff} {
		if findings := parse(t, text).Findings("f", nil, 1); findings != nil {
			t.Errorf("a sound result has the findings %v", findings)
		}
	}
	for message, text := range map[string]string{
		"output_throughput is 101, and 1000 tokens in 10 s give 100": with(t, vllm, `throughput": 100`, `throughput": 101`),
		"mean_ttft_ms is -1, which cannot be":                        with(t, vllm, `_ms": 20`, `_ms": -1`),
		`mean_ttft_ms is "fast", and must be a number`:               with(t, vllm, `_ms": 20`, `_ms": "fast"`),
		"avg_ts is 66.67, and samples_ns gives 75":                   with(t, llamaBench, `"avg_ts": 75`, `"avg_ts": 66.67`),
		"tokens_per_second is 51":                                    with(t, bakeoff, `second": 50`, `second": 51`),
		"more cells attempted or failed":                             with(t, bakeoff, `failed": 1`, `failed": 5`),
	} {
		findings := parse(t, text).Findings("f", nil, 1)
		if len(findings) != 1 || findings[0].Severity != events.Error || !strings.Contains(findings[0].Message, message) {
			t.Errorf("got %v, want %q", findings, message)
		}
	}
}

func TestRatesAboveACardsCeilings(t *testing.T) {
	// The run needs 1.005 TFLOPS and 300 GB/s.
	for expected, spec := range map[string]events.Spec{
		"":                  {BF16: 0.46, Bandwidth: 241},
		"above-peak-tflops": {BF16: 0.45, Bandwidth: 241},
		"above-bandwidth":   {BF16: 0.1, FP4: 1, Bandwidth: 239},
	} {
		var rules []any
		for _, finding := range parse(t, llamaBench).Findings("f", &spec, 1) {
			rules = append(rules, finding.Rule)
		}
		want(t, expected, rules...)
	}
}

func TestWarningsCannotCrowdOutAnError(t *testing.T) {
	text := strings.Repeat(llamaBench+"\n", 300) + with(t, vllm, `_ms": 20`, `_ms": -1`)
	findings := parse(t, text).Findings("f", &events.Spec{Bandwidth: 1}, 1)
	if len(findings) != 101 || findings[100].Severity != events.Error || findings[100].Row != 301 {
		t.Errorf("%d findings", len(findings))
	}
}

func TestSizesInNames(t *testing.T) {
	for name, expected := range map[string]string{
		"Llama-3-8B":        "8e+09 | true | 8e+09",
		"opt-125m":          "1.25e+08 | true | 0",
		"Qwen3-30B-A3B":     "3e+09 | false | 3e+10",
		"Llama-4-Scout-17B": "? | false | 1.7e+10",
		"unknown-70B":       "? | false | 7e+10",
	} {
		r := parse(t, with(t, vllm, "Llama-3-8B", name)).Runs[0]
		want(t, expected, r.ActiveParameters, r.Dense, runs.LeastParameters(name))
	}
}

func TestDeriveAndPrice(t *testing.T) {
	file := parse(t, vllm)
	r := file.Runs[0]
	file.Derive(&events.Spec{BF16: 24}, 8)
	want(t, "1.6e+10 | ?", r.FLOPsPerToken, r.Utilisation) // it may have used any of the cards
	file.Derive(&events.Spec{BF16: 24}, 1)
	want(t, "10", r.Utilisation)

	r.Hardware.Energy.Value = new(1.8e6)
	cost := runs.Prices{KWh: 0.2, GPUHour: 36, Input: 2, Output: 4}.Of(r)
	want(t, "0.1 | 0.1 | 0.005", cost.Energy, cost.GPUTime, cost.Tokens)
	cost = runs.Prices{}.Of(r)
	want(t, "? | ? | ?", cost.Energy, cost.GPUTime, cost.Tokens)
	want(t, "? | ?", runs.Ratio(new(1.0), new(0.0)), runs.Ratio(new(math.Inf(1)), new(1.0)))
}

func TestOnlyEqualCardsHaveOneModel(t *testing.T) {
	h200, l4 := events.Card{Name: new("NVIDIA H200")}, events.Card{Name: new("NVIDIA L4")}
	want(t, "h200_sxm", hardware.Value(runs.Model(nil, []events.Card{h200, h200})).ID)
	want(t, "? | ?", runs.Model(nil, []events.Card{h200, l4}), runs.Model(nil, []events.Card{h200, {}}))
}

func TestMatches(t *testing.T) {
	usual := parse(t, vllm).Runs[0]
	for text, matches := range map[string]bool{
		with(t, vllm, `input_tokens": 500`, `input_tokens": 520`): true,
		with(t, vllm, `input_tokens": 500`, `input_tokens": 540`): false,
		with(t, vllm, `concurrency": 2`, `concurrency": 4`):       false,
		metered(1, vllm): false,
	} {
		if other := parse(t, text).Runs[0]; usual.Matches(other) != matches {
			t.Errorf("%s (%s): want %v", other.Workload, other.Status, matches)
		}
	}
}

func TestASummaryIgnoresOrderAndLabels(t *testing.T) {
	work, measurements, times := parse(t, vllm+"\n"+llamaBench).Summary()
	otherWork, others, _ := parse(t, llamaBench+"\n"+with(t, vllm, "Llama-3-8B", "other")).Summary()
	if !slices.Equal(measurements, others) || slices.Equal(work, otherWork) || len(times) != 2 || times[0] != 10 {
		t.Errorf("measurements %q and %q, times %v", measurements, others, times)
	}
	if _, none, _ := parse(t, metered(0)).Summary(); none != nil {
		t.Errorf("a run with no rate has the measurements %q", none)
	}
}

func TestStripKeepsOnlyTheNumbers(t *testing.T) {
	text := "connecting to gpu-017:8000\n" + with(t, bakeoff, `"run_id"`, `"hostname": "gpu-017", "run_id"`)
	original := parse(t, text)
	if leaks := original.Leaks(); len(leaks) != 2 {
		t.Errorf("the leaks are %v", leaks)
	}
	clean, err := runs.Strip([]byte(text), new(privacy.Cleaner))
	if err != nil || strings.Contains(string(clean), "gpu-017") || strings.Contains(string(clean), "an answer") {
		t.Fatalf("got %v and %s", err, clean)
	}
	if stripped := parse(t, string(clean)); !stripped.Stripped || !reflect.DeepEqual(stripped.Runs, original.Runs) {
		t.Errorf("the runs have changed: %s", clean)
	}
}

func TestTelemetry(t *testing.T) {
	const samples = `timestamp, index, power.draw [W], utilization.gpu [%], clocks.sm [MHz], memory.used [MiB], clocks_event_reasons.active
2027/01/04 10:00:00.000, 0, 100 W, 0 %, 1000 MHz, 10 MiB, 0x1
2027/01/04 10:00:00.000, 1, 50 W, 0 %, 1000 MHz, 5 MiB, 0x0
2027/01/04 10:00:02.000, 0, 300 W, 100 %, 1000 MHz, 30 MiB, 0x4
2027/01/04 10:00:02.000, 1, 50 W, 0 %, 1000 MHz, [N/A], 0x0
`
	r := parse(t, samples).Runs[0]
	h := r.Hardware
	want(t, "2 | 500 | 25 | 35 | 25 | 1 | 1e+09 | ?", r.GPUs, h.Energy.Value, h.Utilisation.Value, h.PeakVRAM.Value,
		h.Throttled.Value, h.GPUTime.Value, h.GPUCycles.Value, h.MemClock.Value)

	for _, line := range []string{
		"2027/01/04 11:00:04.000, 0, 300 W, 0 %, 1000 MHz, 1 MiB, 0x0", // the clock has jumped ahead
		"2027/01/04 09:00:04.000, 0, 300 W, 0 %, 1000 MHz, 1 MiB, 0x0", // or back
		"2027/01/04 10:00:04.000, 0, 30",                               // cut short
	} {
		want(t, "500", parse(t, samples+line).Runs[0].Hardware.Energy.Value)
	}

	calls := 0
	telemetry := runs.Telemetry{First: func() { calls++ }}
	telemetry.Fill(&h)
	want(t, "? | no samples from nvidia-smi", telemetry.GPUs(), h.Energy.Source)
	telemetry.Read(strings.NewReader(samples))
	want(t, "1", calls)
}
