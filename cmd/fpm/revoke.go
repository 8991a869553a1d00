package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/replay"
)

// The commands here change which earlier events count. Each lists all that it touches, and has a dry run.

const (
	dryRunHelp = "show what it would touch, and stop"
	keepHelp   = "confirm the events at these `INDEXES`, such as 12,15, which would else stop counting"
)

func (a *app) keyRevoke() *cobra.Command {
	var change events.KeyChange
	var keep []int64
	var dryRun bool
	command := a.command("revoke KEY --from INDEX --reason TEXT", "Retire a key, and suspend what it signed or granted from an event on (admins)",
		"fpm key revoke 4e24ad851f8e --from 120 --reason 'the laptop was stolen' --dry-run", func(ctx context.Context, args []string) error {
			if change.From < 0 {
				return fault.Usage.Errorf("--from is %d, and must be the index of an event", change.From)
			}
			c, err := a.open(ctx, !dryRun)
			if err != nil {
				return err
			}
			owner, key, err := findKey(ctx, c, args[0])
			if err != nil {
				return err
			}
			change.Member, change.Keep = owner, ascending(keep)
			change.From = max(change.From, 1) // genesis is the archive itself
			fields := map[string]any{"member": owner, "key": key.Fingerprint(), "from": change.From}
			done := fmt.Sprintf("%s of %s is revoked from event %d on", key.Credential, owner, change.From)
			return a.reconsider(ctx, c, client.KeyEvent(key.Fingerprint(), change), dryRun, fields, done)
		})
	command.Long = command.Short + keyArgHelp
	flags := command.Flags()
	flags.Int64Var(&change.From, "from", 0, "the `INDEX` in \"fpm log\" of the first event that the key's owner may not have signed; 0 for all")
	flags.StringVar(&change.Reason, "reason", "", "say why, in `TEXT` that stays in the log")
	flags.Int64SliceVar(&keep, "keep", nil, keepHelp)
	flags.BoolVar(&dryRun, "dry-run", false, dryRunHelp)
	return required(command, "from", "reason")
}

func (a *app) adminUpgrade() *cobra.Command {
	var keep []int64
	var dryRun bool
	command := a.command("upgrade", "Move the archive to the newest ledger rules (admins)", "fpm admin upgrade --dry-run",
		func(ctx context.Context, _ []string) error {
			c, err := a.open(ctx, !dryRun)
			if err != nil {
				return err
			}
			event := c.AboutArchive(events.Predicate{Upgrade: &events.Upgrade{Rules: ledger.Version, Keep: ascending(keep)}})
			done := fmt.Sprintf("the archive follows version %d of the ledger rules", ledger.Version)
			return a.reconsider(ctx, c, event, dryRun, map[string]any{"rules": ledger.Version}, done)
		})
	command.Long = command.Short + "\n\nEarlier revocations then also suspend what their keys granted. Clients and auditors need this release afterwards."
	command.Flags().Int64SliceVar(&keep, "keep", nil, keepHelp)
	command.Flags().BoolVar(&dryRun, "dry-run", false, dryRunHelp)
	return command
}

func (a *app) adminConfirm() *cobra.Command {
	var confirm events.Confirm
	var dryRun bool
	command := a.command("confirm INDEX... --reason TEXT", "Make events count again that a revocation has suspended (admins)",
		"fpm admin confirm 121 124 --reason 'I enrolled these two myself' --dry-run", func(ctx context.Context, args []string) error {
			var indexes []int64
			for _, arg := range args {
				index, err := strconv.ParseInt(arg, 10, 64)
				if err != nil || index < 1 {
					return fault.Usage.Errorf("%.80q is not an event's index", arg).Hintf(`"fpm admin show" lists the suspended events`)
				}
				indexes = append(indexes, index)
			}
			c, err := a.open(ctx, !dryRun)
			if err != nil {
				return err
			}
			confirm.Events = ascending(indexes)
			event := c.AboutArchive(events.Predicate{Confirm: &confirm})
			done := "confirmed " + count(len(confirm.Events), "event")
			return a.reconsider(ctx, c, event, dryRun, map[string]any{"confirms": confirm.Events}, done)
		})
	command.Flags().StringVar(&confirm.Reason, "reason", "", "say why, in `TEXT` that stays in the log")
	command.Flags().BoolVar(&dryRun, "dry-run", false, dryRunHelp)
	return required(command, "reason")
}

