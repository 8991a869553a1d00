package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/analysis/estimate"
)

type estimateCmd struct {
	*app
	gpu    string
	change estimate.Change
}

func (a *app) estimateCommand() *cobra.Command {
	cmd := &estimateCmd{app: a}
	command := a.command(help{
		use:   "estimate REF|PATH --on GPU",
		short: "Predict a table or a run on another GPU, with a range",
		example: "fpm estimate 3f80617c --on h200_sxm\n" +
			"fpm estimate examples/h100/dense-8b --on h100_sxm --memory-clock 2800",
	}, cmd.run)
	flags := command.Flags()
	flags.StringVar(&cmd.gpu, "on", "", "the `GPU`, by an id of \"fpm hardware spec list\"")
	amountVar(flags, &cmd.change.Bandwidth, "bandwidth", "assume this bandwidth in GB/s")
	amountVar(flags, &cmd.change.TFLOPS, "tflops", "assume these dense bf16 TFLOPS")
	amountVar(flags, &cmd.change.MemoryGB, "memory-gb", "assume this memory")
	amountVar(flags, &cmd.change.CoreClock, "core-clock", "assume this boost clock in MHz")
	amountVar(flags, &cmd.change.MemoryClock, "memory-clock", "assume this memory clock in MHz")
	markRequired(command, "on")
	return command
}

func (cmd *estimateCmd) run(ctx context.Context, args []string) error {
	sides, registry, err := cmd.openSides(ctx, args)
	if err != nil {
		return err
	}
	var archive estimate.Archive // nil if none is given
	if cmd.client != nil {
		archive = cmd.client.ForInspection()
	}
	e, err := estimate.Of(ctx, archive, sides[0], registry, cmd.gpu, cmd.change)
	if err != nil {
		return err
	}
	cmd.out.result(e, func() { cmd.print(e) })
	return nil
}

func (cmd *estimateCmd) print(e *estimate.Estimate) {
	round := compare.Round
	columns := cmd.out.columns()
	if e.Rows != nil {
		columns.row("PHASE", "BATCH", "PREFILL TOKENS", "KV TOKENS", "ESTIMATED ms", "LOW", "HIGH")
	} else {
		columns.row("MODEL", "WORKLOAD", "FIGURE", "ESTIMATE", "LOW", "HIGH")
	}
	for _, r := range e.Rows {
		columns.row(r.Phase, r.Batch, r.PrefillTokens, r.KVTokens, round(r.Latency), round(r.Low), round(r.High))
	}
	for _, r := range e.Runs {
		columns.row(r.Model, r.Workload, r.Figure, round(r.Value), round(r.Low), round(r.High))
	}
	columns.end()
	cmd.out.line("These are estimates for %s at %s GB/s and %s TFLOPS, not measurements.",
		e.GPU.ID, round(e.GPU.Bandwidth), round(e.GPU.BF16))
	cmd.out.line("Method: %s.", e.Method)
	cmd.out.line("The 90%% ranges come from %s.", e.Basis)
	for _, source := range e.Sources {
		cmd.out.line("From %s: %s; %d left out as contradicted", source.GPU, join(source.Submissions, ", "), source.Dropped)
	}
}
