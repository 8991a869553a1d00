// Package runs reads the result files of benchmarks into one form, and finds what is wrong with them.
package runs

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
)

// Rate is a kind of tokens per second. Rates of different kinds are never compared.
type Rate string

// The kinds of rate.
const (
	Aggregate  Rate = "aggregate"      // output tokens of all concurrent requests
	PerRequest Rate = "single_request" // output tokens of one request, over a time that includes its prefill
	DecodeOnly Rate = "decode_only"
)

// Status says whether a run did all its work.
type Status string

// The statuses.
const (
	Complete   Status = "complete"
	Incomplete Status = "incomplete"
	Failed     Status = "failed"
)

// Run is one measurement of one model. A nil pointer is unknown. Its model's metrics are its own fields; what the
// hardware did meanwhile is apart, and what the hardware is lies with the file or an attestation.
type Run struct {
	Tool     string   `json:"tool"`
	Engine   *string  `json:"engine"`
	Model    *string  `json:"model"`
	Status   Status   `json:"status"`
	Workload Workload `json:"workload"`

	WallClock        *float64 `json:"wall_clock_seconds"`
	TimeToFirstToken *float64 `json:"time_to_first_token_ms"`
	TokensPerSecond  *float64 `json:"tokens_per_second"`
	Rate             Rate     `json:"rate_kind,omitzero"`
	PromptRate       *float64 `json:"prompt_tokens_per_second"`
	PromptTokens     *float64 `json:"prompt_tokens"`
	CompletionTokens *float64 `json:"completion_tokens"`
	FailedRequests   *float64 `json:"failed_requests"`
	Score            *float64 `json:"score"`
	JudgeScore       *float64 `json:"judge_score"`
	PassRate         *float64 `json:"pass_rate"`

	ActiveParameters *float64 `json:"active_parameters"`
	WeightBytes      *float64 `json:"weight_bytes"`
	Dense            bool     `json:"-"` // every weight is known to be read for each token
	GPUs             *float64 `json:"gpus"`
	Hardware         Metrics  `json:"hardware_metrics"`

	// Derive fills these in. They are never stored.
	FLOPsPerToken *float64 `json:"flops_per_token"`
	Utilisation   *float64 `json:"tflops_utilization_pct"`

	contradictions []string // sums that do not add up
}

// Workload is what was asked of the model.
type Workload struct {
	Name string `json:"name"` // all that must be equal
	// Mean lengths, which vary a little with the tokenizer.
	Input  float64 `json:"input_tokens,omitzero"`
	Output float64 `json:"output_tokens,omitzero"`
}

func (w Workload) String() string {
	if w.Input+w.Output == 0 {
		return w.Name
	}
	return fmt.Sprintf("%s, %.0f tokens in and %.0f out", w.Name, w.Input, w.Output)
}

// Matches reports whether two runs did the same work, with lengths within 5%.
func (r *Run) Matches(other *Run) bool {
	near := func(a, b float64) bool { return math.Abs(a-b) <= 0.05*max(a, b) }
	w, o := r.Workload, other.Workload
	return r.Status != Failed && other.Status != Failed && r.Rate == other.Rate && w.Name != "" && w.Name == o.Name && near(w.Input, o.Input) && near(w.Output, o.Output)
}

// Metric is a value with where it came from, or why it is unknown.
type Metric struct {
	Value  *float64 `json:"value"`
	Source string   `json:"source"`
}

// Metrics is what the hardware did during a run.
type Metrics struct {
	WallClock   Metric `json:"wall_clock_seconds"`
	CPUUser     Metric `json:"cpu_seconds_user"`
	CPUSystem   Metric `json:"cpu_seconds_system"`
	CPUCycles   Metric `json:"cpu_cycles"`
	PeakVRAM    Metric `json:"peak_vram_mib"`
	Utilisation Metric `json:"mean_sm_utilization_pct"`
	Energy      Metric `json:"energy_joules"`
	SMClock     Metric `json:"mean_sm_clock_mhz"`
	MemClock    Metric `json:"mean_mem_clock_mhz"`
	Throttled   Metric `json:"throttled_pct"`
	GPUTime     Metric `json:"gpu_seconds"`
	GPUCycles   Metric `json:"gpu_cycles_estimated"`
}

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
		var t Telemetry
		t.Read(bytes.NewReader(text))
		run := &Run{Tool: "nvidia-smi", Status: Complete, GPUs: t.GPUs()}
		t.Fill(&run.Hardware)
		return &File{Runs: []*Run{run}, pieces: []document.Piece{{Text: text, Line: 1}}}, nil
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

