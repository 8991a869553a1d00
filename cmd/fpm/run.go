package main

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/analysis/meter"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/formats/runs"
)

type runCmd struct {
	*app
	path    string
	options meter.Options
}

func (a *app) runCommand() *cobra.Command {
	cmd := &runCmd{app: a}
	command := a.command(help{
		use:   "run COMMAND...",
		short: "Run a benchmark, and record what the hardware did meanwhile",
		example: "fpm run -o run.json --result bench.json -- vllm bench serve --save-result --result-filename bench.json\n" +
			"fpm run read run.json",
	}, cmd.run)
	command.Use = "run -o FILE -- COMMAND..." // help.use needs the arguments before the flags
	flags := command.Flags()
	flags.SetInterspersed(false)
	flags.StringVarP(&cmd.path, "output", "o", "", "the run `FILE` to write")
	flags.StringVar(&cmd.options.Result, "result", "", "the `FILE` that the benchmark writes its own results to")
	flags.StringVar(&cmd.options.Model, "model", "", "the model's `NAME`, if the results do not have it")
	flags.StringVar(&cmd.options.GPUs, "gpus", "",
		"sample only these GPUs, a `LIST` of nvidia-smi's indexes such as 0,1 (default: all)")
	markRequired(command, "output")
	command.AddCommand(a.runReadCommand())
	return command
}

func (cmd *runCmd) run(ctx context.Context, args []string) error {
	exitCode, err := meter.Record(ctx, args, cmd.path, cmd.options)
	cmd.exitCode = exitCode
	if err != nil {
		return err
	}
	cmd.say("wrote %s", cmd.path)
	return nil
}

type runReadCmd struct {
	*app
	gpu    string
	prices compare.Prices
}

type pricedRun struct {
	*runs.Run
	Cost runs.Cost `json:"cost"`
}

func (a *app) runReadCommand() *cobra.Command {
	cmd := &runReadCmd{app: a}
	command := a.command(help{
		use:     "read FILE",
		short:   "Show what a result of bakeoff, vLLM, SGLang, llama-bench, AIPerf or fpm run says",
		example: "fpm run read examples/runs/h100.json --kwh 0.15 --gpu-hour 2.50",
	}, cmd.run)
	flags := command.Flags()
	flags.StringVar(&cmd.gpu, "gpu", "", "the model of `GPU`, if the file names none; one is assumed")
	addPriceFlags(flags, &cmd.prices)
	return command
}

func (cmd *runReadCmd) run(_ context.Context, args []string) error {
	path := args[0]
	if found, ok := dataset.FindRun(path); ok {
		path = found
	}
	file, err := parseFile(path, document.MaxSize, runs.Parse)
	if err != nil {
		return fault.From(err, fault.Refused).Hintf("give the file as the benchmark wrote it; docs/runs.md lists the tools")
	}
	var builtin hardware.Registry
	spec, cards, err := cmd.assumedGPUs(builtin, file.Cards)
	if err != nil {
		return err
	}
	file.Derive(spec, cards)
	findings := append(builtin.Findings(file.Cards), file.Findings(path, spec, cards)...)
	prices := cmd.prices.On(hardware.Value(spec).ID)
	var priced []pricedRun
	for _, r := range file.Runs {
		priced = append(priced, pricedRun{Run: r, Cost: prices.Of(r)})
	}
	result := map[string]any{
		"runs":             priced,
		"gpus":             file.Cards,
		"hardware_metrics": file.Whole,
		"stripped":         file.Stripped,
		"findings":         findings,
	}
	cmd.out.result(result, func() { cmd.print(priced, file.Whole, findings) })
	return nil
}

// assumedGPUs returns the model that --gpu names, or else the file's, which may be nil; and how many there were.
func (cmd *runReadCmd) assumedGPUs(registry hardware.Registry, cards []events.Card) (*events.Spec, int, error) {
	if cmd.gpu == "" {
		return runs.Model(registry, cards), len(cards), nil
	}
	spec := registry.Named(cmd.gpu)
	if spec == nil {
		return nil, 0, fault.Refused.Errorf("the registry has no GPU %.80q", cmd.gpu).
			Hintf(`"fpm hardware spec list" shows the ids`)
	}
	return spec, max(len(cards), 1), nil
}

func (cmd *runReadCmd) print(priced []pricedRun, whole *runs.Metrics, findings []events.Finding) {
	columns := cmd.out.columns()
	for i, r := range priced {
		columns.row(fmt.Sprint("run ", i+1), r.Workload.String(), "")
		figureRows(columns, "  ", r.Run)
		figureRows(columns, "  ", r.Hardware)
		figureRows(columns, "  cost by ", r.Cost)
	}
	if whole != nil && len(priced) > 1 {
		columns.row("the whole command", "", "")
		figureRows(columns, "  ", whole)
	}
	columns.end()
	cmd.printFindings("", findings)
}

// figureRows writes the name, the value and any source of each JSON field of the record that has a value.
func figureRows(columns columns, prefix string, record any) {
	object := document.ObjectOf(record)
	for _, name := range slices.Sorted(maps.Keys(object)) {
		value, source := object[name], ""
		if metric, ok := value.(document.Object); ok {
			value, source = metric["value"], document.As[string](metric, "source")
		}
		if number, ok := value.(float64); ok {
			value = compare.Round(number)
		}
		if value != nil {
			columns.row(prefix+name, value, source)
		}
	}
}
