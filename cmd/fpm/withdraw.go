package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// previewed is how many lines of each kind a withdrawal shows before it asks.
const previewed = 50

type withdrawCmd struct {
	*app
	reason        string
	ban           *choices[events.Ban]
	where         string
	rows          string
	spare         []string
	includeCopies bool
	dryRun        bool
	yes           bool
}

func (a *app) withdrawCommand() *cobra.Command {
	cmd := &withdrawCmd{app: a, ban: oneOf(events.Bans...)}
	command := a.command(help{
		use:   "withdraw [REF...] --reason TEXT",
		short: "Withdraw submissions or table digests, all or none (reviewers; labs for their own)",
		example: "fpm withdraw 3f80617c --reason 'timed on the host'\n" +
			"fpm withdraw 3f80617c --reason 'fabricated' --include-copies --spare 0a7d6233\n" +
			`fpm withdraw --where 'identity.timing_boundary == "host_clock_with_logits_copy"' --reason 'timer fault' --dry-run`,
	}, cmd.run)
	flags := command.Flags()
	flags.StringVar(&cmd.reason, "reason", "", shownReasonHelp)
	flags.Var(cmd.ban, "ban", "what may not return (default: measurements, or none for a lab before review)")
	flags.StringVar(&cmd.where, "where", "", "select every live submission that matches this `CEL` expression")
	flags.StringVar(&cmd.rows, "rows", "", "name the first REF's bad "+rowsHelp+"; a table without them may return")
	flags.BoolVar(&cmd.includeCopies, "include-copies", false, "also withdraw every live copy that the ban would hit")
	flags.StringArrayVar(&cmd.spare, "spare", nil, "leave this `REF` live although it is a copy; can be given again")
	flags.BoolVar(&cmd.dryRun, "dry-run", false, "list what would be withdrawn and the copies in its way, and stop")
	flags.BoolVar(&cmd.yes, "yes", false, "withdraw what --where selects without asking")
	markRequired(command, "reason")
	return command
}

func (cmd *withdrawCmd) run(ctx context.Context, args []string) error {
	byRef, byQuery := len(args) > 0, cmd.where != ""
	if byRef == byQuery || (byQuery && cmd.rows != "") {
		return fault.Usage.Errorf("name what to withdraw, either by REF or with --where; --rows is for a REF").
			Hintf(`see "fpm withdraw --help"`)
	}
	c, refs, err := cmd.openWithRefs(ctx, toSignUnless(cmd.dryRun), args)
	if err != nil {
		return err
	}
	w, err := cmd.draft(ctx, c, refs)
	if err != nil {
		return err
	}
	if cmd.includeCopies {
		if err := cmd.addCopies(ctx, c, w); err != nil {
			return err
		}
		w.LeaveOutBanned()
	}
	if byQuery && !cmd.dryRun {
		cmd.sayTargets(w.Targets)
	}
	cmd.sayLosses(w.Targets)
	if cmd.dryRun {
		return cmd.list(ctx, c, w)
	}
	if byQuery && !cmd.yes {
		if err := cmd.askToWithdraw(ctx, w.Count()); err != nil {
			return err
		}
	}
	return cmd.send(ctx, c, w)
}

// draft resolves all that the command line names.
func (cmd *withdrawCmd) draft(ctx context.Context, c *client.Client, refs []catalog.Ref) (*client.Withdrawal, error) {
	targets, err := cmd.targets(ctx, c, refs)
	if err != nil {
		return nil, err
	}
	rows, err := selectRows(ctx, c, targets.Views[0], cmd.rows)
	if err != nil {
		return nil, err
	}
	ban := cmd.ban.value()
	if ban == "" {
		ban, err = c.Lifecycle.DefaultBan(targets.Views)
		if err != nil {
			return nil, err
		}
	}
	w := &client.Withdrawal{Withdraw: events.Withdraw{Reason: cmd.reason, Ban: ban, Rows: rows}, Targets: targets}
	for _, text := range cmd.spare {
		if err := spare(ctx, c, w, text); err != nil {
			return nil, err
		}
	}
	return w, c.Lifecycle.CheckBesideRows(ctx, w)
}

// targets returns at least one submission.
func (cmd *withdrawCmd) targets(ctx context.Context, c *client.Client, refs []catalog.Ref) (catalog.Page, error) {
	if cmd.where != "" {
		return liveMatches(ctx, c, cmd.where)
	}
	targets, err := distinctTargets(ctx, c, refs, catalog.ToChange)
	if err != nil {
		return catalog.Page{}, err
	}
	page := catalog.Page{Views: targets}
	for _, target := range targets {
		if target.Number != 0 { // a digest that was never submitted has none
			page.Numbers = append(page.Numbers, target.Number)
		}
	}
	return page, nil
}

