package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/events"
	"example.com/fpm/projections/catalog"
)

type supersedeCmd struct {
	*app
	vote events.Supersede
}

func (a *app) supersedeCommand() *cobra.Command {
	cmd := &supersedeCmd{app: a}
	command := a.command(help{
		use:     "supersede OLD NEW --reason TEXT",
		short:   "Replace a table by a reviewed one; takes the quorum (reviewers)",
		example: "fpm supersede 0111f283 0a7d6233 --reason 'measured again with device events'",
	}, a.withRefs(toSign, cmd.run))
	flags := command.Flags()
	flags.StringVar(&cmd.vote.Reason, "reason", "", shownReasonHelp)
	flags.BoolVar(&cmd.vote.AllowCoverageLoss, "allow-coverage-loss", false,
		"accept that NEW lacks coordinates that OLD has")
	markRequired(command, "reason")
	return command
}

func (cmd *supersedeCmd) run(ctx context.Context, c *client.Client, refs []catalog.Ref) error {
	old, err := c.Lifecycle.Target(ctx, refs[0], catalog.ToChange)
	if err != nil {
		return err
	}
	successor, err := c.Lifecycle.Target(ctx, refs[1], catalog.ToChange)
	if err != nil {
		return err
	}
	receipt, err := c.Lifecycle.Supersede(ctx, old, successor, cmd.vote)
	if err != nil {
		return err
	}
	return cmd.reportOutcome(ctx, c, receipt, old.Subject().Digest.SHA256)
}
