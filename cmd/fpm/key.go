package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/client"
	"example.com/fpm/internal/fault"
	"example.com/fpm/policy/ledger"
)

func (a *app) key() *cobra.Command {
	return family("key", "Add, retire, revoke and list members' keys", a.keyAdd(), a.keyRetire(), a.keyRevoke(), a.keyList())
}

func (a *app) keyAdd() *cobra.Command {
	var flags memberFlags
	command := a.command("add MEMBER --pubkey FILE", "Give a member another key or identity (admins)", "fpm key add lab-a --pubkey ci.key.pub", a.changeMember(flags.onto))
	addCredentialFlags(command, &flags).MarkFlagsOneRequired("pubkey", "identity")
	return command
}

const keyArgHelp = "\n\nKEY is a public key's file, the start of its fingerprint, or the name of a member who has only one."

func findKey(ctx context.Context, c *client.Client, arg string) (string, ledger.Key, error) {
	if info, err := os.Stat(arg); err == nil && !info.IsDir() {
		if key, err := readPublicKey(arg); err == nil {
			arg = key.Fingerprint().String()
		}
	}
	return c.FindKey(ctx, arg)
}

func (a *app) keyRetire() *cobra.Command {
	var reason string
	command := a.command("retire KEY", "Stop a key from signing; what it has signed stays good (admins, or its owner)", "fpm key retire 4e24ad851f8e",
		a.with(signs, func(ctx context.Context, c *client.Client, args []string) error {
			owner, key, err := findKey(ctx, c, args[0])
			if err != nil {
				return err
			}
			receipt, err := c.ChangeKey(ctx, key.Fingerprint(), events.KeyChange{Member: owner, Reason: reason})
			return a.printAct(receipt, err, map[string]any{"member": owner, "key": key.Fingerprint()}, fmt.Sprintf("%s of %s is retired", key.Credential, owner))
		}))
	command.Long = command.Short + keyArgHelp
	command.Flags().StringVar(&reason, "reason", "", "say why, in `TEXT` that stays in the log")
	return command
}

func (a *app) keyRevoke() *cobra.Command {
	var change events.KeyChange
	var dryRun bool
	command := a.command("revoke KEY --from INDEX --reason TEXT", "Retire a key, and distrust what it signed from an event on (admins)",
		"fpm key revoke 4e24ad851f8e --from 120 --reason 'the laptop was stolen' --dry-run", func(ctx context.Context, args []string) error {
			if change.From < 0 {
				return fault.Usage.Errorf("--from is %d, and must be the index of an event", change.From)
			}
			c, err := a.open(ctx, !dryRun)
			if err != nil {
				return err
			}
			var key ledger.Key
			if change.Member, key, err = findKey(ctx, c, args[0]); err != nil {
				return err
			}
			change.From = max(change.From, 1) // genesis is the archive itself
			touched, err := c.Touches(ctx, key.Fingerprint(), change)
			if err != nil {
				return err
			}
			fields := map[string]any{"member": change.Member, "key": key.Fingerprint(), "from": change.From, "touches": touched}
			if dryRun {
				a.out.result(fields, func() { a.printTouched(touched, "would be") })
				return nil
			}
			receipt, err := c.ChangeKey(ctx, key.Fingerprint(), change)
			if err == nil && !a.out.json {
				a.printTouched(touched, map[bool]string{true: "is now", false: "would be"}[receipt.Lacks == 0])
			}
			return a.printAct(receipt, err, fields, fmt.Sprintf("%s of %s is revoked from event %d on", key.Credential, change.Member, change.From))
		})
	command.Long = command.Short + keyArgHelp
	command.Flags().Int64Var(&change.From, "from", 0, `the `+"`INDEX`"+` in "fpm log" of the first event that the key's owner may not have signed; 0 for all`)
	command.Flags().StringVar(&change.Reason, "reason", "", "say why, in `TEXT` that stays in the log")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "show what it would touch, and stop")
	return required(command, "from", "reason")
}

func (a *app) printTouched(touched *api.Touched, tense string) {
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
		for _, doubt := range m.Doubts {
			a.out.line("member %s: %s", m.Name, doubt)
		}
	}
	a.out.line("it touches %s and %s", count(len(touched.Submissions)+touched.Omitted, "submission"), count(len(touched.Members), "member"))
}

type keyView struct {
	Member      string          `json:"member"`
	Fingerprint digest.Digest   `json:"fingerprint"`
	Identity    events.Identity `json:"identity,omitzero"`
	Status      string          `json:"status"`
	Retired     int64           `json:"retired_at,omitzero"`
	RevokedFrom int64           `json:"revoked_from,omitzero"`
}

func (a *app) keyList() *cobra.Command {
	return a.command("list", "List every key and identity that has been enrolled", "fpm key list", a.with(reading, func(ctx context.Context, c *client.Client, _ []string) error {
		members, err := c.Members(ctx)
		if err != nil {
			return err
		}
		var views []keyView
		for _, m := range members {
			for _, key := range m.Keys {
				view := keyView{m.Name, key.Fingerprint(), key.Identity, "active", key.Retired, key.RevokedFrom}
				if key.RevokedFrom > 0 {
					view.Status = "revoked"
				} else if key.Retired > 0 {
					view.Status = "retired"
				}
				views = append(views, view)
			}
		}
		a.out.result(views, func() {
			a.out.columns(func(line func(string, ...any)) {
				line("KEY\tMEMBER\tSTATUS\tIDENTITY")
				for _, v := range views {
					if v.RevokedFrom > 0 {
						v.Status += fmt.Sprint(" from event ", v.RevokedFrom)
					}
					line("%s\t%s\t%s\t%s %s", v.Fingerprint.Short(), v.Member, v.Status, v.Identity.Subject, v.Identity.Issuer)
				}
			})
		})
		return nil
	}))
}
