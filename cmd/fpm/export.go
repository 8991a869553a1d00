package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/internal/dataset/transfer"
)

func (a *app) export() *cobra.Command {
	var at moment
	options := transfer.ExportOptions{Progress: a.progress}
	command := a.command("export DIR", "Write the current tables as a checkout, with manifests and catalog",
		"fpm export ./dataset\nfpm export ./dataset --overwrite --dry-run\nfpm sources > sources.json",
		a.with(reading, func(ctx context.Context, c *client.Client, args []string) error {
			options.Dir, options.At = args[0], at.Moment
			result, err := transfer.Export(ctx, c, options)
			if err != nil {
				return err
			}
			for _, caveat := range result.Caveats {
				a.say("warning: %s", caveat)
			}
			for _, table := range result.LeftOut {
				a.say("warning: submission %.12s (table %s) is current, and is left out: %s",
					table.ID, table.SHA256.Short(), table.Reason)
			}
			a.out.result(result, func() { a.printExport(result) })
			return nil
		}))
	flags := command.Flags()
	flags.Var(&at, "at", atHelp)
	flags.StringVar(&options.Where, "where", "", "only those that match this `CEL` expression, such as !borrowed")
	flags.StringVar(&options.DatasetID, "dataset-id", "",
		"the catalog's dataset_id, as `TEXT` (default: the imported one, or the one in DIR, or fpm/ and the archive's id)")
	flags.BoolVar(&options.Overwrite, "overwrite", false,
		"replace the checkout in DIR; no bytes that the archive lacks are removed")
	flags.BoolVar(&options.DryRun, "dry-run", false, "say what would be written and removed, and stop")
	return command
}

func (a *app) printExport(result *transfer.Exported) {
	tense := func(done, planned string) string {
		if result.DryRun {
			return "would " + planned
		}
		return done
	}
	for _, file := range result.Removed {
		a.out.line("%s %s", tense("removed", "remove"), file)
	}
	for _, file := range result.Replaced {
		a.out.line("%s %s", tense("replaced", "replace"), file)
	}
	for _, file := range result.SetAside {
		a.out.line("%s %s to %s, since the archive lacks it", tense("moved", "move"), file.From, file.To)
	}
	for _, file := range result.Kept {
		a.out.line("%s %s, which the archive lacks", tense("kept", "keep"), file)
	}
	tables := count(result.Tables, "current table")
	if !result.Complete {
		tables = fmt.Sprintf("only %d of %s", result.Tables, count(result.Tables+len(result.LeftOut), "current table"))
	}
	a.out.line("%s %s to %s, as of %d events", tense("wrote", "write"), tables, result.Dir, result.Size)
}
