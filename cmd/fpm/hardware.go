package main

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/projections/catalog"
)

func (a *app) hardware() *cobra.Command {
	return family("hardware", "Detect, attest, list and compare GPUs", a.hardwareProbe(), a.hardwareAttest(), a.hardwareList(), a.hardwareCompare(),
		family("spec", "List and add models of GPU", a.specList(), a.specAdd()))
}

const fromHelp = "read this saved report of nvidia-smi, amd-smi, rocm-smi or system_profiler, a `FILE`, in place of this machine"

func readMachine(ctx context.Context, from string) (*hardware.Report, error) {
	if from == "" {
		return hardware.Probe(ctx)
	}
	return parseFile(from, document.MaxSize, hardware.Parse)
}

// registry has the archive's specs too if an archive is given.
func (a *app) registry(ctx context.Context) (hardware.Registry, error) {
	if a.location() == "" {
		return nil, nil
	}
	c, err := a.open(ctx, reading)
	if err != nil {
		return nil, err
	}
	return c.Registry(ctx)
}

func (a *app) hardwareProbe() *cobra.Command {
	var from string
	command := a.command("probe", "Show this machine's GPUs and host, as an attestation would have them", "fpm hardware probe\nfpm hardware probe --from examples/h100/nvidia-smi-idle.xml",
		func(ctx context.Context, _ []string) error {
			report, err := readMachine(ctx, from)
			if err != nil {
				return err
			}
			var builtin hardware.Registry
			probed := catalog.Attested{Machine: report.Machine(builtin, digest.Digest{})}
			probed.Findings = builtin.Findings(probed.GPUs)
			a.out.result(document.Merge(document.ObjectOf(probed.Machine), document.Object{"findings": probed.Findings}), func() { a.printMachine(probed) })
			return nil
		})
	command.Flags().StringVar(&from, "from", "", fromHelp)
	return command
}

func (a *app) hardwareAttest() *cobra.Command {
	var from, system string
	command := a.command("attest", "Sign the claim that you have this machine, for submissions to cite (labs)", "fpm hardware attest --from examples/h100/nvidia-smi-idle.xml --system node-7",
		func(ctx context.Context, _ []string) error {
			report, err := readMachine(ctx, from)
			if err != nil {
				return err
			}
			c, err := a.open(ctx, signs)
			if err != nil {
				return err
			}
			attested, receipt, err := c.Attest(ctx, report, system)
			if err != nil {
				return err
			}
			a.noteRepeat(receipt)
			a.out.result(struct {
				ID digest.Digest `json:"id"`
				catalog.Attested
				receiptView
			}{attested.ID, attested, viewReceipt(receipt)}, func() { a.printMachine(attested) })
			return nil
		})
	command.Flags().StringVar(&from, "from", "", fromHelp)
	command.Flags().StringVar(&system, "system", "", "your public `NAME` for the machine (default: the one that it had, or one made from its cards)")
	return command
}

func (a *app) hardwareList() *cobra.Command {
	var request catalog.SystemsQuery
	var latest bool
	command := a.command("list", "List each member's systems and cards over time, with what changed", "fpm hardware list --member lab-a",
		a.with(reading, func(ctx context.Context, c *client.Client, _ []string) error {
			request.History = !latest
			all, err := c.Systems(ctx, request)
			if err == nil {
				a.out.result(all, func() {
					for _, attested := range all {
						a.printMachine(attested)
					}
				})
			}
			return err
		}))
	command.Flags().StringVar(&request.Member, "member", "", "only those of the member with this `NAME`")
	command.Flags().BoolVar(&latest, "latest", false, "only each system's latest attestation")
	return command
}

const cardHeadings = "MEMORY MiB\tCORE MHz\tMEMORY MHz\tLIMIT W\tDEFAULT W\tVBIOS\tDRIVER\tTUNING"

func cardCells(card events.Card) []any {
	return []any{compare.Show(card.MemoryMiB), compare.Show(card.MaxSMClock), compare.Show(card.MaxMemClock), compare.Show(card.PowerLimit), compare.Show(card.DefaultPowerLimit),
		compare.Show(card.VBIOS), compare.Show(card.Driver), hardware.Tuning(card)}
}

