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
	"example.com/fpm/store/blob"
)

func (a *app) review() *cobra.Command {
	var review events.Review
	var reject, yes bool
	var recordFile string
	tier := oneOf(events.Tiers...)
	command := a.command("review REF --approve|--reject", "Approve or reject a submission (reviewers)",
		"fpm review 3f80617c --approve\nfpm review 3f80617c --reject --reason 'timed on the host'",
		a.withRefs(signs, func(ctx context.Context, c *client.Client, refs []catalog.Ref) (err error) {
			if review.Approve == reject {
				return fault.Usage.Errorf("give either --approve or --reject")
			}
			var record *blob.File
			if recordFile != "" {
				if record, err = readFile(recordFile, inspect.MaxRecord); err != nil {
					return err
				}
			}
			target, err := c.Target(ctx, refs[0], catalog.ToChange)
			if err != nil {
				return err
			}
			review.Admission = tier.value()
			var receipt client.Receipt
			if review.Approve {
				receipt, err = a.approve(ctx, c, target, review, record, yes)
			} else {
				receipt, err = c.Review(ctx, target, review, nil)
			}
			if err != nil {
				return err
			}
			return a.printOutcome(ctx, c, receipt, target.Subject().Digest.SHA256)
		}))
	flags := command.Flags()
	flags.BoolVar(&review.Approve, "approve", false, "approve it, after checking its files")
	flags.BoolVar(&reject, "reject", false, "reject it, which blocks the quorum until you change your verdict")
	flags.StringVar(&review.Reason, "reason", "", "say why, in `TEXT` that stays in the log")
	flags.BoolVar(&yes, "yes", false, "accept its warnings without being asked")
	flags.Var(tier, "admission", "the tier of an approval (default: the sidecar's, or else serving)")
	flags.StringVar(&recordFile, "record", "", "a JSON review record `FILE` (default: drafted from the submission)")
	command.MarkFlagsOneRequired("approve", "reject")
	for _, other := range []string{"approve", "admission", "record"} {
		command.MarkFlagsMutuallyExclusive("reject", other)
	}
	return command
}

// approve signs only what the reviewer has accepted: on a terminal, or with --yes.
func (a *app) approve(ctx context.Context, c *client.Client, target *catalog.Submission, review events.Review, record *blob.File, yes bool) (client.Receipt, error) {
	approval, err := c.PrepareApproval(ctx, target, review, record)
	if err != nil {
		return client.Receipt{}, err
	}
	a.sayFindings(approval.Warnings)
	if len(approval.Warnings) > 0 && !yes {
		if yes, err = a.confirm(ctx, "Approve it with these warnings?"); err != nil {
			return client.Receipt{}, err
		}
		if !yes {
			return client.Receipt{}, fault.Refused.Errorf("it has %s that you have not accepted, so nothing was signed", count(len(approval.Warnings), "warning")).
				Hintf(`accept them with --yes, reject it with --reject, or mark rows with "fpm dispute"`)
		}
	}
	return c.Approve(ctx, approval)
}

// targets resolves REFs, and drops those that name a submission again.
func targets(ctx context.Context, c *client.Client, refs []catalog.Ref, intent catalog.Intent) (views []*catalog.Submission, err error) {
	for _, ref := range refs {
		view, err := c.Target(ctx, ref, intent)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(views, func(other *catalog.Submission) bool { return other.Subject() == view.Subject() }) {
			views = append(views, view)
		}
	}
	return views, nil
}

func (a *app) supersede() *cobra.Command {
	var supersede events.Supersede
	command := a.command("supersede OLD NEW --reason TEXT", "Replace a table by a reviewed one; takes the quorum (reviewers)",
		"fpm supersede 0111f283 0a7d6233 --reason 'measured again with device events'",
		a.withRefs(signs, func(ctx context.Context, c *client.Client, refs []catalog.Ref) error {
			old, err := c.Target(ctx, refs[0], catalog.ToChange)
			if err != nil {
				return err
			}
			successor, err := c.Target(ctx, refs[1], catalog.ToChange)
			if err != nil {
				return err
			}
			receipt, err := c.Supersede(ctx, old, successor, supersede)
			if err != nil {
				return err
			}
			return a.printOutcome(ctx, c, receipt, old.Subject().Digest.SHA256)
		}))
	command.Flags().StringVar(&supersede.Reason, "reason", "", "say why, in `TEXT` that consumers will see")
	command.Flags().BoolVar(&supersede.AllowCoverageLoss, "allow-coverage-loss", false, "accept that NEW lacks coordinates that OLD has")
	return required(command, "reason")
}

