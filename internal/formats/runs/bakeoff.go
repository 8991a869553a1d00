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

// bakeoffModel is what a bakeoff file says of one model, apart from its records.
type bakeoffModel struct {
	id          string
	description any
	scores      any
	recorded    bool // the file has a record of it
}

// bakeoffModels has the models of a file in the order in which it first names them.
type bakeoffModels struct {
	order  []*bakeoffModel
	byID   map[string]*bakeoffModel
	judged map[string][]float64 // the judges' scores
}

func readBakeoffModels(o document.Object) *bakeoffModels {
	models := &bakeoffModels{byID: map[string]*bakeoffModel{}, judged: map[string][]float64{}}
	descriptions := slices.Concat(
		document.As[[]any](o, "config", "models"), document.As[[]any](o, "models"), document.As[[]any](o, "model_metadata"))
	for _, description := range descriptions {
		models.named(document.As[string](description, "id")).description = description
	}
	for _, scores := range document.As[[]any](o, "model_scores") {
		models.named(document.As[string](scores, "model_id")).scores = scores
	}
	for _, judgement := range document.As[[]any](o, "judgements") {
		if score := optionalNumber(judgement, "score"); score != nil {
			id := document.As[string](judgement, "model_id")
			models.judged[id] = append(models.judged[id], *score)
		}
	}
	return models
}

// named returns the model with an id, and adds it if it is new.
func (m *bakeoffModels) named(id string) *bakeoffModel {
	model := m.byID[id]
	if model == nil {
		model = &bakeoffModel{id: id}
		m.byID[id] = model
		m.order = append(m.order, model)
	}
	return model
}

// readBakeoff gives a run for each record, and one for each model that has no record.
func (f *File) readBakeoff(o document.Object) {
	models := readBakeoffModels(o)
	add := func(model *bakeoffModel, record any) {
		r := &Run{Tool: "bakeoff", Model: hardware.Known(model.id), Rate: PerRequest, Status: Complete}
		switch {
		case record != nil:
			r.readBakeoffRecord(record)
		case cmp.Or(document.As[string](model.scores, "status"), document.As[string](o, "run_status")) == "failed":
			r.Status = Failed
		default:
			r.Status = Incomplete
		}
		r.readBakeoffScores(model.scores, models.judged[model.id])
		r.readBakeoffSize(model.description, record)
		f.Runs = append(f.Runs, r)
	}
	for _, record := range document.As[[]any](o, "records") {
		model := models.named(document.As[string](record, "model_id"))
		model.recorded = true
		add(model, record)
	}
	for _, model := range models.order {
		if !model.recorded {
			add(model, nil)
		}
	}
	if card := bakeoffCard(o["hardware"]); card.Name != nil || card.PCIID != nil {
		f.Cards = []events.Card{card}
	}
}

func bakeoffCard(h any) events.Card {
	memory := cmp.Or(optionalNumber(h, "vram_mb"), scaled(optionalNumber(h, "vram_gb"), mibPerGiB))
	return events.Card{
		Name:       cmp.Or(word(h, "gpu_model"), word(h, "device_name")),
		Driver:     word(h, "driver_version"),
		PowerLimit: optionalNumber(h, "power_limit_w"),
		PCIID:      hardware.Known(strings.ToLower(strings.TrimSpace(document.As[string](h, "device_pci")))),
		MemoryMiB:  hardware.Known(int64(hardware.Value(memory))),
	}
}

// optionalNumber is Run.number for a value whose faults refuse nothing.
func optionalNumber(value any, keys ...string) *float64 { return new(Run).number(value, keys...) }

// The most by which bakeoff rounds a rate and a time.
const (
	rateRounding = 0.05
	timeRounding = 0.005
)

func (r *Run) readBakeoffRecord(record any) {
	task, prompt := document.Lookup(record, "task_id"), document.Lookup(record, "prompt_id")
	r.Workload.Name = fmt.Sprint("task ", task, ", prompt ", prompt)
	r.Score = r.number(record, "quality_heuristic")
	if word(record, "failure_code") != nil || word(record, "error") != nil {
		r.Status = Failed
	}
	r.WallClock = r.number(record, "wall_clock_seconds")
	r.TimeToFirstToken = scaled(r.number(record, "seconds_to_first_token"), millisPerSecond)
	r.TokensPerSecond = r.number(record, "tokens_per_second")
	r.PromptTokens = r.number(record, "prompt_tokens")
	r.CompletionTokens = r.number(record, "completion_tokens")
	slack := rateRounding*hardware.Value(r.WallClock) + timeRounding*hardware.Value(r.TokensPerSecond)
	r.addsUp("tokens_per_second", r.TokensPerSecond, r.CompletionTokens, r.WallClock, slack)

	metric := func(name string, factor float64, caveat string) Metric {
		return Metric{Value: scaled(r.number(record, name), factor), Source: "bakeoff: " + name + caveat}
	}
	const ofHarness = ", of the harness and not the server"
	r.Hardware = Metrics{
		CPUUser:     metric("cpu_seconds_user", 1, ofHarness),
		CPUSystem:   metric("cpu_seconds_sys", 1, ofHarness),
		PeakVRAM:    metric("peak_vram_mb", 1, ""),
		Utilisation: metric("gpu_sm_utilization_pct", 1, ""),
		Energy:      metric("energy_wh", secondsPerHour, ""),
		GPUTime:     metric("gpu_weighted_seconds", 1, ""),
	}
}

func (r *Run) readBakeoffScores(scores any, judged []float64) {
	attempted := r.number(scores, "cells_attempted")
	failed := r.number(scores, "cells_failed")
	if attempted != nil && failed != nil {
		total := cmp.Or(r.number(scores, "cells_total"), attempted)
		r.PassRate = Ratio(new(max(0, *attempted-*failed)), total)
		if *attempted > *total || *failed > *total {
			r.contradict("model_scores has more cells attempted or failed than the %g that there are", *total)
		}
	}
	if r.Workload.Name == "" { // no record has given it a score
		r.Score = r.number(scores, "partial_score")
	}
	for _, score := range judged {
		r.JudgeScore = new(hardware.Value(r.JudgeScore) + score/float64(len(judged)))
	}
}

func (r *Run) readBakeoffSize(model, record any) {
	r.ActiveParameters = scaled(r.number(record, "flops_per_token_theoretical"), 1.0/flopsPerParameter)
	r.Dense = strings.EqualFold(document.As[string](model, "architecture"), "dense")
	if r.Dense && r.ActiveParameters == nil {
		size := strings.ToUpper(document.As[string](model, "parameters"))
		billions, _ := strconv.ParseFloat(strings.TrimSuffix(size, "B"), 64)
		r.ActiveParameters = scaled(hardware.Known(billions), billion)
	}
}
