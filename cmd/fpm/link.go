package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
)

type linkCmd struct {
	*app
	forProgram bool
}

func (a *app) linkCommand() *cobra.Command {
	cmd := &linkCmd{app: a}
	command := a.command(help{
		use:     "link",
		short:   "Print an address that lets your browser into the archive's pages; it lasts 5 minutes",
		example: "fpm link",
	}, a.with(toRead, cmd.run))
	command.Flags().BoolVar(&cmd.forProgram, "tree", false,
		"print one for --tree, curl or a feed reader, with a token that lasts 12 hours")
	return command
}

func (cmd *linkCmd) run(ctx context.Context, c *client.Client, _ []string) error {
	tickets, err := c.Operator.Tickets(ctx)
	if err != nil {
		return err
	}
	address := tickets.ForBrowser()
	if cmd.forProgram {
		address = tickets.ForProgram()
	}
	cmd.out.resultLine(map[string]any{"url": address}, "%s", address)
	return nil
}
