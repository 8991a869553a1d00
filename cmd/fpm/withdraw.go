package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/fpm/events"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/client"
	"example.com/fpm/internal/fault"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
)

// previewed is how many lines of each kind a recall shows before it asks.
const previewed = 50

type withdrawFlags struct {
	events.Withdraw
	where, rows string
	dryRun, yes bool
}

func (a *app) withdraw() *cobra.Command {
	var f withdrawFlags
	ban := oneOf(events.Bans...)
	command := a.command("withdraw [REF...] --reason TEXT", "Withdraw submissions or table digests, all or none (reviewers; labs for their own)",
		"fpm withdraw 3f80617c --reason 'timed on the host'\n"+
			`fpm withdraw --where 'identity.timing_boundary == "host_clock_with_logits_copy"' --reason 'timer fault' --dry-run`,
		func(ctx context.Context, args []string) error {
			if f.Ban = ban.value(); (len(args) == 0) == (f.where == "") || (f.rows != "" && len(args) != 1) {
				return fault.Usage.Errorf("name what to withdraw, either by REF or with --where; --rows is for one REF").Hintf(`see "fpm withdraw --help"`)
			}
			return a.withRefs(!f.dryRun, func(ctx context.Context, c *client.Client, refs []projections.Ref) error {
				return a.recall(ctx, c, refs, f)
			})(ctx, args)
		})
	flags := command.Flags()
	flags.StringVar(&f.Reason, "reason", "", "say why, in `TEXT` that consumers will see")
	flags.Var(ban, "ban", "what may not return (default: measurements, or none for a lab before review)")
	flags.StringVar(&f.where, "where", "", "select every live submission that matches this `CEL` expression")
	flags.StringVar(&f.rows, "rows", "", "name the bad "+rowsHelp+"; a table without them may return")
	flags.BoolVar(&f.dryRun, "dry-run", false, "list what would be withdrawn, and stop")
	flags.BoolVar(&f.yes, "yes", false, "withdraw what --where selects without asking")
	return required(command, "reason")
}

func (a *app) recall(ctx context.Context, c *client.Client, refs []projections.Ref, f withdrawFlags) (err error) {
	var all api.ListReply
	selection := api.ListRequest{Cursor: api.Cursor{At: api.Moment{Size: new(c.Checkpoint().Size)}}, Where: f.where, Statuses: ledger.LiveStatuses}
	if f.where == "" {
		all.Views, err = targets(ctx, c, refs, projections.ToChange)
	} else if all, err = c.Gather(ctx, selection, events.MaxSubjects); err == nil && all.Numbers == nil {
		err = fault.Refused.Errorf("no live submission matches --where").Hintf(`try the expression with "fpm list --where"`)
	}
	if err == nil {
		f.Rows, err = selectRows(ctx, c, all.Views[0], f.rows)
	}
	if err != nil {
		return err
	}
	total := max(len(all.Numbers), len(all.Views))
	if f.dryRun && total > len(all.Views) {
		a.preview(all, false)
		return a.listViews(func(item func(*projections.View) error) error { return c.List(ctx, selection, item) })
	} else if a.preview(all, f.where != "" && !f.dryRun); f.dryRun {
		return a.printViews(all.Views)
	}
	if f.where != "" && !f.yes && (!isTerminal() || !ask("Withdraw "+count(total, "submission")+"?")) {
		return fault.Refused.Errorf("these %d submissions were not withdrawn", total).Hintf("add --yes to withdraw them")
	}
	if f.Ban == "" {
		if f.Ban, err = c.DefaultBan(all.Views); err != nil {
			return err
		}
	}
	receipt, err := c.Recall(ctx, all, f.Withdraw)
	if err != nil {
		return err
	} else if total > len(all.Views) {
		return a.printAct(receipt, nil, map[string]any{"withdrawn": total}, "withdrew "+count(total, "submission"))
	}
	return a.printOutcomes(ctx, c, receipt, all.Views)
}

// preview names what goes, and what consumers will lack: a withdrawal promotes no other table.
func (a *app) preview(all api.ListReply, each bool) {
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