func (a *app) printMachine(m catalog.Attested) {
	if m.Member != "" {
		a.out.line("%s of %s: attestation %s at %s, event %d", m.System, m.Member, m.ID.Short(), m.Time, m.Index)
	}
	if h := m.Host; h.OS != nil {
		a.out.line("  host: %s, %s cores, %s MiB, %s", compare.Show(h.CPU), compare.Show(h.Cores), compare.Show(h.MemoryMiB), compare.Show(h.OS))
	}
	a.out.line("  %s (%s)", count(len(m.GPUs), "GPU"), m.Source)
	a.out.columns(func(line func(string, ...any)) {
		for i, card := range m.GPUs {
			if i == 0 {
				line("  NAME\tPCI ID\t" + cardHeadings)
			}
			cells(line, "  "+compare.Show(card.Name), append([]any{compare.Show(card.PCIID)}, cardCells(card)...)...)
		}
	})
	for _, change := range m.Changes {
		a.out.line("  changed: %s", change)
	}
	for _, finding := range m.Findings {
		a.out.line("  %s: %s", finding.Severity, finding.String())
	}
}

func (a *app) hardwareCompare() *cobra.Command {
	return a.command("compare [GPU]", "Set the members' cards of each model, or of one, side by side", "fpm hardware compare h100_sxm",
		a.with(reading, func(ctx context.Context, c *client.Client, args []string) error {
			models, err := c.CardsByModel(ctx, cmp.Or(args...))
			if err == nil {
				a.out.result(models, func() { a.printModels(models) })
			}
			return err
		}))
}

func (a *app) printModels(models []client.CardModel) {
	for _, model := range models {
		a.out.line("%s: %s, which differ in %s", model.Model, count(len(model.Cards), "card"), cmp.Or(join(model.Differences, ", "), "nothing that is reported"))
		a.out.columns(func(line func(string, ...any)) {
			line("  MEMBER\tSYSTEM\t" + cardHeadings)
			for _, card := range model.Cards {
				cells(line, "  "+card.Member, append([]any{card.System}, cardCells(card.Card)...)...)
			}
		})
	}
}

func (a *app) specList() *cobra.Command {
	return a.command("list", "List the models of GPU: the built-in ones, and the archive's", "fpm hardware spec list", func(ctx context.Context, _ []string) error {
		registry, err := a.registry(ctx)
		if err != nil {
			return err
		}
		a.out.result(registry.All(), func() {
			a.out.columns(func(line func(string, ...any)) {
				line("ID\tNAME\tGB\tGB/s\tBF16 TFLOPS\tFP8\tFP4\tTDP W\tPCI IDS")
				for _, s := range registry.All() {
					known := func(value float64) string { return compare.Show(hardware.Known(value)) }
					cells(line, s.ID, s.Name, known(s.MemoryGB), known(s.Bandwidth), known(s.BF16), known(s.FP8), known(s.FP4), known(s.TDP), join(s.PCIIDs, ","))
				}
			})
		})
		return nil
	})
}

func (a *app) specAdd() *cobra.Command {
	var spec events.Spec
	command := a.command("add ID --name NAME --sources TEXT", "Add a model of GPU, released or not, or replace one whole (admins)",
		"fpm hardware spec add x900 --name 'Example X900' --bandwidth 9000 --bf16 3000 --memory-gb 256 --sources 'made up for this example'",
		a.with(signs, func(ctx context.Context, c *client.Client, args []string) error {
			spec.ID = strings.ToLower(args[0])
			for i, id := range spec.PCIIDs {
				spec.PCIIDs[i] = strings.ToLower(strings.TrimSpace(id))
			}
			receipt, err := c.AddSpec(ctx, spec)
			return a.printAct(receipt, err, document.ObjectOf(spec), "the registry has "+spec.ID)
		}))
	flags := command.Flags()
	flags.StringVar(&spec.Name, "name", "", "the `NAME` that its driver reports")
	flags.StringVar(&spec.Sources, "sources", "", "where the figures come from, as `TEXT`")
	flags.StringVar(&spec.Family, "family", "", "the `NAME` that it shares with cards of the same design")
	flags.StringVar(&spec.MemoryType, "memory-type", "", "a `NAME` such as HBM3e")
	flags.StringSliceVar(&spec.PCIIDs, "pci-id", nil, "an `ID` such as 10de:2330; repeat for several")
	amounts(command, map[string]*float64{
		"bandwidth the memory's bandwidth in GB/s": &spec.Bandwidth, "bf16 dense bf16 TFLOPS": &spec.BF16, "fp8 dense fp8 TFLOPS": &spec.FP8,
		"fp4 dense fp4 TFLOPS": &spec.FP4, "memory-gb the memory in GB": &spec.MemoryGB, "tdp the rated power in W": &spec.TDP,
		"boost-clock the boost clock in MHz": &spec.BoostClock, "memory-clock the peak memory clock in MHz": &spec.MemoryClock,
	})
	return required(command, "name", "sources")
}