func liveMatches(ctx context.Context, c *client.Client, where string) (catalog.Page, error) {
	page, err := c.Replayed.Gather(ctx, catalog.Query{Where: where, Statuses: ledger.LiveStatuses}, events.MaxSubjects)
	if err != nil {
		return page, err
	}
	if page.Numbers == nil {
		return page, fault.Refused.Errorf("no live submission matches --where").
			Hintf(`try the expression with "fpm list --where"`)
	}
	return page, nil
}

// spare takes the number to sign from the client's own replay, since no proof shows it.
func spare(ctx context.Context, c *client.Client, w *client.Withdrawal, text string) error {
	ref, err := catalog.ParseRef(text)
	if err != nil {
		return err
	}
	found, err := c.Catalog.Find(ctx, catalog.Lookup{Ref: ref, Intent: catalog.ToChange})
	if err != nil {
		return err
	}
	verified, err := c.Replayed.ShowVerified(ctx, found.View.Subject().Digest.SHA256)
	if err != nil {
		return err
	}
	return w.Spare(verified)
}

// addCopies goes on until none is left, since the ban of a copy can hit others in turn.
func (cmd *withdrawCmd) addCopies(ctx context.Context, c *client.Client, w *client.Withdrawal) error {
	for {
		left, err := c.Lifecycle.CopiesLeft(ctx, w)
		if err != nil {
			return err
		}
		if len(left.Copies) == 0 {
			return nil
		}
		for _, copied := range left.Copies {
			cmd.say("it includes %s", copied)
			if err := c.Lifecycle.Include(ctx, w, copied); err != nil {
				return err
			}
		}
	}
}

// list is the dry run. It fails where the withdrawal would, for a copy that is left live.
func (cmd *withdrawCmd) list(ctx context.Context, c *client.Client, w *client.Withdrawal) error {
	left, err := c.Lifecycle.CopiesLeft(ctx, w)
	if err != nil {
		return err
	}
	if len(left.Copies) > 0 && cmd.out.json {
		return cmd.refuseForCopies(w, left)
	}
	err = cmd.printSubmissions(func(each func(*catalog.Submission) error) error { return c.Lifecycle.EachTarget(ctx, w, each) })
	if err != nil {
		return err
	}
	return left.Err()
}

func (cmd *withdrawCmd) askToWithdraw(ctx context.Context, total int) error {
	yes, err := cmd.confirm(ctx, "Withdraw "+count(total, "submission")+"?")
	if err != nil {
		return err
	}
	if !yes {
		return fault.Refused.Errorf("these %d submissions were not withdrawn", total).Hintf("add --yes to withdraw them")
	}
	return nil
}

func (cmd *withdrawCmd) send(ctx context.Context, c *client.Client, w *client.Withdrawal) error {
	total := w.Count()
	receipt, err := c.Lifecycle.Recall(ctx, w)
	mayBeForCopies := errors.Is(err, wire.ErrCopies) || (fault.Is(err, fault.Refused) && w.Ban == events.BanBytes)
	if mayBeForCopies && cmd.out.json {
		return cmd.reportCopies(ctx, c, w, err)
	}
	if err != nil {
		return err
	}
	if total > len(w.Targets.Views) { // too many to show each
		cmd.printAct(receipt, map[string]any{"withdrawn": total}, "withdrew "+count(total, "submission"))
		return nil
	}
	return cmd.reportOutcomes(ctx, c, receipt, w.Targets.Views)
}

// reportCopies gives a script the copies that a withdrawal was refused for. The refusal has them only as text.
func (cmd *withdrawCmd) reportCopies(ctx context.Context, c *client.Client, w *client.Withdrawal, refusal error) error {
	left, err := c.Lifecycle.CopiesLeft(ctx, w)
	if err != nil || len(left.Copies) == 0 {
		return refusal
	}
	return cmd.refuseForCopies(w, left)
}

func (cmd *withdrawCmd) refuseForCopies(w *client.Withdrawal, left *client.Copies) error {
	refusal := explain(left.Err(), fault.Refused)
	cmd.out.resultIfJSON(map[string]any{
		"status":      "refused",
		"error":       refusal.Message,
		"hint":        refusal.Hint,
		"submissions": w.Targets.Views,
		"copies":      left.Copies,
		"more_copies": left.More,
	})
	return refusal
}

func (cmd *withdrawCmd) sayTargets(targets catalog.Page) {
	for _, target := range targets.Views[:min(len(targets.Views), previewed)] {
		cmd.say("%s", describeBriefly(target))
	}
	if more := len(targets.Numbers) - previewed; more > 0 {
		cmd.say("and %d more, which --dry-run lists", more)
	}
}

// sayLosses names what consumers will lack, since a withdrawal makes no other table current.
func (cmd *withdrawCmd) sayLosses(targets catalog.Page) {
	named := 0
	for _, target := range targets.Views {
		if target.Current && admission.KindOf(target.Kind).HasRows() && named < previewed {
			cmd.say("left with no current table: %s", target.Configuration())
			named++
		}
	}
	if targets.Current > named {
		cmd.say("in all, %d configurations are left with nothing current", targets.Current)
	}
}
