package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/projections/catalog"
)

type reinstateCmd struct {
	*app
	reason string
}

func (a *app) reinstateCommand() *cobra.Command {
	cmd := &reinstateCmd{app: a}
	command := a.command(help{
		use:     "reinstate REF... --reason TEXT",
		short:   "Reverse a mistaken withdrawal or supersession; it then needs a new quorum (admins)",
		example: "fpm reinstate 3f80617c --reason 'the wrong table was withdrawn'",
	}, a.withRefs(toSign, cmd.run))
	command.Flags().StringVar(&cmd.reason, "reason", "", loggedReasonHelp)
	markRequired(command, "reason")
	return command
}

func (cmd *reinstateCmd) run(ctx context.Context, c *client.Client, refs []catalog.Ref) error {
	targets, err := distinctTargets(ctx, c, refs, catalog.ToReinstate)
	if err != nil {
		return err
	}
	receipt, err := c.Admin.Reinstate(ctx, targets, cmd.reason)
	if err != nil {
		return err
	}
	return cmd.reportOutcomes(ctx, c, receipt, targets)
}

// distinctTargets resolves REFs, and drops those that name a submission again.
func distinctTargets(
	ctx context.Context, c *client.Client, refs []catalog.Ref, intent catalog.Intent,
) ([]*catalog.Submission, error) {
	var targets []*catalog.Submission
	for _, ref := range refs {
		target, err := c.Lifecycle.Target(ctx, ref, intent)
		if err != nil {
			return nil, err
		}
		isSame := func(other *catalog.Submission) bool { return other.Subject() == target.Subject() }
		if !slices.ContainsFunc(targets, isSame) {
			targets = append(targets, target)
		}
	}
	return targets, nil
}
