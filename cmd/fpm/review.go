package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/blob"
)

type reviewCmd struct {
	*app
	approve    bool
	reject     bool
	reason     string
	yes        bool
	tier       *choices[events.Tier]
	recordFile string
}

func (a *app) reviewCommand() *cobra.Command {
	cmd := &reviewCmd{app: a, tier: oneOf(events.Tiers...)}
	command := a.command(help{
		use:     "review REF --approve|--reject",
		short:   "Approve or reject a submission (reviewers)",
		example: "fpm review 3f80617c --approve\nfpm review 3f80617c --reject --reason 'timed on the host'",
	}, a.withRefs(toSign, cmd.run))
	flags := command.Flags()
	flags.BoolVar(&cmd.approve, "approve", false, "approve it, after checking its files")
	flags.BoolVar(&cmd.reject, "reject", false, "reject it, which blocks the quorum until you change your verdict")
	flags.StringVar(&cmd.reason, "reason", "", loggedReasonHelp)
	flags.BoolVar(&cmd.yes, "yes", false, "accept its warnings without being asked")
	flags.Var(cmd.tier, "admission", "the tier of an approval (default: the sidecar's, or else serving)")
	flags.StringVar(&cmd.recordFile, "record", "", "a JSON review record `FILE` (default: drafted from the submission)")
	command.MarkFlagsOneRequired("approve", "reject")
	for _, other := range []string{"approve", "admission", "record"} {
		command.MarkFlagsMutuallyExclusive("reject", other)
	}
	return command
}

func (cmd *reviewCmd) run(ctx context.Context, c *client.Client, refs []catalog.Ref) error {
	if cmd.approve == cmd.reject { // as with --approve=false
		return fault.Usage.Errorf("give either --approve or --reject")
	}
	record, err := cmd.readRecord()
	if err != nil {
		return err
	}
	target, err := c.Lifecycle.Target(ctx, refs[0], catalog.ToChange)
	if err != nil {
		return err
	}
	receipt, err := cmd.send(ctx, c, target, record)
	if err != nil {
		return err
	}
	return cmd.reportOutcome(ctx, c, receipt, target.Subject().Digest.SHA256)
}

// readRecord returns nil if none is given.
func (cmd *reviewCmd) readRecord() (*blob.File, error) {
	if cmd.recordFile == "" {
		return nil, nil
	}
	return readFile(cmd.recordFile, inspect.MaxRecord)
}

func (cmd *reviewCmd) send(
	ctx context.Context, c *client.Client, target *catalog.Submission, record *blob.File,
) (client.Receipt, error) {
	review := events.Review{Approve: cmd.approve, Reason: cmd.reason, Admission: cmd.tier.value()}
	if cmd.reject {
		return c.Review(ctx, target, review, nil)
	}
	approval, err := c.PrepareApproval(ctx, target, review, record)
	if err != nil {
		return client.Receipt{}, err
	}
	if err := cmd.accept(ctx, approval.Warnings); err != nil {
		return client.Receipt{}, err
	}
	return c.Approve(ctx, approval)
}

// accept fails unless the reviewer accepts the warnings: on a terminal, or with --yes.
func (cmd *reviewCmd) accept(ctx context.Context, warnings []events.Finding) error {
	cmd.sayFindings(warnings)
	if len(warnings) == 0 || cmd.yes {
		return nil
	}
	yes, err := cmd.confirm(ctx, "Approve it with these warnings?")
	if err != nil {
		return err
	}
	if !yes {
		return fault.Refused.
			Errorf("it has %s that you have not accepted, so nothing was signed", count(len(warnings), "warning")).
			Hintf(`accept them with --yes, reject it with --reject, or mark rows with "fpm dispute"`)
	}
	return nil
}
