package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/fpm/internal/client"
	"example.com/fpm/internal/transfer"
)

func (a *app) export() *cobra.Command {
	var at moment
	options := transfer.ExportOptions{Progress: a.progress}
	command := a.command("export DIR", "Write the current tables as a checkout, with manifests and catalog", "fpm export ./dataset\nfpm sources > sources.json",
		a.with(reading, func(ctx context.Context, c *client.Client, args []string) error {
			options.Dir, options.At = args[0], at.Moment
			result, err := transfer.Export(ctx, c, options)
			if err == nil {
				for _, caveat := range result.Caveats {
					a.say("warning: %s", caveat)
				}
				a.out.result(result, func() {
					a.out.line("wrote %s to %s, as of %d events", count(result.Tables, "current table"), result.Dir, result.Size)
				})
			}
			return err
		}))
	command.Flags().Var(&at, "at", atHelp)
	command.Flags().StringVar(&options.Where, "where", "", "only those that match this `CEL` expression, such as !borrowed")
	command.Flags().StringVar(&options.DatasetID, "dataset-id", "", "the catalog's dataset_id, as `TEXT` (default: fpm/ and the archive's id)")
	command.Flags().BoolVar(&options.Overwrite, "overwrite", false, "replace the data and catalog folders of DIR whole")
	return command
}
