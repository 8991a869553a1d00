package runs

import (
	"bytes"
	"cmp"
	"fmt"
	"math/bits"
	"slices"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
)

// File is what a result file holds.
type File struct {
	Runs     []*Run        `json:"runs"`
	Cards    []events.Card `json:"gpus"`                      // as the file names them
	Whole    *Metrics      `json:"hardware_metrics,omitzero"` // of the whole command, if "fpm run" wrapped it
	Stripped bool          `json:"stripped"`

	OnCPU  bool `json:"-"` // the file says that no GPU was used
	pieces []document.Piece
}

// maxRuns is more than any benchmark writes into one file.
const maxRuns = 100_000

// isFull reports that the file will be refused, so that no more runs need be made.
func (f *File) isFull() bool { return len(f.Runs) > maxRuns }

// Parse reads a result file of any tool that fpm knows, or the samples that nvidia-smi streams.
func Parse(saved []byte) (*File, error) {
	if text, _ := document.Text(saved); isTelemetry(text) {
		return parseTelemetry(text), nil
	}
	pieces, err := document.ParsePieces(saved)
	if err != nil {
		return nil, err
	}
	f := &File{pieces: pieces}
	for i, value := range document.Records(pieces) {
		if !f.read(document.As[document.Object](value)) {
			return nil, fmt.Errorf("record %d is not a result of bakeoff, vLLM, SGLang, llama-bench, AIPerf or fpm run", i+1)
		}
		if f.isFull() {
			return nil, fmt.Errorf("it holds over %d benchmark results, which is the limit", maxRuns)
		}
	}
	if len(f.Runs) == 0 {
		return nil, fmt.Errorf("it holds 0 benchmark results; 1 to %d can be read", maxRuns)
	}
	for _, run := range f.Runs {
		run.guessParameters()
	}
	return f, nil
}

func parseTelemetry(text []byte) *File {
	var t Telemetry
	t.Read(bytes.NewReader(text))
	run := &Run{Tool: "nvidia-smi", Status: Complete, GPUs: t.GPUs()}
	t.Fill(&run.Hardware)
	return &File{Runs: []*Run{run}, pieces: []document.Piece{{Text: text, Line: 1}}}
}

// read knows a record's tool by its fields, and reports false for none. A new reader is a file and a case here.
func (f *File) read(o document.Object) bool {
	f.Stripped = f.Stripped || o[strippedField] != nil
	switch {
	case o["format"] == MeteredFormat:
		return f.readMetered(o)
	case o["avg_ns"] != nil:
		f.readLlamaBench(o)
	case o["input_config"] != nil || o["aiperf_version"] != nil:
		f.readAIPerf(o)
	case o["duration"] != nil && o["completed"] != nil:
		f.readServing(o)
	case o["run_id"] != nil:
		f.readBakeoff(o)
	default:
		return false
	}
	return true
}

// Models lists the file's models, each once.
func (f *File) Models() string {
	var names []string
	for _, r := range f.Runs {
		names = append(names, hardware.Value(r.Model))
	}
	slices.Sort(names)
	return strings.Trim(strings.Join(slices.Compact(names), ", "), ", ")
}

// CardsOr returns the cards that the file names, or else those of the machine that ran it.
func (f *File) CardsOr(machine []events.Card) []events.Card {
	if f.Cards != nil || f.OnCPU {
		return f.Cards
	}
	return machine
}

// Summary gives what admission derives its facts from. work is what was asked. measurements is what was measured,
// with no labels and in no order, or nil for nothing. times has the milliseconds that each run took for a token.
func (f *File) Summary() (work []string, measurements []byte, times []float64) {
	var lines []string
	for _, r := range f.Runs {
		work = append(work, fmt.Sprint(hardware.Value(r.Model), "\n", r.Workload.Name, "\n",
			hardware.Value(r.GPUs), " ", step(r.Workload.Input), " ", step(r.Workload.Output)))
		rate := hardware.Value(cmp.Or(r.TokensPerSecond, r.PromptRate))
		if rate > 0 {
			times = append(times, millisPerSecond/rate)
			wallClock, firstToken := hardware.Value(r.WallClock), hardware.Value(r.TimeToFirstToken)
			lines = append(lines, fmt.Sprint(float32(rate), float32(wallClock), float32(firstToken)))
		}
	}
	slices.Sort(work)
	slices.Sort(lines)
	if lines != nil {
		measurements = []byte(strings.Join(lines, "\n"))
	}
	return work, measurements, times
}

// step numbers the nearest power of two, so that lengths which vary with the tokenizer mostly agree.
func step(length float64) int {
	const longest, toNearest = 1e12, 1.5
	return bits.Len64(uint64(min(length, longest) * toNearest))
}
