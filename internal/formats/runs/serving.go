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
	r.Rate, r.Workload.Name = Aggregate, fmt.Sprintf("%g requests", done+failed)
	if concurrency != nil {
		r.Workload.Name += fmt.Sprintf(", %g at a time", *concurrency)
	}
	if _, unlimited := rate.(string); rate != nil && !unlimited {
		r.Workload.Name += fmt.Sprintf(", %v a second", rate)
	}
	r.Workload.Input, r.Workload.Output = hardware.Value(Ratio(r.PromptTokens, completed)), hardware.Value(Ratio(r.CompletionTokens, completed))
	switch {
	case completed == nil:
		r.Workload.Name = ""
	case done == 0: // the tools then write zeros
		r.Status, r.TimeToFirstToken, r.TokensPerSecond = Failed, nil, nil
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
		server := o["server_info"]
		if decode := first(server, "decode"); decode != nil {
			server = decode
		} else {
			r.GPUs = scaled(r.number(server, "tp_size"), cmp.Or(hardware.Value(r.number(server, "pp_size")), 1))
			if document.Lookup(server, "enable_dp_attention") != true {
				r.GPUs = scaled(r.GPUs, cmp.Or(hardware.Value(r.number(server, "dp_size")), 1))
			}
		}
		r.Tool, r.Model = "sglang", cmp.Or(word(server, "model_path"), r.Model)
		if version := word(server, "version"); version != nil {
			r.Engine = new("sglang " + *version)
		}
	}
	completed := r.number(o, "completed")
	r.WallClock, r.TimeToFirstToken, r.TokensPerSecond = r.number(o, "duration"), r.number(o, "mean_ttft_ms"), r.number(o, "output_throughput")
	r.PromptTokens, r.CompletionTokens, r.FailedRequests = r.number(o, "total_input_tokens"), r.number(o, "total_output_tokens"), r.number(o, "failed")
	if asked := r.number(o, "num_prompts"); asked != nil && completed != nil && r.FailedRequests == nil {
		r.FailedRequests = new(max(0, *asked-*completed))
	}
	r.addsUp("output_throughput", r.TokensPerSecond, r.CompletionTokens, r.WallClock, 0)
	r.setLoad(completed, r.number(o, "max_concurrency"), o["request_rate"])
	f.Runs = append(f.Runs, r)
}
