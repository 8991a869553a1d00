package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
)

func (a *app) adminCommand() *cobra.Command {
	return family("admin", "Show and change the archive's settings; second or confirm an act; recover the admins; upgrade",
		a.adminShowCommand(), a.adminSetCommand(), a.adminApproveCommand(), a.adminRotateCommand(),
		a.adminRecoverCommand(), a.adminConfirmCommand(), a.adminUpgradeCommand())
}

type settingsView struct {
	ArchiveID      digest.Digest       `json:"archive_id"`
	Rules          int64               `json:"rules"` // the version of the ledger rules
	Access         events.Access       `json:"access"`
	Quorum         int64               `json:"quorum"`
	AdminThreshold int64               `json:"admin_threshold"`
	LogKey         string              `json:"log_key"`
	RecoveryKey    digest.Digest       `json:"recovery_key,omitzero"`
	TrustedRoot    digest.Digest       `json:"trusted_root,omitzero"`
	Pending        []pendingAct        `json:"pending"`
	Suspended      []audit.Description `json:"suspended"`
}

// pendingAct is the first vote for an act that needs more, with the admins who have voted.
type pendingAct struct {
	audit.Description
	Votes []string `json:"votes"`
}

func (a *app) adminShowCommand() *cobra.Command {
	return a.command(help{
		use:     "show",
		short:   "Show the settings, the log key that witnesses need, and the acts that wait for votes or a confirmation",
		example: "fpm admin show",
	}, a.with(toRead, a.showSettings))
}

func (a *app) showSettings(ctx context.Context, c *client.Client, _ []string) error {
	view, err := viewSettings(ctx, c)
	if err != nil {
		return err
	}
	a.out.result(view, func() { a.printSettings(view) })
	return nil
}

func viewSettings(ctx context.Context, c *client.Client) (*settingsView, error) {
	governance, err := c.Catalog.Governance(ctx)
	if err != nil {
		return nil, err
	}
	archive := governance.Archive
	view := &settingsView{
		ArchiveID:      c.ID,
		Rules:          archive.Rules,
		Access:         events.Members,
		Quorum:         archive.Quorum,
		AdminThreshold: archive.AdminThreshold,
		LogKey:         c.NoteKey(),
		TrustedRoot:    archive.TrustedRoot,
	}
	if archive.Public {
		view.Access = events.Public
	}
	if len(archive.RecoveryKey) > 0 {
		view.RecoveryKey = archive.RecoveryKey.Fingerprint()
	}
	for _, motion := range governance.Motions {
		first, err := c.Proven.EventAt(ctx, motion.Votes[0].Index)
		if err != nil {
			return nil, err
		}
		act := pendingAct{Description: audit.Describe(first)}
		for _, vote := range motion.Votes {
			act.Votes = append(act.Votes, vote.Member)
		}
		view.Pending = append(view.Pending, act)
	}
	for _, index := range governance.Suspended {
		logged, err := c.Proven.EventAt(ctx, index)
		if err != nil {
			return nil, err
		}
		view.Suspended = append(view.Suspended, audit.Describe(logged))
	}
	return view, nil
}

func (a *app) printSettings(view *settingsView) {
	columns := a.out.columns()
	columns.row("archive", view.ArchiveID)
	columns.row("access", view.Access)
	columns.row("review quorum", view.Quorum)
	columns.row("admin threshold", view.AdminThreshold)
	columns.row("log key", view.LogKey)
	columns.row("recovery key", shortOrNone(view.RecoveryKey))
	columns.row("trusted root", shortOrNone(view.TrustedRoot))
	for _, act := range view.Pending {
		columns.line("waits for votes\tevent %d: %s; signed by %s",
			act.Index, withReason(act.Summary, act.Reason), join(act.Votes, ", "))
	}
	for _, event := range view.Suspended {
		columns.line("suspended\tevent %d: %s %s", event.Index, event.Signer, event.Summary)
	}
	columns.end()
}

func shortOrNone(d digest.Digest) string {
	if d.IsZero() {
		return "none"
	}
	return d.Short()
}

const recoveryHelp = "the public `FILE` of an offline key that can replace the admins, and do nothing else"

type adminSetCmd struct {
	*app
	given       func(flag string) bool
	access      *choices[events.Access]
	threshold   int64
	recoveryKey string
	trustedRoot string
}

func (a *app) adminSetCommand() *cobra.Command {
	cmd := &adminSetCmd{app: a, access: oneOf(events.Members, events.Public)}
	command := a.command(help{
		use:     "set",
		short:   "Change who may read, the admin threshold, the recovery key or the Sigstore trusted root (admins)",
		example: "fpm admin set --threshold 2\nfpm admin set --trusted-root trusted_root.json",
	}, a.with(toSign, cmd.run))
	flags := command.Flags()
	cmd.given = flags.Changed
	flags.Int64Var(&cmd.threshold, "threshold", 0, "the number `N` of admins who must sign each admin's act")
	flags.StringVar(&cmd.recoveryKey, "recovery-key", "", recoveryHelp)
	flags.StringVar(&cmd.trustedRoot, "trusted-root", "",
		"the Sigstore trusted root `FILE` that identities are checked against")
	flags.Var(cmd.access, "access", "who may read the archive")
	command.MarkFlagsOneRequired("access", "threshold", "recovery-key", "trusted-root")
	return command
}

