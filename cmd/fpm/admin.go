package main

import (
	"cmp"
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/store/blob"
)

func (a *app) admin() *cobra.Command {
	return family("admin", "Show and change the archive's settings; second or confirm an act; recover the admins; upgrade",
		a.adminShow(), a.adminSet(), a.adminApprove(), a.adminRotate(), a.adminRecover(), a.adminConfirm(), a.adminUpgrade())
}

type pendingAct struct {
	audit.Link
	Votes []string `json:"votes"`
}

type settingsView struct {
	ArchiveID      digest.Digest `json:"archive_id"`
	Rules          int64         `json:"rules"` // the version of the ledger rules
	Access         events.Access `json:"access"`
	Quorum         int64         `json:"quorum"`
	AdminThreshold int64         `json:"admin_threshold"`
	LogKey         string        `json:"log_key"`
	RecoveryKey    digest.Digest `json:"recovery_key,omitzero"`
	TrustedRoot    digest.Digest `json:"trusted_root,omitzero"`
	Pending        []pendingAct  `json:"pending"`
	Suspended      []audit.Link  `json:"suspended"`
}

func (a *app) adminShow() *cobra.Command {
	return a.command("show", "Show the settings, the log key that witnesses need, and the acts that wait for votes or a confirmation", "fpm admin show",
		a.with(reading, func(ctx context.Context, c *client.Client, _ []string) error {
			g, err := c.Governance(ctx)
			if err != nil {
				return err
			}
			view := settingsView{
				ArchiveID: c.ID, Rules: g.Archive.Rules, Access: events.Members, Quorum: g.Archive.Quorum,
				AdminThreshold: g.Archive.AdminThreshold, LogKey: c.NoteKey(), TrustedRoot: g.Archive.TrustedRoot,
			}
			if g.Archive.Public {
				view.Access = events.Public
			}
			if len(g.Archive.RecoveryKey) > 0 {
				view.RecoveryKey = g.Archive.RecoveryKey.Fingerprint()
			}
			for _, motion := range g.Motions {
				first, err := c.EventAt(ctx, motion.Votes[0].Index)
				if err != nil {
					return err
				}
				act := pendingAct{Link: audit.Describe(first)}
				for _, vote := range motion.Votes {
					act.Votes = append(act.Votes, vote.Member)
				}
				view.Pending = append(view.Pending, act)
			}
			for _, index := range g.Suspended {
				logged, err := c.EventAt(ctx, index)
				if err != nil {
					return err
				}
				view.Suspended = append(view.Suspended, audit.Describe(logged))
			}
			a.out.result(view, func() { a.printSettings(view) })
			return nil
		}))
}

func (a *app) printSettings(view settingsView) {
	optional := func(d digest.Digest) string {
		if d.IsZero() {
			return "none"
		}
		return d.Short()
	}
	a.out.columns(func(line func(string, ...any)) {
		line("archive\t%s", view.ArchiveID)
		line("access\t%s", view.Access)
		line("review quorum\t%d", view.Quorum)
		line("admin threshold\t%d", view.AdminThreshold)
		line("log key\t%s", view.LogKey)
		line("recovery key\t%s", optional(view.RecoveryKey))
		line("trusted root\t%s", optional(view.TrustedRoot))
		for _, act := range view.Pending {
			line("waits for votes\tevent %d: %s; signed by %s", act.Index, withReason(act.Summary, act.Reason), join(act.Votes, ", "))
		}
		for _, link := range view.Suspended {
			line("suspended\tevent %d: %s %s", link.Index, link.Signer, link.Summary)
		}
	})
}

const recoveryHelp = "the public `FILE` of an offline key that can replace the admins, and do nothing else"

