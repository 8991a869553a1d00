package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

type disputeCmd struct {
	*app
	reason       string
	rows         string
	resolve      bool
	resolveEvent int64
}

func (a *app) disputeCommand() *cobra.Command {
	cmd := &disputeCmd{app: a}
	command := a.command(help{
		use:   "dispute REF --reason TEXT",
		short: "Mark a submission or rows of it as doubted, or resolve that; it stays usable (reviewers)",
		example: "fpm dispute 3f80617c --rows 'batch_size == 8' --reason 'twice our own figure'\n" +
			"fpm dispute 3f80617c --resolve --reason 'ours was wrong'",
	}, a.withRefs(toSign, cmd.run))
	flags := command.Flags()
	flags.StringVar(&cmd.reason, "reason", "", shownReasonHelp)
	flags.StringVar(&cmd.rows, "rows", "", "only these "+rowsHelp)
	flags.BoolVar(&cmd.resolve, "resolve", false, "end your dispute of it, or its only one")
	flags.Int64Var(&cmd.resolveEvent, "resolve-event", 0, "end the dispute that the event at this `INDEX` opened")
	command.MarkFlagsMutuallyExclusive("rows", "resolve", "resolve-event")
	markRequired(command, "reason")
	return command
}

func (cmd *disputeCmd) run(ctx context.Context, c *client.Client, refs []catalog.Ref) error {
	target, err := c.Lifecycle.Target(ctx, refs[0], catalog.ToChange)
	if err != nil {
		return err
	}
	rows, err := selectRows(ctx, c, target, cmd.rows)
	if err != nil {
		return err
	}
	dispute := events.Dispute{Reason: cmd.reason, Rows: rows, Resolves: cmd.resolveEvent}
	if cmd.resolve {
		dispute.Resolves, err = disputeToResolve(ctx, c, target)
		if err != nil {
			return err
		}
	}
	receipt, err := c.Lifecycle.Dispute(ctx, target, dispute)
	if err != nil {
		return err
	}
	return cmd.reportOutcome(ctx, c, receipt, target.Subject().Digest.SHA256)
}

// disputeToResolve returns the index of the only open dispute, or else of the user's own. It asks the client's own
// replay, so that the server cannot choose which dispute ends.
func disputeToResolve(ctx context.Context, c *client.Client, target *catalog.Submission) (int64, error) {
	verified, err := c.Replayed.ShowVerified(ctx, target.Subject().Digest.SHA256)
	if err != nil {
		return 0, err
	}
	candidates := slices.Clone(verified.Disputes)
	if len(candidates) > 1 {
		candidates = slices.DeleteFunc(candidates, func(d ledger.Dispute) bool { return d.Member != c.Member.Name })
	}
	if len(candidates) != 1 {
		return 0, fault.Refused.Errorf("it has %s", count(len(verified.Disputes), "open dispute")).
			Hintf(`name one with --resolve-event; "fpm show" lists them`)
	}
	return candidates[0].Index, nil
}

const rowsHelp = "`ROWS` as a list such as 3,7,10-12, or as CEL over the table's columns"

// selectRows reads a ROWS flag against a submission's table. An empty flag selects none.
func selectRows(ctx context.Context, c *client.Client, s *catalog.Submission, text string) (events.RowList, error) {
	if text == "" {
		return nil, nil
	}
	numbers, err := inspect.Numbers(ctx, c.ForInspection(), s.Subject().Digest.SHA256)
	if err != nil {
		return nil, err
	}
	return dataset.SelectRows(numbers.Table, text)
}
