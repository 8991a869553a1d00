// Package runs reads the result files of benchmarks into one form, and finds what is wrong with them.
package runs

import (
	"fmt"
	"math"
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

// Run is one measurement of one model. A nil pointer is unknown. Hardware has what the machine did meanwhile; which
// machine it was is in the File, or in an attestation.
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
	if r.Status == Failed || other.Status == Failed || r.Rate != other.Rate {
		return false
	}
	const tolerance = 0.05
	near := func(a, b float64) bool { return math.Abs(a-b) <= tolerance*max(a, b) }
	w, o := r.Workload, other.Workload
	return w.Name != "" && w.Name == o.Name && near(w.Input, o.Input) && near(w.Output, o.Output)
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