func (a *app) adminSet() *cobra.Command {
	var settings events.Settings
	var recoveryKey, trustedRoot string
	access := oneOf(events.Members, events.Public)
	var command *cobra.Command
	command = a.command("set", "Change who may read, the admin threshold, the recovery key or the Sigstore trusted root (admins)",
		"fpm admin set --threshold 2\nfpm admin set --trusted-root trusted_root.json", a.with(signs, func(ctx context.Context, c *client.Client, _ []string) (err error) {
			if command.Flags().Changed("threshold") && settings.AdminThreshold < 1 {
				return fault.Usage.Errorf("--threshold is %d, and must be 1 or more", settings.AdminThreshold)
			}
			if recoveryKey != "" {
				settings.RecoveryKey, err = readPublicKey(recoveryKey)
			}
			if err == nil && trustedRoot != "" {
				var file *blob.File
				if file, err = readFile(trustedRoot, events.MaxPolicy); err == nil {
					settings.TrustedRoot, err = file.Bytes(file.Size)
				}
			}
			if err != nil {
				return err
			}
			settings.Access = access.value()
			receipt, err := c.SetSettings(ctx, settings)
			return a.printAct(receipt, err, nil, "the settings are in force")
		}))
	command.Flags().Int64Var(&settings.AdminThreshold, "threshold", 0, "the number `N` of admins who must sign each admin's act")
	command.Flags().StringVar(&recoveryKey, "recovery-key", "", recoveryHelp)
	command.Flags().StringVar(&trustedRoot, "trusted-root", "", "the Sigstore trusted root `FILE` that identities are checked against")
	command.Flags().Var(access, "access", "who may read the archive")
	command.MarkFlagsOneRequired("access", "threshold", "recovery-key", "trusted-root")
	return command
}

func (a *app) adminApprove() *cobra.Command {
	return a.command("approve INDEX", "Add your vote to another admin's act (admins)", "fpm admin approve 42",
		a.with(signs, func(ctx context.Context, c *client.Client, args []string) error {
			index, err := strconv.ParseInt(args[0], 10, 64)
			if err != nil || index < 0 {
				return fault.Usage.Errorf("%.80q is not an event's index", args[0]).Hintf(`"fpm admin show" lists the acts that wait for votes`)
			}
			vote, err := c.EventAt(ctx, index)
			if err != nil {
				return err
			}
			if vote.Upgrade != nil || vote.Confirm != nil || (vote.Key != nil && vote.Key.From > 0) {
				return a.secondReconsidering(ctx, c, vote)
			}
			receipt, err := c.Second(ctx, vote)
			summary := audit.Describe(vote).Summary
			return a.printAct(receipt, err, map[string]any{"summary": summary}, "the admins have "+summary)
		}))
}

func (a *app) adminRotate() *cobra.Command {
	return a.command("rotate-log-key", "Have the server make a new log key, and put it in force (admins)", "fpm admin rotate-log-key",
		a.with(signs, func(ctx context.Context, c *client.Client, _ []string) error {
			receipt, err := c.RotateLogKey(ctx)
			return a.printAct(receipt, err, map[string]any{"log_key": c.NoteKey()}, "the log key is now "+c.NoteKey()+"; back up log.key, and tell the witnesses")
		}))
}

func (a *app) adminRecover() *cobra.Command {
	var flags memberFlags
	command := a.command("recover NAME --pubkey FILE", "Make one member the only admin, with these keys alone (the recovery key)",
		"fpm admin recover admin --pubkey new.key.pub --key recovery.key", a.with(signs, func(ctx context.Context, c *client.Client, args []string) error {
			before, _, err := c.FindMember(ctx, args[0])
			if err != nil {
				return err
			}
			member, err := flags.onto(events.Member{
				Name: cmp.Or(before.Name, args[0]), Org: cmp.Or(before.Org, args[0]), Roles: append(before.Roles, events.Admin), Recovery: true,
			})
			if err != nil {
				return err
			}
			receipt, err := c.SetMember(ctx, member)
			return a.printAct(receipt, err, map[string]any{"name": member.Name}, member.Name+" is the only admin, and the threshold is 1")
		}))
	addCredentialFlags(command, &flags).MarkFlagsOneRequired("pubkey", "identity")
	return command
}