func (cmd *adminSetCmd) run(ctx context.Context, c *client.Client, _ []string) error {
	settings, err := cmd.settings()
	if err != nil {
		return err
	}
	receipt, err := c.Admin.SetSettings(ctx, settings)
	if err != nil {
		return err
	}
	cmd.printAct(receipt, nil, "the settings are in force")
	return nil
}

// settings has the flags that were given. A zero field leaves its setting as it is.
func (cmd *adminSetCmd) settings() (events.Settings, error) {
	settings := events.Settings{Access: cmd.access.value(), AdminThreshold: cmd.threshold}
	if cmd.given("threshold") && cmd.threshold < 1 {
		return settings, fault.Usage.Errorf("--threshold is %d, and must be 1 or more", cmd.threshold)
	}
	if cmd.recoveryKey != "" {
		key, err := readPublicKey(cmd.recoveryKey)
		if err != nil {
			return settings, err
		}
		settings.RecoveryKey = key
	}
	if cmd.trustedRoot != "" {
		root, err := readBytes(cmd.trustedRoot, events.MaxPolicy)
		if err != nil {
			return settings, err
		}
		settings.TrustedRoot = root
	}
	return settings, nil
}

func (a *app) adminApproveCommand() *cobra.Command {
	return a.command(help{
		use:     "approve INDEX",
		short:   "Add your vote to another admin's act (admins)",
		example: "fpm admin approve 42",
	}, a.with(toSign, a.secondAct))
}

func (a *app) secondAct(ctx context.Context, c *client.Client, args []string) error {
	index, err := strconv.ParseInt(args[0], 10, 64)
	if err != nil || index < 0 {
		return fault.Usage.Errorf("%.80q is not an event's index", args[0]).
			Hintf(`"fpm admin show" lists the acts that wait for votes`)
	}
	vote, err := c.Proven.EventAt(ctx, index)
	if err != nil {
		return err
	}
	if reconsiders(vote.Event) {
		return a.secondReconsidering(ctx, c, vote)
	}
	receipt, err := c.Admin.Second(ctx, vote)
	if err != nil {
		return err
	}
	summary := audit.Describe(vote).Summary
	a.printAct(receipt, map[string]any{"summary": summary}, "the admins have "+summary)
	return nil
}

func (a *app) adminRotateCommand() *cobra.Command {
	return a.command(help{
		use:     "rotate-log-key",
		short:   "Have the server make a new log key, and put it in force (admins)",
		example: "fpm admin rotate-log-key",
	}, a.with(toSign, a.rotateLogKey))
}

func (a *app) rotateLogKey(ctx context.Context, c *client.Client, _ []string) error {
	receipt, err := c.Admin.RotateLogKey(ctx)
	if err != nil {
		return err
	}
	done := fmt.Sprintf("the log key is now %s; back up log.key, and tell the witnesses", c.NoteKey())
	a.printAct(receipt, map[string]any{"log_key": c.NoteKey()}, done)
	return nil
}

type adminRecoverCmd struct {
	*app
	credentials credentialFlags
}

func (a *app) adminRecoverCommand() *cobra.Command {
	cmd := &adminRecoverCmd{app: a}
	command := a.command(help{
		use:     "recover NAME --pubkey FILE",
		short:   "Make one member the only admin, with these keys alone (the recovery key)",
		example: "fpm admin recover admin --pubkey new.key.pub --key recovery.key",
	}, a.with(toSign, cmd.run))
	cmd.credentials.add(command)
	command.MarkFlagsOneRequired("pubkey", "identity")
	return command
}

func (cmd *adminRecoverCmd) run(ctx context.Context, c *client.Client, args []string) error {
	name := args[0]
	before, _, err := c.Replayed.FindMember(ctx, name) // the new admin need not be a member yet
	if err != nil {
		return err
	}
	member := events.Member{
		Name:     cmp.Or(before.Name, name),
		Org:      cmp.Or(before.Org, name),
		Roles:    append(before.Roles, events.Admin),
		Recovery: true,
	}
	if err := cmd.credentials.apply(&member); err != nil {
		return err
	}
	receipt, err := c.Admin.SetMember(ctx, member)
	if err != nil {
		return err
	}
	cmd.printAct(receipt, map[string]any{"name": member.Name}, member.Name+" is the only admin, and the threshold is 1")
	return nil
}