func (a *app) reinstate() *cobra.Command {
	var reason string
	command := a.command("reinstate REF... --reason TEXT", "Reverse a mistaken withdrawal or supersession; it then needs a new quorum (admins)",
		"fpm reinstate 3f80617c --reason 'the wrong table was withdrawn'",
		a.withRefs(signs, func(ctx context.Context, c *client.Client, refs []catalog.Ref) error {
			views, err := targets(ctx, c, refs, catalog.ToReinstate)
			if err != nil {
				return err
			}
			receipt, err := c.Reinstate(ctx, views, reason)
			if err != nil {
				return err
			}
			return a.printOutcomes(ctx, c, receipt, views)
		}))
	command.Flags().StringVar(&reason, "reason", "", "say why, in `TEXT` that stays in the log")
	return required(command, "reason")
}

func (a *app) queue() *cobra.Command {
	return a.command("queue", "List what waits for your verdict or vote, with its findings (reviewers)", "fpm queue",
		a.with(signs, func(ctx context.Context, c *client.Client, _ []string) error {
			if c.Member.Name == "" {
				return c.Unknown()
			} else if err := c.Member.Need(events.Reviewer, "review"); err != nil {
				return err
			}
			return listing(a.out, func(v *catalog.Submission) {
				a.out.line("%s", describeBriefly(v))
				for _, vote := range v.Votes {
					a.out.line("  %s would supersede it by %.12s", vote.Reviewer, vote.Successor)
				}
				for _, finding := range v.Findings {
					a.out.line("  %s: %s", finding.Severity, finding.String())
				}
			}, func(item func(*catalog.Submission) error) error {
				return c.List(ctx, catalog.Query{Awaiting: c.Member.Name}, item)
			})
		}))
}

const rowsHelp = "`ROWS` as a list such as 3,7,10-12, or as CEL over the table's columns"

func selectRows(ctx context.Context, c *client.Client, view *catalog.Submission, text string) (events.RowList, error) {
	if text == "" {
		return nil, nil
	}
	numbers, err := inspect.Numbers(ctx, c, view.Subject().Digest.SHA256)
	if err != nil {
		return nil, err
	}
	return dataset.SelectRows(numbers.Table, text)
}

func (a *app) dispute() *cobra.Command {
	var dispute events.Dispute
	var rows string
	var resolve bool
	command := a.command("dispute REF --reason TEXT", "Mark a submission or rows of it as doubted, or resolve that; it stays usable (reviewers)",
		"fpm dispute 3f80617c --rows 'batch_size == 8' --reason 'twice our own figure'\nfpm dispute 3f80617c --resolve --reason 'ours was wrong'",
		a.withRefs(signs, func(ctx context.Context, c *client.Client, refs []catalog.Ref) error {
			target, err := c.Target(ctx, refs[0], catalog.ToChange)
			if err == nil {
				dispute.Rows, err = selectRows(ctx, c, target, rows)
			}
			if err == nil && resolve {
				dispute.Resolves, err = onlyDispute(ctx, c, target)
			}
			if err != nil {
				return err
			}
			receipt, err := c.Dispute(ctx, target, dispute)
			if err != nil {
				return err
			}
			return a.printOutcome(ctx, c, receipt, target.Subject().Digest.SHA256)
		}))
	flags := command.Flags()
	flags.StringVar(&dispute.Reason, "reason", "", "say why, in `TEXT` that consumers will see")
	flags.StringVar(&rows, "rows", "", "only these "+rowsHelp)
	flags.BoolVar(&resolve, "resolve", false, "end your dispute of it, or its only one")
	flags.Int64Var(&dispute.Resolves, "resolve-event", 0, "end the dispute that the event at this `INDEX` opened")
	command.MarkFlagsMutuallyExclusive("rows", "resolve", "resolve-event")
	return required(command, "reason")
}

// onlyDispute asks the client's own replay, so that the server cannot choose which dispute ends.
func onlyDispute(ctx context.Context, c *client.Client, target *catalog.Submission) (int64, error) {
	v, err := c.ShowVerified(ctx, target.Subject().Digest.SHA256)
	if err != nil {
		return 0, err
	}
	member := c.Member.Name
	open := v.Disputes
	if len(open) > 1 {
		open = slices.DeleteFunc(slices.Clone(open), func(d ledger.Dispute) bool { return d.Member != member })
	}
	if len(open) != 1 {
		return 0, fault.Refused.Errorf("it has %s", count(len(v.Disputes), "open dispute")).Hintf(`name one with --resolve-event; "fpm show" lists them`)
	}
	return open[0].Index, nil
}
