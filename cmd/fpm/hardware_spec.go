package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/events"
	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
)

func (a *app) specCommand() *cobra.Command {
	return family("spec", "List and add models of GPU", a.specListCommand(), a.specAddCommand())
}

// registry has the built-in models of GPU, and the archive's too if an archive is given.
func (a *app) registry(ctx context.Context) (hardware.Registry, error) {
	if a.location() == "" {
		var builtin hardware.Registry
		return builtin, nil
	}
	c, err := a.open(ctx, toRead)
	if err != nil {
		return nil, err
	}
	return c.Catalog.GPUSpecs(ctx)
}

func (a *app) specListCommand() *cobra.Command {
	return a.command(help{
		use:     "list",
		short:   "List the models of GPU: the built-in ones, and the archive's",
		example: "fpm hardware spec list",
	}, a.listSpecs)
}

func (a *app) listSpecs(ctx context.Context, _ []string) error {
	registry, err := a.registry(ctx)
	if err != nil {
		return err
	}
	a.out.result(registry.All(), func() { a.printSpecs(registry) })
	return nil
}

func (a *app) printSpecs(registry hardware.Registry) {
	known := func(value float64) string { return compare.Show(hardware.Known(value)) }
	columns := a.out.columns()
	columns.row("ID", "NAME", "GB", "GB/s", "BF16 TFLOPS", "FP8", "FP4", "TDP W", "PCI IDS")
	for _, s := range registry.All() {
		columns.row(s.ID, s.Name, known(s.MemoryGB), known(s.Bandwidth),
			known(s.BF16), known(s.FP8), known(s.FP4), known(s.TDP), join(s.PCIIDs, ","))
	}
	columns.end()
}

type specAddCmd struct {
	*app
	spec events.Spec
}

func (a *app) specAddCommand() *cobra.Command {
	cmd := &specAddCmd{app: a}
	command := a.command(help{
		use:   "add ID --name NAME --sources TEXT",
		short: "Add a model of GPU, released or not, or replace one whole (admins)",
		example: "fpm hardware spec add x900 --name 'Example X900' --bandwidth 9000 --bf16 3000 --memory-gb 256 " +
			"--sources 'made up for this example'",
	}, a.with(toSign, cmd.run))
	flags, spec := command.Flags(), &cmd.spec
	flags.StringVar(&spec.Name, "name", "", "the `NAME` that its driver reports")
	flags.StringVar(&spec.Sources, "sources", "", "where the figures come from, as `TEXT`")
	flags.StringVar(&spec.Family, "family", "", "the `NAME` that it shares with cards of the same design")
	flags.StringVar(&spec.MemoryType, "memory-type", "", "a `NAME` such as HBM3e")
	flags.StringSliceVar(&spec.PCIIDs, "pci-id", nil, "an `ID` such as 10de:2330; repeat for several")
	amountVar(flags, &spec.Bandwidth, "bandwidth", "the memory's bandwidth in GB/s")
	amountVar(flags, &spec.BF16, "bf16", "dense bf16 TFLOPS")
	amountVar(flags, &spec.FP8, "fp8", "dense fp8 TFLOPS")
	amountVar(flags, &spec.FP4, "fp4", "dense fp4 TFLOPS")
	amountVar(flags, &spec.MemoryGB, "memory-gb", "the memory in GB")
	amountVar(flags, &spec.TDP, "tdp", "the rated power in W")
	amountVar(flags, &spec.BoostClock, "boost-clock", "the boost clock in MHz")
	amountVar(flags, &spec.MemoryClock, "memory-clock", "the peak memory clock in MHz")
	markRequired(command, "name", "sources")
	return command
}

func (cmd *specAddCmd) run(ctx context.Context, c *client.Client, args []string) error {
	spec := cmd.spec
	spec.ID = strings.ToLower(args[0])
	for i, id := range spec.PCIIDs {
		spec.PCIIDs[i] = strings.ToLower(strings.TrimSpace(id))
	}
	receipt, err := c.Admin.AddSpec(ctx, spec)
	if err != nil {
		return err
	}
	cmd.printAct(receipt, document.ObjectOf(spec), "the registry has "+spec.ID)
	return nil
}
