package runs

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
)

// readBakeoff gives a run for each record, and one for each model that has no record.
func (f *File) readBakeoff(o document.Object) {
	var order []string
	models, scores, judged := map[string]any{}, map[string]any{}, map[string][]float64{}
	note := func(into map[string]any, list []any, key string) {
		for _, item := range list {
			id := document.As[string](item, key)
			if _, known := models[id]; !known {
				order, models[id] = append(order, id), nil
			}
			into[id] = item
		}
	}
	note(models, slices.Concat(document.As[[]any](o, "config", "models"), document.As[[]any](o, "models"), document.As[[]any](o, "model_metadata")), "id")
	note(scores, document.As[[]any](o, "model_scores"), "model_id")
	for _, judgement := range document.As[[]any](o, "judgements") {
		if id, score := document.As[string](judgement, "model_id"), new(Run).number(judgement, "score"); score != nil {
			judged[id] = append(judged[id], *score)
		}
	}
	recorded := map[string]bool{}
	add := func(id string, record any) {
		r := &Run{Tool: "bakeoff", Model: hardware.Known(id), Rate: PerRequest, Status: Complete}
		if status := cmp.Or(document.As[string](scores[id], "status"), document.As[string](o, "run_status")); record == nil && status == "failed" {
			r.Status = Failed
		} else if record == nil {
			r.Status = Incomplete
		} else {
			r.readBakeoffRecord(record)
		}
		r.readBakeoffScores(scores[id], judged[id])
		r.readBakeoffModel(models[id], record)
		f.Runs, recorded[id] = append(f.Runs, r), true
	}
	for _, record := range document.As[[]any](o, "records") {
		add(document.As[string](record, "model_id"), record)
	}
	for _, id := range order {
		if !recorded[id] {
			add(id, nil)
		}
	}
	h, scratch := o["hardware"], new(Run)
	card := events.Card{
		Name: cmp.Or(word(h, "gpu_model"), word(h, "device_name")), Driver: word(h, "driver_version"), PowerLimit: scratch.number(h, "power_limit_w"),
		PCIID:     hardware.Known(strings.ToLower(strings.TrimSpace(document.As[string](h, "device_pci")))),
		MemoryMiB: hardware.Known(int64(hardware.Value(cmp.Or(scratch.number(h, "vram_mb"), scaled(scratch.number(h, "vram_gb"), 1024))))),
	}
	if card.Name != nil || card.PCIID != nil {
		f.Cards = []events.Card{card}
	}
}

func (r *Run) readBakeoffRecord(record any) {
	r.Workload.Name = fmt.Sprint("task ", document.Lookup(record, "task_id"), ", prompt ", document.Lookup(record, "prompt_id"))
	r.Score = r.number(record, "quality_heuristic")
	if word(record, "failure_code") != nil || word(record, "error") != nil {
		r.Status = Failed
	}
	r.WallClock, r.TimeToFirstToken = r.number(record, "wall_clock_seconds"), scaled(r.number(record, "seconds_to_first_token"), 1000)
	r.TokensPerSecond, r.PromptTokens, r.CompletionTokens = r.number(record, "tokens_per_second"), r.number(record, "prompt_tokens"), r.number(record, "completion_tokens")
	// The tool rounds both figures.
	r.addsUp("tokens_per_second", r.TokensPerSecond, r.CompletionTokens, r.WallClock, 0.05*hardware.Value(r.WallClock)+0.005*hardware.Value(r.TokensPerSecond))
	metric := func(name string, factor float64, caveat string) Metric {
		return Metric{scaled(r.number(record, name), factor), "bakeoff: " + name + caveat}
	}
	const own = ", of the harness and not the server"
	r.Hardware = Metrics{
		CPUUser: metric("cpu_seconds_user", 1, own), CPUSystem: metric("cpu_seconds_sys", 1, own), PeakVRAM: metric("peak_vram_mb", 1, ""),
		Utilisation: metric("gpu_sm_utilization_pct", 1, ""), Energy: metric("energy_wh", 3600, ""), GPUTime: metric("gpu_weighted_seconds", 1, ""),
	}
}

func (r *Run) readBakeoffScores(scores any, judged []float64) {
	if attempted, failed := r.number(scores, "cells_attempted"), r.number(scores, "cells_failed"); attempted != nil && failed != nil {
		total := cmp.Or(r.number(scores, "cells_total"), attempted)
		if r.PassRate = Ratio(new(max(0, *attempted-*failed)), total); *attempted > *total || *failed > *total {
			r.contradict("model_scores has more cells attempted or failed than the %g that there are", *total)
		}
	}
	if r.Workload.Name == "" {
		r.Score = r.number(scores, "partial_score")
	}
	for _, score := range judged {
		r.JudgeScore = new(hardware.Value(r.JudgeScore) + score/float64(len(judged)))
	}
}

func (r *Run) readBakeoffModel(model, record any) {
	r.ActiveParameters = scaled(r.number(record, "flops_per_token_theoretical"), 0.5)
	if r.Dense = strings.EqualFold(document.As[string](model, "architecture"), "dense"); r.Dense && r.ActiveParameters == nil {
		billions, _ := strconv.ParseFloat(strings.TrimSuffix(strings.ToUpper(document.As[string](model, "parameters")), "B"), 64)
		r.ActiveParameters = scaled(hardware.Known(billions), 1e9)
	}
}
