package runs

import (
	"cmp"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
)

// MeteredFormat marks a file that "fpm run" wrote.
const MeteredFormat = "fpm run 1"

// Metered is that file, with its three records apart: the hardware, what it did, and what the model did.
type Metered struct {
	Format   string         `json:"format"`
	Program  string         `json:"program"` // with no arguments, which may hold secrets
	Started  string         `json:"started_at"`
	ExitCode int            `json:"exit_code"`
	Model    *string        `json:"model"`
	Hardware events.Machine `json:"hardware"`
	GPUs     *float64       `json:"gpus_sampled"`
	Metrics  Metrics        `json:"hardware_metrics"`
	Results  []any          `json:"results"` // the benchmark's own records, cleaned as by Strip
}

// readMetered reports false for a record that "fpm run" cannot have written.
func (f *File) readMetered(o document.Object) bool {
	m, ok := decodeMetered(o)
	if !ok {
		return false
	}
	before := len(f.Runs)
	for _, result := range document.As[[]any](o, "results") {
		object := document.As[document.Object](result)
		if object["format"] == MeteredFormat {
			return false
		}
		if !f.read(object) {
			return false
		}
		if f.isFull() {
			return true
		}
	}
	if len(f.Runs) == before { // the command was no benchmark that fpm knows
		f.Runs = append(f.Runs, &Run{
			Tool:      "fpm run",
			Status:    Complete,
			WallClock: m.Metrics.WallClock.Value,
			Workload:  Workload{Name: m.Program},
		})
	}
	runs := f.Runs[before:]
	for _, r := range runs {
		r.Model = cmp.Or(r.Model, m.Model)
		r.GPUs = cmp.Or(r.GPUs, m.GPUs)
		if m.ExitCode != 0 {
			r.Status = Failed
		}
	}
	// The meter saw the whole command, so its metrics cannot be shared out among several runs.
	f.Whole = &m.Metrics
	if len(runs) == 1 {
		runs[0].Hardware = m.Metrics
	}
	if len(m.Hardware.GPUs) > 0 {
		f.Cards = m.Hardware.GPUs
	}
	return true
}

// decodeMetered leaves out the results.
func decodeMetered(o document.Object) (*Metered, bool) {
	if len(document.As[[]any](o, "hardware", "gpus")) > events.MaxCards {
		return nil, false
	}
	own := document.Pick(o,
		"format", "program", "started_at", "exit_code", "model", "hardware", "gpus_sampled", "hardware_metrics")
	text, _ := json.Marshal(own, jsontext.AllowInvalidUTF8(true))
	var m Metered
	if err := json.Unmarshal(text, &m); err != nil {
		return nil, false
	}
	return &m, true
}
