package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"example.com/fpm/events"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/client"
	"example.com/fpm/internal/door"
	"example.com/fpm/internal/fault"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
)

func (a *app) review() *cobra.Command {
	var review events.Review
	var reject bool
	var recordFile string
	tier := oneOf(events.Tiers...)
	command := a.command("review REF --approve|--reject", "Approve or reject a submission (reviewers)",
		"fpm review 3f80617c --approve\nfpm review 3f80617c --reject --reason 'timed on the host'",
		a.withRefs(signs, func(ctx context.Context, c *client.Client, refs []projections.Ref) (err error) {
			if review.Approve == reject {
				return fault.Usage.Errorf("give either --approve or --reject")
			}
			var record *blob.File
			if recordFile != "" {
				if record, err = readFile(recordFile, door.MaxRecord); err != nil {
					return err
				}
			}
			target, err := c.Target(ctx, refs[0], projections.ToChange)
			if err != nil {
				return err
			}
			review.Admission = tier.value()
			receipt, err := c.Review(ctx, target, review, record)
			if err != nil {
				return err
			}
			return a.printOutcome(ctx, c, receipt, target.Subject().Digest.SHA256)
		}))
	flags := command.Flags()
	flags.BoolVar(&review.Approve, "approve", false, "approve it, after checking its files")
	flags.BoolVar(&reject, "reject", false, "reject it, which blocks the quorum until you change your verdict")
	flags.StringVar(&review.Reason, "reason", "", "say why, in `TEXT` that stays in the log")
	flags.Var(tier, "admission", "the tier of an approval (default: the sidecar's, or else serving)")
	flags.StringVar(&recordFile, "record", "", "a JSON review record `FILE` (default: drafted from the submission)")
	command.MarkFlagsOneRequired("approve", "reject")
	for _, other := range []string{"approve", "admission", "record"} {
		command.MarkFlagsMutuallyExclusive("reject", other)
	}
	return command
}

// targets resolves REFs, and drops those that name a submission again.
func targets(ctx context.Context, c *client.Client, refs []projections.Ref, intent projections.Intent) (views []*projections.View, err error) {
	for _, ref := range refs {
		view, err := c.Target(ctx, ref, intent)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(views, func(other *projections.View) bool { return other.Subject() == view.Subject() }) {
			views = append(views, view)
		}
	}
	return views, nil
}

func (a *app) withdraw() *cobra.Command {
	var reason, where string
	var dryRun, yes bool
	ban := oneOf(events.Bans...)
	command := a.command("withdraw [REF...] --reason TEXT", "Withdraw submissions or table digests, all or none (reviewers; labs for their own)",
		"fpm withdraw 3f80617c --reason 'timed on the host'\n"+
			`fpm withdraw --where 'identity.timing_boundary == "host_clock_with_logits_copy"' --reason 'timer fault' --dry-run`,
		a.withRefs(signs, func(ctx context.Context, c *client.Client, refs []projections.Ref) error {
			if (len(refs) == 0) == (where == "") {
				return fault.Usage.Errorf("name what to withdraw, either by REF or with --where").Hintf(`see "fpm withdraw --help"`)
			}
			views, err := targets(ctx, c, refs, projections.ToChange)
			if err == nil && where != "" {
				views, err = selectLive(ctx, c, where)
			}
			if err != nil {
				return err
			}
			if dryRun {
				return a.printViews(views)
			}
			if where != "" && !yes {
				if err := a.confirm(views); err != nil {
					return err
				}
			}
			withdraw := events.Withdraw{Ban: ban.value(), Reason: reason}
			if withdraw.Ban == "" {
				if withdraw.Ban, err = c.DefaultBan(views); err != nil {
					return err
				}
			}
			receipt, err := c.Withdraw(ctx, views, withdraw)
			if err != nil {
				return err
			}
			return a.printOutcomes(ctx, c, receipt, views)
		}))
	flags := command.Flags()
	flags.StringVar(&reason, "reason", "", "say why, in `TEXT` that consumers will see")
	flags.Var(ban, "ban", "what may not return (default: measurements, or none for a lab before review)")
	flags.StringVar(&where, "where", "", "select every live submission that matches this `CEL` expression")
	flags.BoolVar(&dryRun, "dry-run", false, "list what would be withdrawn, and stop")
	flags.BoolVar(&yes, "yes", false, "withdraw what --where selects without asking")
	return required(command, "reason")
}

func selectLive(ctx context.Context, c *client.Client, where string) (views []*projections.View, err error) {
	views, err = c.Select(ctx, api.ListRequest{Where: where, Statuses: ledger.LiveStatuses})
	if err == nil && len(views) == 0 {
		err = fault.Refused.Errorf("no live submission matches --where").Hintf(`try the expression with "fpm list --where"`)
	}
	return views, err
}

func (a *app) confirm(views []*projections.View) error {
	for _, view := range views {
		a.say("%s", describeBriefly(view))
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return fault.Refused.Errorf("these %d submissions were not withdrawn", len(views)).Hintf("add --yes to withdraw them")
	}
	fmt.Fprintf(os.Stderr, "Withdraw these %d submissions? [y/N] ", len(views))
	answer, _ := bufio.NewReader(os.Stdin).ReadString('\n')
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return fault.Refused.Errorf("nothing was withdrawn")
	}
	return nil
}

func (a *app) supersede() *cobra.Command {
	var supersede events.Supersede
	command := a.command("supersede OLD NEW --reason TEXT", "Replace a table by a reviewed one; takes the quorum (reviewers)",
		"fpm supersede 0111f283 0a7d6233 --reason 'measured again with device events'",
		a.withRefs(signs, func(ctx context.Context, c *client.Client, refs []projections.Ref) error {
			old, err := c.Target(ctx, refs[0], projections.ToChange)
			if err != nil {
				return err
			}
			successor, err := c.Target(ctx, refs[1], projections.ToChange)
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
		a.withRefs(signs, func(ctx context.Context, c *client.Client, refs []projections.Ref) error {
			views, err := targets(ctx, c, refs, projections.ToReinstate)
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