func ascending(indexes []int64) events.Indexes {
	return slices.Compact(slices.Sorted(slices.Values(indexes)))
}

type touchedView struct {
	*client.Touched
	Events []touchedEvent `json:"events"`
}

type touchedEvent struct {
	audit.Link
	Effect client.Effect `json:"effect"`
}

func viewTouched(ctx context.Context, c *client.Client, event *events.Event) (touchedView, error) {
	touched, err := c.Touches(ctx, event)
	if err != nil {
		return touchedView{}, err
	}
	view := touchedView{Touched: touched}
	for _, e := range touched.Events {
		view.Events = append(view.Events, touchedEvent{audit.Describe(e.Logged), e.Effect})
	}
	return view, nil
}

// secondReconsidering is "admin approve" for the commands here. The vote must name the copies that are live now.
func (a *app) secondReconsidering(ctx context.Context, c *client.Client, vote replay.Logged) error {
	if err := c.MaySecond(ctx, vote); err != nil {
		return err
	}
	act, summary := vote.Act(), audit.Describe(vote).Summary
	if _, err := c.Touches(ctx, vote.Event); err != nil {
		return err
	}
	if vote.Act() != act {
		return fault.Refused.Errorf("a ban that event %d brings back has other live copies now", vote.Entry.Index).
			Hintf("run its command again, and have the other admins approve that")
	}
	return a.reconsider(ctx, c, vote.Event, false, map[string]any{"summary": summary}, "the admins have "+summary)
}

// reconsider lists what an event touches, and sends it unless this is a dry run.
func (a *app) reconsider(ctx context.Context, c *client.Client, event *events.Event, dryRun bool, fields map[string]any, done string) error {
	view, err := viewTouched(ctx, c, event)
	if err != nil {
		return err
	}
	fields["touches"] = view
	if dryRun {
		a.out.result(fields, func() { a.printTouched(view, "would be") })
		return nil
	}
	receipt, err := c.Publish(ctx, event, nil)
	if err != nil {
		return err
	}
	tense := "is now"
	if receipt.Lacks > 0 {
		tense = "would be"
	}
	if !a.out.json && !receipt.Repeat {
		a.printTouched(view, tense)
	}
	return a.printAct(receipt, nil, fields, done)
}

func (a *app) printTouched(touched touchedView, tense string) {
	for _, s := range touched.Submissions {
		if s.Status == s.Was {
			a.out.line("submission %s (table %s) stays %s", s.ID, s.SHA256.Short(), s.Was)
		} else {
			a.out.line("submission %s (table %s) was %s, and %s %s", s.ID, s.SHA256.Short(), s.Was, tense, s.Status)
		}
		for _, doubt := range s.Doubts {
			a.out.line("  %s", doubt)
		}
	}
	for _, m := range touched.Members {
		a.out.line("member %s was %v, and %s %v with %s", m.Name, m.HadRoles, tense, m.Roles, count(len(m.Keys), "key"))
	}
	for _, e := range touched.Events {
		what := withReason(e.Signer+" "+e.Summary, e.Reason)
		if e.Effect == client.Stays {
			a.out.line("event %d rests on a revoked key, and cannot be taken back: %s", e.Index, what)
		} else {
			a.out.line("event %d %s %s: %s", e.Index, tense, e.Effect, what)
		}
	}
	a.out.line("it touches %s, %s and %s", count(len(touched.Submissions), "submission"), count(len(touched.Members), "member"),
		count(len(touched.Events), "other event"))
	for _, id := range touched.Weakened {
		a.say(`warning: a lab has weakened another's withdrawal of %s, and that stays; see "fpm log %[1]s", and have a reviewer withdraw it again`, id.Short())
	}
	if slices.ContainsFunc(touched.Events, func(e touchedEvent) bool { return e.Effect == client.Suspended }) {
		a.say(`an admin who knows a suspended event to be sound can run "fpm admin confirm INDEX"`)
	}
}
