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
	"example.com/fpm/store/merkle"
)

// The commands here change which earlier events count: key revoke, admin upgrade and admin confirm. Each lists all
// that it touches, and has a dry run.

const (
	dryRunHelp = "show what it would touch, and stop"
	keepHelp   = "confirm the events at these `INDEXES`, such as 12,15, which would else stop counting"
)

type keyRevokeCmd struct {
	*app
	from   int64
	reason string
	keep   []int64
	dryRun bool
}

func (a *app) keyRevokeCommand() *cobra.Command {
	cmd := &keyRevokeCmd{app: a}
	command := a.command(help{
		use:     "revoke KEY --from INDEX --reason TEXT",
		short:   "Retire a key, and suspend what it signed or granted from an event on (admins)",
		example: "fpm key revoke 4e24ad851f8e --from 120 --reason 'the laptop was stolen' --dry-run",
	}, cmd.run)
	command.Long = command.Short + keyArgHelp
	flags := command.Flags()
	flags.Int64Var(&cmd.from, "from", 0,
		"the `INDEX` in \"fpm log\" of the first event that the key's owner may not have signed; 0 for all")
	flags.StringVar(&cmd.reason, "reason", "", loggedReasonHelp)
	flags.Int64SliceVar(&cmd.keep, "keep", nil, keepHelp)
	flags.BoolVar(&cmd.dryRun, "dry-run", false, dryRunHelp)
	markRequired(command, "from", "reason")
	return command
}

func (cmd *keyRevokeCmd) run(ctx context.Context, args []string) error {
	if cmd.from < 0 {
		return fault.Usage.Errorf("--from is %d, and must be the index of an event", cmd.from)
	}
	c, err := cmd.open(ctx, toSignUnless(cmd.dryRun))
	if err != nil {
		return err
	}
	owner, key, err := findKey(ctx, c, args[0])
	if err != nil {
		return err
	}
	from := max(cmd.from, 1) // event 0 is the archive itself, and always counts
	change := events.KeyChange{Member: owner, From: from, Reason: cmd.reason, Keep: ascending(cmd.keep)}
	return cmd.reconsider(ctx, c, reconsideration{
		event:  client.KeyEvent(key.Fingerprint(), change),
		dryRun: cmd.dryRun,
		fields: map[string]any{"member": owner, "key": key.Fingerprint(), "from": from},
		done:   fmt.Sprintf("%s of %s is revoked from event %d on", key.Credential, owner, from),
	})
}

type adminUpgradeCmd struct {
	*app
	keep   []int64
	dryRun bool
}

func (a *app) adminUpgradeCommand() *cobra.Command {
	cmd := &adminUpgradeCmd{app: a}
	command := a.command(help{
		use:     "upgrade",
		short:   "Move the archive to the newest ledger rules (admins)",
		example: "fpm admin upgrade --dry-run",
	}, cmd.run)
	command.Long = command.Short + "\n\nEarlier revocations then also suspend what their keys granted. " +
		"Clients and auditors need this release afterwards."
	flags := command.Flags()
	flags.Int64SliceVar(&cmd.keep, "keep", nil, keepHelp)
	flags.BoolVar(&cmd.dryRun, "dry-run", false, dryRunHelp)
	return command
}

func (cmd *adminUpgradeCmd) run(ctx context.Context, _ []string) error {
	c, err := cmd.open(ctx, toSignUnless(cmd.dryRun))
	if err != nil {
		return err
	}
	upgrade := &events.Upgrade{Rules: ledger.Version, Keep: ascending(cmd.keep)}
	return cmd.reconsider(ctx, c, reconsideration{
		event:  c.Admin.AboutArchive(events.Predicate{Upgrade: upgrade}),
		dryRun: cmd.dryRun,
		fields: map[string]any{"rules": ledger.Version},
		done:   fmt.Sprintf("the archive follows version %d of the ledger rules", ledger.Version),
	})
}

type adminConfirmCmd struct {
	*app
	reason string
	dryRun bool
}

func (a *app) adminConfirmCommand() *cobra.Command {
	cmd := &adminConfirmCmd{app: a}
	command := a.command(help{
		use:     "confirm INDEX... --reason TEXT",
		short:   "Make events count again that a revocation has suspended (admins)",
		example: "fpm admin confirm 121 124 --reason 'I enrolled these two myself' --dry-run",
	}, cmd.run)
	flags := command.Flags()
	flags.StringVar(&cmd.reason, "reason", "", loggedReasonHelp)
	flags.BoolVar(&cmd.dryRun, "dry-run", false, dryRunHelp)
	markRequired(command, "reason")
	return command
}

