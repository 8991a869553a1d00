package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// previewed is how many lines of each kind a recall shows before it asks.
const previewed = 50

type withdrawFlags struct {
	events.Withdraw
	where, rows                string
	spare                      []string
	includeCopies, dryRun, yes bool
}

func (a *app) withdraw() *cobra.Command {
	var f withdrawFlags
	ban := oneOf(events.Bans...)
	command := a.command("withdraw [REF...] --reason TEXT",
		"Withdraw submissions or table digests, all or none (reviewers; labs for their own)",
		"fpm withdraw 3f80617c --reason 'timed on the host'\n"+
			"fpm withdraw 3f80617c --reason 'fabricated' --include-copies --spare 0a7d6233\n"+
			`fpm withdraw --where 'identity.timing_boundary == "host_clock_with_logits_copy"' --reason 'timer fault' --dry-run`,
		func(ctx context.Context, args []string) error {
			f.Ban = ban.value()
			if (len(args) == 0) == (f.where == "") || (f.rows != "" && f.where != "") {
				return fault.Usage.Errorf("name what to withdraw, either by REF or with --where; --rows is for a REF").
					Hintf(`see "fpm withdraw --help"`)
			}
			return a.withRefs(!f.dryRun, func(ctx context.Context, c *client.Client, refs []catalog.Ref) error {
				return a.recall(ctx, c, refs, f)
			})(ctx, args)
		})
	flags := command.Flags()
	flags.StringVar(&f.Reason, "reason", "", "say why, in `TEXT` that consumers will see")
	flags.Var(ban, "ban", "what may not return (default: measurements, or none for a lab before review)")
	flags.StringVar(&f.where, "where", "", "select every live submission that matches this `CEL` expression")
	flags.StringVar(&f.rows, "rows", "", "name the first REF's bad "+rowsHelp+"; a table without them may return")
	flags.BoolVar(&f.includeCopies, "include-copies", false, "also withdraw every live copy that the ban would hit")
	flags.StringArrayVar(&f.spare, "spare", nil, "leave this `REF` live although it is a copy; can be given again")
	flags.BoolVar(&f.dryRun, "dry-run", false, "list what would be withdrawn and the copies in its way, and stop")
	flags.BoolVar(&f.yes, "yes", false, "withdraw what --where selects without asking")
	return required(command, "reason")
}

func (a *app) recall(ctx context.Context, c *client.Client, refs []catalog.Ref, f withdrawFlags) error {
	w, err := draftWithdrawal(ctx, c, refs, f)
	if err != nil {
		return err
	}
	if f.includeCopies {
		if err := a.includeCopies(ctx, c, w); err != nil {
			return err
		}
		w.LeaveOutBanned()
	}
	a.preview(w.Targets, f.where != "" && !f.dryRun)
	if f.dryRun {
		return a.listWithdrawal(ctx, c, w)
	}
	total := w.Count()
	if f.where != "" && !f.yes {
		yes, err := a.confirm(ctx, "Withdraw "+count(total, "submission")+"?")
		if err != nil {
			return err
		}
		if !yes {
			return fault.Refused.Errorf("these %d submissions were not withdrawn", total).Hintf("add --yes to withdraw them")
		}
	}
	receipt, err := c.Recall(ctx, w)
	if errors.Is(err, wire.ErrCopies) || (fault.Is(err, fault.Refused) && w.Ban == events.BanBytes) {
		return a.explainRefusal(ctx, c, w, err)
	}
	if err != nil {
		return err
	}
	if total > len(w.Targets.Views) {
		return a.printAct(receipt, nil, map[string]any{"withdrawn": total}, "withdrew "+count(total, "submission"))
	}
	return a.printOutcomes(ctx, c, receipt, w.Targets.Views)
}

// draftWithdrawal resolves all that the command line names.
func draftWithdrawal(ctx context.Context, c *client.Client, refs []catalog.Ref, f withdrawFlags) (*client.Withdrawal, error) {
	w := &client.Withdrawal{Withdraw: f.Withdraw}
	var err error
	w.Targets, err = selectTargets(ctx, c, refs, f.where)
	if err != nil {
		return nil, err
	}
	w.Rows, err = selectRows(ctx, c, w.Targets.Views[0], f.rows)
	if err != nil {
		return nil, err
	}
	if w.Ban == "" {
		w.Ban, err = c.DefaultBan(w.Targets.Views)
	}
	if err != nil {
		return nil, err
	}
	for _, text := range f.spare {
		if err := spare(ctx, c, w, text); err != nil {
			return nil, err
		}
	}
	return w, c.CheckBesideRows(ctx, w)
}

