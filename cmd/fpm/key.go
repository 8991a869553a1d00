package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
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
				switch {
				case key.RevokedFrom > 0:
					view.Status = "revoked"
				case key.Retired > 0:
					view.Status = "retired"
				case key.Suspended > 0:
					view.Status = "suspended"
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
