package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/internal/dataset/transfer"
)

type exportCmd struct {
	*app
	at      moment
	options transfer.ExportOptions
}

func (a *app) exportCommand() *cobra.Command {
	cmd := &exportCmd{app: a, options: transfer.ExportOptions{Progress: a.progress}}
	command := a.command(help{
		use:     "export DIR",
		short:   "Write the current tables as a checkout, with manifests and catalog",
		example: "fpm export ./dataset\nfpm export ./dataset --overwrite --dry-run\nfpm sources > sources.json",
	}, a.with(toRead, cmd.run))
	flags := command.Flags()
	flags.Var(&cmd.at, "at", atHelp)
	flags.StringVar(&cmd.options.Where, "where", "", "only those that match this `CEL` expression, such as !borrowed")
	flags.StringVar(&cmd.options.DatasetID, "dataset-id", "",
		"the catalog's dataset_id, as `TEXT` (default: the imported one, or the one in DIR, or fpm/ and the archive's id)")
	flags.BoolVar(&cmd.options.Overwrite, "overwrite", false,
		"replace the checkout in DIR; no bytes that the archive lacks are removed")
	flags.BoolVar(&cmd.options.DryRun, "dry-run", false, "say what would be written and removed, and stop")
	return command
}

func (cmd *exportCmd) run(ctx context.Context, c *client.Client, args []string) error {
	cmd.options.Dir = args[0]
	cmd.options.At = cmd.at.Moment
	result, err := transfer.Export(ctx, c, cmd.options)
	if err != nil {
		return err
	}
	for _, caveat := range result.Caveats {
		cmd.say("warning: %s", caveat)
	}
	for _, table := range result.LeftOut {
		cmd.say("warning: submission %.12s (table %s) is current, and is left out: %s",
			table.ID, table.SHA256.Short(), table.Reason)
	}
	cmd.out.result(result, func() { cmd.print(result) })
	return nil
}

func (cmd *exportCmd) print(result *transfer.Exported) {
	did := func(past, infinitive string) string { return doneOrWould(result.DryRun, past, infinitive) }
	for _, file := range result.Removed {
		cmd.out.line("%s %s", did("removed", "remove"), file)
	}
	for _, file := range result.Replaced {
		cmd.out.line("%s %s", did("replaced", "replace"), file)
	}
	for _, file := range result.SetAside {
		cmd.out.line("%s %s to %s, since the archive lacks it", did("moved", "move"), file.From, file.To)
	}
	for _, file := range result.Kept {
		cmd.out.line("%s %s, which the archive lacks", did("kept", "keep"), file)
	}
	tables := count(result.Tables, "current table")
	if !result.Complete {
		tables = fmt.Sprintf("only %d of %s", result.Tables, count(result.Tables+len(result.LeftOut), "current table"))
	}
	cmd.out.line("%s %s to %s, as of %d events", did("wrote", "write"), tables, result.Dir, result.Size)
}

func doneOrWould(dryRun bool, past, infinitive string) string {
	if dryRun {
		return "would " + infinitive
	}
	return past
}
