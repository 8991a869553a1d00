package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"example.com/fpm/fault"
	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/analysis/estimate"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// side opens a path if there is one of that name, and otherwise a REF.
func (a *app) side(ctx context.Context, arg string, registry hardware.Registry) (*compare.Side, error) {
	ref, notRef := catalog.ParseRef(arg)
	if _, err := os.Stat(arg); err == nil || notRef != nil {
		return compare.Read(arg, registry)
	}
	c, err := a.open(ctx, reading)
	if err != nil {
		return nil, err
	}
	found, err := c.Find(ctx, catalog.Lookup{Ref: ref})
	if err != nil {
		return nil, err
	}
	return compare.Fetch(ctx, c, found.View, registry)
}

// sides takes the reviewed submissions that match where there are no arguments.
func (a *app) sides(ctx context.Context, args []string, where string) (sides []*compare.Side, _ error) {
	const most = 200
	registry, err := a.registry(ctx)
	for i := 0; err == nil && i < len(args); i++ {
		var side *compare.Side
		side, err = a.side(ctx, args[i], registry)
		sides = append(sides, side)
	}
	if err != nil || (len(args) > 0 && where == "") {
		return sides, err
	}
	c, err := a.open(ctx, reading)
	if err != nil {
		return nil, err
	}
	var views []*catalog.Submission
	if err := c.List(ctx, catalog.Query{Statuses: []ledger.Status{ledger.Reviewed}, Where: where}, func(view *catalog.Submission) error {
		if views = append(views, view); len(views) > most {
			return fault.Refused.Errorf("more than %d reviewed submissions match", most).Hintf("narrow them with --where")
		}
		return nil
	}); err != nil {
		return nil, err
	}
	matching, err := compare.FetchAll(ctx, c, views, registry)
	return append(sides, matching...), err
}

func (a *app) compare() *cobra.Command {
	var prices compare.Prices
	var where string
	var asCSV bool
	command := a.command("compare [REF|PATH...]", "Say which hardware or model is faster, cheaper or better, on matching work",
		"fpm compare examples/runs/h100.json examples/runs/h200.json --kwh 0.15\n"+`fpm compare --where 'identity.model_path == "example/dense-8b"' --gpu-hour h100_sxm=2.50 --csv`,
		func(ctx context.Context, args []string) error {
			sides, err := a.sides(ctx, args, where)
			if err != nil {
				return err
			}
			result, err := compare.Compare(sides, prices)
			if err != nil {
				return err
			}
			if result.Unmatched != nil {
				a.say("left out, for sharing no work with the others: %s", join(result.Unmatched, ", "))
			}
			a.out.result(result, func() {
				if asCSV {
					a.out.csv(comparisonRecords(result))
					return
				}
				for _, c := range result.Comparisons {
					a.printComparison(c)
				}
			})
			return nil
		})
	command.Flags().StringVar(&where, "where", "", "add the reviewed submissions that match this `CEL` expression (default, with no REF: all)")
	command.Flags().BoolVar(&asCSV, "csv", false, "print the table as CSV")
	return withPrices(command, &prices)
}

func comparisonRecords(result compare.Result) [][]string {
	exact := func(value *float64) string {
		if value == nil {
			return ""
		}
		return strconv.FormatFloat(*value, 'f', -1, 64)
	}
	records := [][]string{{"work", "source", "model", "gpu", "relative_speed"}}
	for _, m := range compare.Measures {
		records[0] = append(records[0], m.Name)
	}
	for _, c := range result.Comparisons {
		for _, row := range c.Rows {
			record := []string{c.Work, row.Source, row.Model, row.GPU, exact(row.Speed)}
			for _, m := range compare.Measures {
				record = append(record, exact(m.Value(row)))
			}
			records = append(records, record)
		}
	}
	return records
}

func (a *app) printComparison(c compare.Comparison) {
	a.out.columns(func(line func(string, ...any)) {
		headings := []any{"MODEL", "GPU", "SPEED"}
		for _, m := range c.Known() {
			headings = append(headings, strings.ToUpper(m.Heading))
		}
		cells(line, "SOURCE", headings...)
		for _, row := range c.Rows {
			values := []any{cmp.Or(row.Model, "-"), cmp.Or(row.GPU, "-"), compare.Show(row.Speed)}
			for _, m := range c.Known() {
				values = append(values, compare.Show(m.Value(row)))
			}
			cells(line, row.Source, values...)
		}
	})
	a.out.line("%s", c.Sentence)
	if c.Caveats != nil {
		a.out.line("Mind that %s.", join(c.Caveats, "; "))
	}
	a.out.line("")
}

