package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/internal/dataset/checkout"
	"example.com/fpm/internal/formats/document"
)

type sourcesCmd struct {
	*app
	at moment
}

func (a *app) sourcesCommand() *cobra.Command {
	cmd := &sourcesCmd{app: a}
	command := a.command(help{
		use:     "sources",
		short:   "Print the REVIEWED and WITHDRAWN sets, as JSON",
		example: "fpm sources > sources.json",
	}, a.with(toRead, cmd.run))
	command.Flags().Var(&cmd.at, "at", atHelp)
	return command
}

func (cmd *sourcesCmd) run(ctx context.Context, c *client.Client, _ []string) error {
	sets := checkout.NewSourcesFile()
	err := c.Catalog.Sources(ctx, cmd.at.Moment, func(source client.Source) error {
		switch {
		case source.Redacted:
			sets.AddRedacted(source.Table)
		case source.Reviewed:
			return sets.AddReviewed(source.Table, source.RecordBytes)
		default:
			sets.AddWithdrawn(source.Table, source.Reason, source.Successor)
		}
		return nil
	})
	if err != nil {
		return err
	}
	cmd.out.jsonValue(sets)
	return nil
}

const sourcesHelp = "the reviewed and withdrawn lists, as a JSON `FILE` in the form that \"fpm sources\" prints"

func readSources(path string) (*checkout.Sources, error) {
	file, err := readFile(path, document.MaxSize)
	if err != nil {
		return nil, err
	}
	return checkout.ReadSources(*file)
}
