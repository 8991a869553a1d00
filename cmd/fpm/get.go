package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/projections/catalog"
)

type getCmd struct {
	*app
	dir     string
	options client.FetchOptions
}

func (a *app) getCommand() *cobra.Command {
	cmd := &getCmd{app: a}
	command := a.command(help{
		use:     "get REF -o DIR",
		short:   "Write a submission's files, checked against its signed event",
		example: "fpm get 3f80617c -o ./table",
	}, a.withRefs(toRead, cmd.run))
	flags := command.Flags()
	flags.StringVarP(&cmd.dir, "output", "o", "", "the folder `DIR` to write to")
	flags.BoolVar(&cmd.options.Force, "force", false, "fetch a withdrawn or superseded table")
	flags.BoolVar(&cmd.options.Overwrite, "overwrite", false, "replace other files of the same names in DIR")
	markRequired(command, "output")
	return command
}

func (cmd *getCmd) run(ctx context.Context, c *client.Client, refs []catalog.Ref) error {
	cmd.options.Warn = func(warning string) { cmd.say("warning: %s", warning) }
	fetched, err := c.Fetch(client.WithProgress(ctx, cmd.progress("fetching")), refs[0], cmd.dir, cmd.options)
	if err != nil {
		return err
	}
	cmd.out.result(fetched.Reported, func() {
		for _, path := range fetched.Paths {
			cmd.out.line("%s", path)
		}
	})
	return nil
}
