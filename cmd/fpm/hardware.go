package main

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/projections/catalog"
)

func (a *app) hardwareCommand() *cobra.Command {
	return family("hardware", "Detect, attest, list and compare GPUs",
		a.hardwareProbeCommand(), a.hardwareAttestCommand(), a.hardwareListCommand(), a.hardwareCompareCommand(),
		a.specCommand())
}

const fromHelp = "read this saved report of nvidia-smi, amd-smi, rocm-smi or system_profiler, a `FILE`, " +
	"in place of this machine"

func readMachine(ctx context.Context, from string) (*hardware.Report, error) {
	if from == "" {
		return hardware.Probe(ctx)
	}
	return parseFile(from, document.MaxSize, hardware.Parse)
}

type hardwareProbeCmd struct {
	*app
	from string
}

func (a *app) hardwareProbeCommand() *cobra.Command {
	cmd := &hardwareProbeCmd{app: a}
	command := a.command(help{
		use:     "probe",
		short:   "Show this machine's GPUs and host, as an attestation would have them",
		example: "fpm hardware probe\nfpm hardware probe --from examples/h100/nvidia-smi-idle.xml",
	}, cmd.run)
	command.Flags().StringVar(&cmd.from, "from", "", fromHelp)
	return command
}

func (cmd *hardwareProbeCmd) run(ctx context.Context, _ []string) error {
	report, err := readMachine(ctx, cmd.from)
	if err != nil {
		return err
	}
	var builtin hardware.Registry
	machine := report.Machine(builtin, digest.Digest{})
	findings := builtin.Findings(machine.GPUs)
	result := document.Merge(document.ObjectOf(machine), document.Object{"findings": findings})
	cmd.out.result(result, func() { cmd.printMachine(catalog.Attested{Machine: machine, Findings: findings}) })
	return nil
}

type hardwareAttestCmd struct {
	*app
	from   string
	system string
}

type attestedView struct {
	ID digest.Digest `json:"id"`
	catalog.Attested
	receiptView
}

func (a *app) hardwareAttestCommand() *cobra.Command {
	cmd := &hardwareAttestCmd{app: a}
	command := a.command(help{
		use:     "attest",
		short:   "Sign the claim that you have this machine, for submissions to cite (labs)",
		example: "fpm hardware attest --from examples/h100/nvidia-smi-idle.xml --system node-7",
	}, cmd.run)
	flags := command.Flags()
	flags.StringVar(&cmd.from, "from", "", fromHelp)
	flags.StringVar(&cmd.system, "system", "",
		"your public `NAME` for the machine (default: the one that it had, or one made from its cards)")
	return command
}

func (cmd *hardwareAttestCmd) run(ctx context.Context, _ []string) error {
	report, err := readMachine(ctx, cmd.from)
	if err != nil {
		return err
	}
	c, err := cmd.open(ctx, toSign)
	if err != nil {
		return err
	}
	attested, receipt, err := c.Attest(ctx, report, cmd.system)
	if err != nil {
		return err
	}
	cmd.sayIfNoEffect(receipt)
	view := attestedView{ID: attested.ID, Attested: attested, receiptView: viewReceipt(receipt)}
	cmd.out.result(view, func() { cmd.printMachine(attested) })
	return nil
}

type hardwareListCmd struct {
	*app
	member string
	latest bool
}

func (a *app) hardwareListCommand() *cobra.Command {
	cmd := &hardwareListCmd{app: a}
	command := a.command(help{
		use:     "list",
		short:   "List each member's systems and cards over time, with what changed",
		example: "fpm hardware list --member lab-a",
	}, a.with(toRead, cmd.run))
	flags := command.Flags()
	flags.StringVar(&cmd.member, "member", "", "only those of the member with this `NAME`")
	flags.BoolVar(&cmd.latest, "latest", false, "only each system's latest attestation")
	return command
}

func (cmd *hardwareListCmd) run(ctx context.Context, c *client.Client, _ []string) error {
	systems, err := c.Catalog.Systems(ctx, catalog.SystemsQuery{Member: cmd.member, History: !cmd.latest})
	if err != nil {
		return err
	}
	return listing(cmd.out, cmd.printMachine, itemsOf(systems))
}

func (a *app) printMachine(m catalog.Attested) {
	if m.Member != "" {
		a.out.line("%s of %s: attestation %s at %s, event %d", m.System, m.Member, m.ID.Short(), m.Time, m.Index)
	}
	if m.Host.OS != nil {
		a.out.line("  host: %s, %s cores, %s MiB, %s",
			compare.Show(m.Host.CPU), compare.Show(m.Host.Cores), compare.Show(m.Host.MemoryMiB), compare.Show(m.Host.OS))
	}
	a.out.line("  %s (%s)", count(len(m.GPUs), "GPU"), m.Source)
	if len(m.GPUs) > 0 {
		columns := a.out.columns()
		cardHeadings(columns, "NAME", "PCI ID")
		for _, card := range m.GPUs {
			cardRow(columns, compare.Show(card.Name), compare.Show(card.PCIID), card)
		}
		columns.end()
	}
	for _, change := range m.Changes {
		a.out.line("  changed: %s", change)
	}
	a.printFindings("  ", m.Findings)
}

// cardHeadings and cardRow write a list of cards, after two columns that tell them apart.
func cardHeadings(columns columns, first, second string) {
	columns.row("  "+first, second,
		"MEMORY MiB", "CORE MHz", "MEMORY MHz", "LIMIT W", "DEFAULT W", "VBIOS", "DRIVER", "TUNING")
}

func cardRow(columns columns, first, second string, card events.Card) {
	columns.row("  "+first, second,
		compare.Show(card.MemoryMiB), compare.Show(card.MaxSMClock), compare.Show(card.MaxMemClock),
		compare.Show(card.PowerLimit), compare.Show(card.DefaultPowerLimit),
		compare.Show(card.VBIOS), compare.Show(card.Driver), hardware.Tuning(card))
}

func (a *app) hardwareCompareCommand() *cobra.Command {
	return a.command(help{
		use:     "compare [GPU]",
		short:   "Set the members' cards of each model, or of one, side by side",
		example: "fpm hardware compare h100_sxm",
	}, a.with(toRead, a.compareCards))
}

func (a *app) compareCards(ctx context.Context, c *client.Client, args []string) error {
	gpu := "" // every model
	if len(args) > 0 {
		gpu = args[0]
	}
	models, err := c.Catalog.CardsByModel(ctx, gpu)
	if err != nil {
		return err
	}
	return listing(a.out, a.printCardModel, itemsOf(models))
}

func (a *app) printCardModel(model client.CardModel) {
	differences := cmp.Or(join(model.Differences, ", "), "nothing that is reported")
	a.out.line("%s: %s, which differ in %s", model.Model, count(len(model.Cards), "card"), differences)
	columns := a.out.columns()
	cardHeadings(columns, "MEMBER", "SYSTEM")
	for _, card := range model.Cards {
		cardRow(columns, card.Member, card.System, card.Card)
	}
	columns.end()
}