// spare takes the number to sign from the client's own replay, since no proof shows it.
func spare(ctx context.Context, c *client.Client, w *client.Withdrawal, text string) error {
	ref, err := catalog.ParseRef(text)
	if err != nil {
		return err
	}
	found, err := c.Find(ctx, catalog.Lookup{Ref: ref, Intent: catalog.ToChange})
	if err != nil {
		return err
	}
	view, err := c.ShowVerified(ctx, found.View.Subject().Digest.SHA256)
	if err != nil {
		return err
	}
	return w.Spare(view)
}

func selectTargets(ctx context.Context, c *client.Client, refs []catalog.Ref, where string) (catalog.Page, error) {
	if where != "" {
		all, err := c.Gather(ctx, catalog.Query{Where: where, Statuses: ledger.LiveStatuses}, events.MaxSubjects)
		if err == nil && all.Numbers == nil {
			err = fault.Refused.Errorf("no live submission matches --where").Hintf(`try the expression with "fpm list --where"`)
		}
		return all, err
	}
	views, err := targets(ctx, c, refs, catalog.ToChange)
	all := catalog.Page{Views: views}
	for _, view := range views {
		if view.Number != 0 {
			all.Numbers = append(all.Numbers, view.Number)
		}
	}
	return all, err
}

// includeCopies goes on until none is left, since the ban of a copy can hit others in turn.
func (a *app) includeCopies(ctx context.Context, c *client.Client, w *client.Withdrawal) error {
	for {
		left, err := c.CopiesLeft(ctx, w)
		if err != nil || len(left.Copies) == 0 {
			return err
		}
		for _, copied := range left.Copies {
			a.say("it includes %s", copied)
			if err := c.Include(ctx, w, copied); err != nil {
				return err
			}
		}
	}
}

// listWithdrawal is the dry run. It fails where the withdrawal would, for a copy that is left live.
func (a *app) listWithdrawal(ctx context.Context, c *client.Client, w *client.Withdrawal) error {
	left, err := c.CopiesLeft(ctx, w)
	if err != nil {
		return err
	}
	if len(left.Copies) > 0 && a.out.json {
		return a.refuseForCopies(w, left)
	}
	if err := a.listViews(func(item func(*catalog.Submission) error) error { return c.EachTarget(ctx, w, item) }); err != nil {
		return err
	}
	return left.Err()
}

// explainRefusal gives the copies that a withdrawal was refused for as a result. The message has them already.
func (a *app) explainRefusal(ctx context.Context, c *client.Client, w *client.Withdrawal, refusal error) error {
	if !a.out.json {
		return refusal
	}
	left, err := c.CopiesLeft(ctx, w)
	if err != nil || len(left.Copies) == 0 {
		return refusal
	}
	return a.refuseForCopies(w, left)
}

func (a *app) refuseForCopies(w *client.Withdrawal, left *wire.CopiesReply) error {
	refusal := fault.From(left.Err(), fault.Refused)
	result := map[string]any{
		"status": "refused", "error": refusal.Message, "hint": refusal.Hint,
		"submissions": w.Targets.Views, "copies": left.Copies, "more_copies": left.More,
	}
	a.out.result(result, func() {})
	return refusal
}

// preview names what goes, and what consumers will lack: a withdrawal promotes no other table.
func (a *app) preview(all catalog.Page, each bool) {
	if each {
		for _, view := range all.Views[:min(len(all.Views), previewed)] {
			a.say("%s", describeBriefly(view))
		}
		if more := len(all.Numbers) - previewed; more > 0 {
			a.say("and %d more, which --dry-run lists", more)
		}
	}
	named := 0
	for _, view := range all.Views {
		if view.Current && view.Kind == events.RoleTable && named < previewed {
			a.say("left with no current table: %s", view.Configuration())
			named++
		}
	}
	if all.Current > named {
		a.say("in all, %d configurations are left with nothing current", all.Current)
	}
}
