package main

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"example.com/fpm/fault"
	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// maxCompared bounds the submissions that --where may add, since each is fetched.
const maxCompared = 200

type compareCmd struct {
	*app
	where  string
	csv    bool
	prices compare.Prices
}

func (a *app) compareCommand() *cobra.Command {
	cmd := &compareCmd{app: a}
	command := a.command(help{
		use:   "compare [REF|PATH...]",
		short: "Say which hardware or model is faster, cheaper or better, on matching work",
		example: "fpm compare examples/runs/h100.json examples/runs/h200.json --kwh 0.15\n" +
			`fpm compare --where 'identity.model_path == "example/dense-8b"' --gpu-hour h100_sxm=2.50 --csv`,
	}, cmd.run)
	flags := command.Flags()
	flags.StringVar(&cmd.where, "where", "",
		"add the reviewed submissions that match this `CEL` expression (default, with no REF: all)")
	flags.BoolVar(&cmd.csv, "csv", false, "print the table as CSV")
	addPriceFlags(flags, &cmd.prices)
	return command
}

func (cmd *compareCmd) run(ctx context.Context, args []string) error {
	sides, registry, err := cmd.openSides(ctx, args)
	if err != nil {
		return err
	}
	if len(args) == 0 || cmd.where != "" {
		more, err := cmd.reviewedSides(ctx, registry)
		if err != nil {
			return err
		}
		sides = append(sides, more...)
	}
	result, err := compare.Compare(sides, cmd.prices)
	if err != nil {
		return err
	}
	if result.Unmatched != nil {
		cmd.say("left out, for sharing no work with the others: %s", join(result.Unmatched, ", "))
	}
	cmd.out.result(result, func() { cmd.print(result) })
	return nil
}

// openSides opens what each argument names, and returns the registry of GPUs that it read them with.
func (a *app) openSides(ctx context.Context, args []string) ([]*compare.Side, hardware.Registry, error) {
	registry, err := a.registry(ctx)
	if err != nil {
		return nil, nil, err
	}
	var sides []*compare.Side
	for _, arg := range args {
		side, err := a.openSide(ctx, arg, registry)
		if err != nil {
			return nil, nil, err
		}
		sides = append(sides, side)
	}
	return sides, registry, nil
}

// openSide opens a path if there is one of that name, and otherwise a REF.
func (a *app) openSide(ctx context.Context, arg string, registry hardware.Registry) (*compare.Side, error) {
	if exists(arg) {
		return compare.Read(arg, registry)
	}
	ref, err := catalog.ParseRef(arg)
	if err != nil {
		return compare.Read(arg, registry) // which says that there is no such file
	}
	c, err := a.open(ctx, toRead)
	if err != nil {
		return nil, err
	}
	found, err := c.Catalog.Find(ctx, catalog.Lookup{Ref: ref})
	if err != nil {
		return nil, err
	}
	return compare.Fetch(ctx, c.ForInspection(), found.View, registry)
}

// reviewedSides fetches the reviewed submissions that match --where.
func (cmd *compareCmd) reviewedSides(ctx context.Context, registry hardware.Registry) ([]*compare.Side, error) {
	c, err := cmd.open(ctx, toRead)
	if err != nil {
		return nil, err
	}
	var submissions []*catalog.Submission
	query := catalog.Query{Statuses: []ledger.Status{ledger.Reviewed}, Where: cmd.where}
	for submission, err := range c.Catalog.List(ctx, query) {
		if err != nil {
			return nil, err
		}
		if len(submissions) == maxCompared {
			return nil, fault.Refused.Errorf("more than %d reviewed submissions match", maxCompared).
				Hintf("narrow them with --where")
		}
		submissions = append(submissions, submission)
	}
	return compare.FetchAll(ctx, c.ForInspection(), submissions, registry)
}

func (cmd *compareCmd) print(result compare.Result) {
	if cmd.csv {
		cmd.out.csv(comparisonRecords(result))
		return
	}
	for _, comparison := range result.Comparisons {
		cmd.printComparison(comparison)
	}
}

func (cmd *compareCmd) printComparison(comparison compare.Comparison) {
	measures := comparison.Known()
	headings := []any{"SOURCE", "MODEL", "GPU", "SPEED"}
	for _, measure := range measures {
		headings = append(headings, strings.ToUpper(measure.Heading))
	}
	columns := cmd.out.columns()
	columns.row(headings...)
	for _, row := range comparison.Rows {
		cells := []any{row.Source, cmp.Or(row.Model, "-"), cmp.Or(row.GPU, "-"), compare.Show(row.Speed)}
		for _, measure := range measures {
			cells = append(cells, compare.Show(measure.Value(row)))
		}
		columns.row(cells...)
	}
	columns.end()
	cmd.out.line("%s", comparison.Sentence)
	if comparison.Caveats != nil {
		cmd.out.line("Mind that %s.", join(comparison.Caveats, "; "))
	}
	cmd.out.line("")
}

func comparisonRecords(result compare.Result) [][]string {
	header := []string{"work", "source", "model", "gpu", "relative_speed"}
	for _, measure := range compare.Measures {
		header = append(header, measure.Name)
	}
	records := [][]string{header}
	for _, comparison := range result.Comparisons {
		for _, row := range comparison.Rows {
			record := []string{comparison.Work, row.Source, row.Model, row.GPU, unrounded(row.Speed)}
			for _, measure := range compare.Measures {
				record = append(record, unrounded(measure.Value(row)))
			}
			records = append(records, record)
		}
	}
	return records
}

func unrounded(value *float64) string {
	if value == nil {
		return ""
	}
	return strconv.FormatFloat(*value, 'f', -1, 64)
}