// number returns nil for what is missing, and notes a value that is there and is no measurement.
func (r *Run) number(value any, keys ...string) *float64 {
	var number float64
	switch found := document.Lookup(value, keys...).(type) {
	case nil:
		return nil
	case int64:
		number = float64(found)
	case float64:
		number = found
	default:
		if found != "NaN" {
			r.contradict("%s is %s, and must be a number", strings.Join(keys, "."), document.Show(found))
		}
		return nil
	}
	if number < 0 || number > 1e24 {
		r.contradict("%s is %g, which cannot be", strings.Join(keys, "."), number)
		return nil
	}
	return &number
}

func (r *Run) contradict(format string, args ...any) {
	const enough = 20
	if len(r.contradictions) < enough {
		r.contradictions = append(r.contradictions, fmt.Sprintf(format, args...))
	}
}

// addsUp notes a stated rate that is not what the counts give. slack is the tool's own rounding.
func (r *Run) addsUp(field string, stated, tokens, seconds *float64, slack float64) {
	if stated != nil && tokens != nil && seconds != nil && math.Abs(*stated**seconds-*tokens) > 0.001**tokens+slack {
		r.contradict("%s is %.6g, and %g tokens in %.6g s give %.6g", field, *stated, *tokens, *seconds, *tokens / *seconds)
	}
}

func scaled(value *float64, factor float64) *float64 {
	if value == nil || math.IsInf(*value*factor, 0) || math.IsNaN(*value*factor) {
		return nil
	}
	return new(*value * factor)
}

// Ratio returns nil unless both are known, and the divisor is not zero.
func Ratio(a, b *float64) *float64 { return scaled(a, 1/hardware.Value(b)) }

var sizeInName = sync.OnceValues(func() (active, dense *regexp.Regexp) {
	return regexp.MustCompile(`(?i)[-_. ]A(\d+(?:\.\d+)?)B\b`), regexp.MustCompile(`(?i)(?:llama|qwen|gemma|phi|mistral|opt)(?:.*?[-_ ])(\d+(?:\.\d+)?)([BM])(?:\b|_)`)
})

var billionsInName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)(?:^|[-_/ x])(\d+(?:\.\d+)?)B(?:\b|_)`) })

// LeastParameters is a size that a model has at least, by its name, or 0.
func LeastParameters(name string) (parameters float64) {
	for _, match := range billionsInName().FindAllStringSubmatch(name, -1) {
		billions, _ := strconv.ParseFloat(match[1], 64)
		parameters = max(parameters, billions*1e9)
	}
	return parameters
}

// guessParameters reads a model's size from its name, where that is sure: the A3B of a mixture of experts, or the 8B of
// a family that marks its mixtures. A count from the file is of all parameters, so it stands only for a dense model.
func (r *Run) guessParameters() {
	active, dense := sizeInName()
	name, total := hardware.Value(r.Model), r.ActiveParameters
	if r.Tool == "bakeoff" && total != nil {
		return
	}
	r.ActiveParameters = nil
	mixture := slices.ContainsFunc([]string{"moe", "llama4", "llama-4", "gemma3n", "gemma-3n", "next"}, func(mark string) bool {
		return strings.Contains(strings.ToLower(name), mark)
	})
	if match := active.FindStringSubmatch(name); match != nil {
		billions, _ := strconv.ParseFloat(match[1], 64)
		r.ActiveParameters = new(billions * 1e9)
	} else if match := dense.FindStringSubmatch(name); match != nil && !mixture {
		size, _ := strconv.ParseFloat(match[1], 64)
		r.ActiveParameters, r.Dense = cmp.Or(total, new(size*map[string]float64{"B": 1e9, "M": 1e6}[strings.ToUpper(match[2])])), true
	}
}