func (cmd *adminConfirmCmd) run(ctx context.Context, args []string) error {
	var indexes []int64
	for _, arg := range args {
		index, err := strconv.ParseInt(arg, 10, 64)
		if err != nil || index < 1 {
			return fault.Usage.Errorf("%.80q is not an event's index", arg).
				Hintf(`"fpm admin show" lists the suspended events`)
		}
		indexes = append(indexes, index)
	}
	c, err := cmd.open(ctx, toSignUnless(cmd.dryRun))
	if err != nil {
		return err
	}
	confirm := &events.Confirm{Events: ascending(indexes), Reason: cmd.reason}
	return cmd.reconsider(ctx, c, reconsideration{
		event:  c.Admin.AboutArchive(events.Predicate{Confirm: confirm}),
		dryRun: cmd.dryRun,
		fields: map[string]any{"confirms": confirm.Events},
		done:   "confirmed " + count(len(confirm.Events), "event"),
	})
}

func ascending(indexes []int64) events.Indexes {
	return slices.Compact(slices.Sorted(slices.Values(indexes)))
}

// reconsiders reports whether one of the commands here makes the event.
func reconsiders(event *events.Event) bool {
	revokes := event.Key != nil && event.Key.From > 0
	return revokes || event.Upgrade != nil || event.Confirm != nil
}

// secondReconsidering is "admin approve" for the commands here. The vote must name the copies that are live now.
func (a *app) secondReconsidering(ctx context.Context, c *client.Client, vote merkle.Logged) error {
	if err := c.Admin.MaySecond(ctx, vote); err != nil {
		return err
	}
	proposed := vote.Act()
	summary := audit.Describe(vote).Summary
	// Touches writes the copies that are live now into the event.
	if _, err := c.Replayed.Touches(ctx, vote.Event); err != nil {
		return err
	}
	if vote.Act() != proposed {
		return fault.Refused.Errorf("a ban that event %d brings back has other live copies now", vote.Entry.Index).
			Hintf("run its command again, and have the other admins approve that")
	}
	return a.reconsider(ctx, c, reconsideration{
		event:  vote.Event,
		fields: map[string]any{"summary": summary},
		done:   "the admins have " + summary,
	})
}

// reconsideration is an event to send, with what printAct says of it.
type reconsideration struct {
	event  *events.Event
	dryRun bool
	fields map[string]any
	done   string
}

// reconsider lists what an event touches, and sends it unless this is a dry run.
func (a *app) reconsider(ctx context.Context, c *client.Client, r reconsideration) error {
	touched, err := c.Replayed.Touches(ctx, r.event)
	if err != nil {
		return err
	}
	view := viewTouched(touched)
	r.fields["touches"] = view
	if r.dryRun {
		a.out.result(r.fields, func() { a.printTouched(view, "would be") })
		return nil
	}
	receipt, err := c.Publish(ctx, r.event, nil)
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
	a.printAct(receipt, r.fields, r.done)
	return nil
}

type touchedView struct {
	*client.Touched
	Events []touchedEvent `json:"events"`
}

type touchedEvent struct {
	audit.Description
	Effect client.Effect `json:"effect"`
}

func viewTouched(touched *client.Touched) touchedView {
	view := touchedView{Touched: touched}
	for _, e := range touched.Events {
		view.Events = append(view.Events, touchedEvent{Description: audit.Describe(e.Logged), Effect: e.Effect})
	}
	return view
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
	a.out.line("it touches %s, %s and %s",
		count(len(touched.Submissions), "submission"),
		count(len(touched.Members), "member"),
		count(len(touched.Events), "other event"))
	for _, id := range touched.Weakened {
		a.say(`warning: a lab has weakened another's withdrawal of %s, and that stays; `+
			`see "fpm log %[1]s", and have a reviewer withdraw it again`, id.Short())
	}
	if slices.ContainsFunc(touched.Events, func(e touchedEvent) bool { return e.Effect == client.Suspended }) {
		a.say(`an admin who knows a suspended event to be sound can run "fpm admin confirm INDEX"`)
	}
}
