package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/formats/document"
)

func (a *app) diffCommand() *cobra.Command {
	return a.command(help{
		use:     "diff A B",
		short:   "Show what changed between two tables, each a REF or a path",
		example: "fpm diff examples/h100/dense-8b examples/h100/dense-8b-rerun",
	}, a.showDiff)
}

func (a *app) showDiff(ctx context.Context, args []string) error {
	sides, _, err := a.openSides(ctx, args)
	if err != nil {
		return err
	}
	diff := compare.DiffOf(sides[0], sides[1])
	a.out.result(diff, func() { a.printDiff(diff) })
	return nil
}

func (a *app) printDiff(diff compare.Diff) {
	for _, change := range diff.Identity {
		a.out.line("identity.%s: %s, then %s", change.Name, document.Show(change.Before), document.Show(change.After))
	}
	for _, change := range diff.Files {
		a.out.line("file %s: %.12s, then %.12s", change.Name, digestOrAbsent(change.Before), digestOrAbsent(change.After))
	}
	a.out.line("coordinates: %d kept, %d added, %d lost", diff.Coverage.Kept, diff.Coverage.Added, diff.Coverage.Lost)
	for _, s := range diff.Phases {
		a.out.line("%s latency: %s at the median of %d rows; from %s to %s, and four in five from %s to %s",
			s.Phase, percent(s.Median), s.Rows, percent(s.Least), percent(s.Most), percent(s.Low), percent(s.High))
	}
	if len(diff.Worst) == 0 {
		return
	}
	columns := a.out.columns()
	columns.row("PHASE", "BATCH", "PREFILL TOKENS", "KV TOKENS", "BEFORE ms", "AFTER ms", "CHANGE")
	for _, r := range diff.Worst {
		before, after := compare.Round(r.Before), compare.Round(r.After)
		columns.row(r.Phase, r.Batch, r.PrefillTokens, r.KVTokens, before, after, percent(r.Change))
	}
	columns.end()
}

func digestOrAbsent(value any) string { return cmp.Or(document.As[string](value), "absent") }

func percent(change float64) string { return fmt.Sprintf("%+.2f%%", change) }
