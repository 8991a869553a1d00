package runs

import (
	"cmp"
	"fmt"

	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
)

// setLoad names the work of a serving benchmark, in the same way for each tool, and says how much of it was done.
func (r *Run) setLoad(completed, concurrency *float64, rate any) {
	done, failed := hardware.Value(completed), hardware.Value(r.FailedRequests)
	r.Rate = Aggregate
	r.Workload.Name = fmt.Sprintf("%g requests", done+failed)
	if concurrency != nil {
		r.Workload.Name += fmt.Sprintf(", %g at a time", *concurrency)
	}
	if _, unlimited := rate.(string); rate != nil && !unlimited {
		r.Workload.Name += fmt.Sprintf(", %v a second", rate)
	}
	r.Workload.Input = hardware.Value(Ratio(r.PromptTokens, completed))
	r.Workload.Output = hardware.Value(Ratio(r.CompletionTokens, completed))
	switch {
	case completed == nil:
		r.Workload.Name = ""
	case done == 0: // the tools then write zeros
		r.Status = Failed
		r.TimeToFirstToken = nil
		r.TokensPerSecond = nil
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
		r.readSGLangServer(o["server_info"])
	}
	completed := r.number(o, "completed")
	r.WallClock = r.number(o, "duration")
	r.TimeToFirstToken = r.number(o, "mean_ttft_ms")
	r.TokensPerSecond = r.number(o, "output_throughput")
	r.PromptTokens = r.number(o, "total_input_tokens")
	r.CompletionTokens = r.number(o, "total_output_tokens")
	r.FailedRequests = r.number(o, "failed")
	asked := r.number(o, "num_prompts")
	if asked != nil && completed != nil && r.FailedRequests == nil {
		r.FailedRequests = new(max(0, *asked-*completed))
	}
	r.addsUp("output_throughput", r.TokensPerSecond, r.CompletionTokens, r.WallClock, 0)
	r.setLoad(completed, r.number(o, "max_concurrency"), o["request_rate"])
	f.Runs = append(f.Runs, r)
}

func (r *Run) readSGLangServer(server any) {
	r.Tool = "sglang"
	if decode := first(server, "decode"); decode != nil {
		server = decode // prefill and decode have servers of their own, whose GPUs are not counted
	} else {
		r.GPUs = r.sglangGPUs(server)
	}
	r.Model = cmp.Or(word(server, "model_path"), r.Model)
	if version := word(server, "version"); version != nil {
		r.Engine = new("sglang " + *version)
	}
}

func (r *Run) sglangGPUs(server any) *float64 {
	size := func(name string) float64 { return cmp.Or(hardware.Value(r.number(server, name)), 1) }
	gpus := scaled(r.number(server, "tp_size"), size("pp_size"))
	if document.Lookup(server, "enable_dp_attention") == true {
		return gpus // the data-parallel ranks share the tensor-parallel cards
	}
	return scaled(gpus, size("dp_size"))
}
