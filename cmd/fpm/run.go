package main

import (
	"context"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"example.com/fpm/fault"
	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/analysis/meter"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/formats/runs"
)

func (a *app) run() *cobra.Command {
	var path string
	var options meter.Options
	command := a.command("run COMMAND...", "Run a benchmark, and record what the hardware did meanwhile",
		"fpm run -o run.json --result bench.json -- vllm bench serve --save-result --result-filename bench.json\nfpm run read run.json", func(ctx context.Context, args []string) (err error) {
			if a.exitCode, err = meter.Record(ctx, args, path, options); err == nil {
				a.say("wrote %s", path)
			}
			return err
		})
	command.Use = "run -o FILE -- COMMAND..."
	command.Flags().SetInterspersed(false)
	command.Flags().StringVarP(&path, "output", "o", "", "the run `FILE` to write")
	command.Flags().StringVar(&options.Result, "result", "", "the `FILE` that the benchmark writes its own results to")
	command.Flags().StringVar(&options.Model, "model", "", "the model's `NAME`, if the results do not have it")
	command.Flags().StringVar(&options.GPUs, "gpus", "", "sample only these GPUs, a `LIST` of nvidia-smi's indexes such as 0,1 (default: all)")
	command.AddCommand(a.runRead())
	return required(command, "output")
}

type pricedRun struct {
	*runs.Run
	Cost runs.Cost `json:"cost"`
}

func (a *app) runRead() *cobra.Command {
	var prices compare.Prices
	var gpu string
	command := a.command("read FILE", "Show what a result of bakeoff, vLLM, SGLang, llama-bench, AIPerf or fpm run says", "fpm run read examples/runs/h100.json --kwh 0.15 --gpu-hour 2.50",
		func(_ context.Context, args []string) error {
			path := args[0]
			if result, isRun := dataset.FindRun(path); isRun {
				path = result
			}
			file, err := parseFile(path, document.MaxSize, runs.Parse)
			if err != nil {
				return fault.From(err, fault.Refused).Hintf("give the file as the benchmark wrote it; docs/runs.md lists the tools")
			}
			var builtin hardware.Registry
			spec, cards := runs.Model(builtin, file.Cards), len(file.Cards)
			if gpu != "" {
				if spec, cards = builtin.Named(gpu), max(cards, 1); spec == nil {
					return fault.Refused.Errorf("the registry has no GPU %.80q", gpu).Hintf(`"fpm hardware spec list" shows the ids`)
				}
			}
			file.Derive(spec, cards)
			findings, priced := append(builtin.Findings(file.Cards), file.Findings(path, spec, cards)...), make([]pricedRun, len(file.Runs))
			for i, r := range file.Runs {
				priced[i] = pricedRun{r, prices.On(hardware.Value(spec).ID).Of(r)}
			}
			a.out.result(map[string]any{"runs": priced, "gpus": file.Cards, "hardware_metrics": file.Whole, "stripped": file.Stripped, "findings": findings}, func() {
				a.printRuns(priced, file.Whole)
				a.printFindings(findings)
			})
			return nil
		})
	command.Flags().StringVar(&gpu, "gpu", "", "the model of `GPU`, if the file names none; one is assumed")
	return withPrices(command, &prices)
}

func (a *app) printRuns(all []pricedRun, whole *runs.Metrics) {
	a.out.columns(func(line func(string, ...any)) {
		fields := func(indent string, record any) {
			object := document.ObjectOf(record)
			for _, name := range slices.Sorted(maps.Keys(object)) {
				value, source := object[name], ""
				if metric, isMetric := value.(document.Object); isMetric {
					value, source = metric["value"], document.As[string](metric, "source")
				}
				if number, isFloat := value.(float64); isFloat {
					value = compare.Round(number)
				}
				if value != nil {
					cells(line, indent+name, value, source)
				}
			}
		}
		for i, r := range all {
			line("run %d\t%s\t", i+1, r.Workload.String())
			fields("  ", r.Run)
			fields("  ", r.Hardware)
			fields("  cost by ", r.Cost)
		}
		if whole != nil && len(all) > 1 {
			line("the whole command\t\t")
			fields("  ", whole)
		}
	})
}