func (a *app) estimate() *cobra.Command {
	var gpu string
	var change estimate.Change
	command := a.command("estimate REF|PATH --on GPU", "Predict a table or a run on another GPU, with a range",
		"fpm estimate 3f80617c --on h200_sxm\nfpm estimate examples/h100/dense-8b --on h100_sxm --memory-clock 2800", func(ctx context.Context, args []string) error {
			registry, err := a.registry(ctx)
			if err != nil {
				return err
			}
			side, err := a.side(ctx, args[0], registry)
			if err != nil {
				return err
			}
			e, err := estimate.Of(ctx, a.client, side, registry, gpu, change)
			if err == nil {
				a.out.result(e, func() { a.printEstimate(e) })
			}
			return err
		})
	command.Flags().StringVar(&gpu, "on", "", "the `GPU`, by an id of \"fpm hardware spec list\"")
	amounts(command, map[string]*float64{
		"bandwidth assume this bandwidth in GB/s": &change.Bandwidth, "tflops assume these dense bf16 TFLOPS": &change.TFLOPS, "memory-gb assume this memory": &change.MemoryGB,
		"core-clock assume this boost clock in MHz": &change.CoreClock, "memory-clock assume this memory clock in MHz": &change.MemoryClock,
	})
	return required(command, "on")
}

func (a *app) printEstimate(e *estimate.Estimate) {
	round := compare.Round
	a.out.columns(func(line func(string, ...any)) {
		if e.Rows != nil {
			line("PHASE\tBATCH\tPREFILL TOKENS\tKV TOKENS\tESTIMATED ms\tLOW\tHIGH")
		} else {
			line("MODEL\tWORKLOAD\tFIGURE\tESTIMATE\tLOW\tHIGH")
		}
		for _, r := range e.Rows {
			cells(line, r.Phase, r.Batch, r.PrefillTokens, r.KVTokens, round(r.Latency), round(r.Low), round(r.High))
		}
		for _, r := range e.Runs {
			cells(line, r.Model, r.Workload, r.Figure, round(r.Value), round(r.Low), round(r.High))
		}
	})
	a.out.line("These are estimates for %s at %s GB/s and %s TFLOPS, not measurements.", e.GPU.ID, round(e.GPU.Bandwidth), round(e.GPU.BF16))
	a.out.line("Method: %s.\nThe 90%% ranges come from %s.", e.Method, e.Basis)
	for _, source := range e.Sources {
		a.out.line("From %s: %s; %d left out as contradicted", source.GPU, join(source.Submissions, ", "), source.Dropped)
	}
}

func (a *app) diff() *cobra.Command {
	return a.command("diff A B", "Show what changed between two tables, each a REF or a path", "fpm diff examples/h100/dense-8b examples/h100/dense-8b-rerun", func(ctx context.Context, args []string) error {
		sides, err := a.sides(ctx, args, "")
		if err == nil {
			d := compare.DiffOf(sides[0], sides[1])
			a.out.result(d, func() { a.printDiff(d) })
		}
		return err
	})
}

func (a *app) printDiff(d compare.Diff) {
	for _, c := range d.Identity {
		a.out.line("identity.%s: %s, then %s", c.Name, document.Show(c.Before), document.Show(c.After))
	}
	for _, c := range d.Files {
		a.out.line("file %s: %.12s, then %.12s", c.Name, cmp.Or(document.As[string](c.Before), "absent"), cmp.Or(document.As[string](c.After), "absent"))
	}
	a.out.line("coordinates: %d kept, %d added, %d lost", d.Coverage.Kept, d.Coverage.Added, d.Coverage.Lost)
	for _, s := range d.Phases {
		a.out.line("%s latency: %+.2f%% at the median of %d rows; from %+.2f%% to %+.2f%%, and four in five from %+.2f%% to %+.2f%%", s.Phase, s.Median, s.Rows, s.Least, s.Most, s.Low, s.High)
	}
	a.out.columns(func(line func(string, ...any)) {
		for i, r := range d.Worst {
			if i == 0 {
				line("PHASE\tBATCH\tPREFILL TOKENS\tKV TOKENS\tBEFORE ms\tAFTER ms\tCHANGE")
			}
			cells(line, r.Phase, r.Batch, r.PrefillTokens, r.KVTokens, compare.Round(r.Before), compare.Round(r.After), fmt.Sprintf("%+.2f%%", r.Change))
		}
	})
}
