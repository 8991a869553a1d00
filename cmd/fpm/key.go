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

func (a *app) keyCommand() *cobra.Command {
	return family("key", "Add, retire, revoke and list members' keys",
		a.keyAddCommand(), a.keyRetireCommand(), a.keyRevokeCommand(), a.keyListCommand())
}

func (a *app) keyAddCommand() *cobra.Command {
	var credentials credentialFlags
	command := a.command(help{
		use:     "add MEMBER --pubkey FILE",
		short:   "Give a member another key or identity (admins)",
		example: "fpm key add lab-a --pubkey ci.key.pub",
	}, a.changeMember(credentials.apply))
	credentials.add(command)
	command.MarkFlagsOneRequired("pubkey", "identity")
	return command
}

const keyArgHelp = "\n\nKEY is a public key's file, the start of its fingerprint, or the name of a member who has only one."

// findKey resolves a KEY argument.
func findKey(ctx context.Context, c *client.Client, arg string) (owner string, _ ledger.Key, _ error) {
	if info, err := os.Stat(arg); err == nil && !info.IsDir() {
		if key, err := readPublicKey(arg); err == nil {
			arg = key.Fingerprint().String()
		}
	}
	return c.Replayed.FindKey(ctx, arg)
}

type keyRetireCmd struct {
	*app
	reason string
}

func (a *app) keyRetireCommand() *cobra.Command {
	cmd := &keyRetireCmd{app: a}
	command := a.command(help{
		use:     "retire KEY",
		short:   "Stop a key from signing; what it has signed stays good (admins, or its owner)",
		example: "fpm key retire 4e24ad851f8e",
	}, a.with(toSign, cmd.run))
	command.Long = command.Short + keyArgHelp
	command.Flags().StringVar(&cmd.reason, "reason", "", loggedReasonHelp)
	return command
}

func (cmd *keyRetireCmd) run(ctx context.Context, c *client.Client, args []string) error {
	owner, key, err := findKey(ctx, c, args[0])
	if err != nil {
		return err
	}
	receipt, err := c.Admin.ChangeKey(ctx, key.Fingerprint(), events.KeyChange{Member: owner, Reason: cmd.reason})
	if err != nil {
		return err
	}
	fields := map[string]any{"member": owner, "key": key.Fingerprint()}
	cmd.printAct(receipt, fields, fmt.Sprintf("%s of %s is retired", key.Credential, owner))
	return nil
}

type keyView struct {
	Member      string          `json:"member"`
	Fingerprint digest.Digest   `json:"fingerprint"`
	Identity    events.Identity `json:"identity,omitzero"`
	Status      string          `json:"status"`
	Retired     int64           `json:"retired_at,omitzero"`
	RevokedFrom int64           `json:"revoked_from,omitzero"`
}

func viewKey(member string, key ledger.Key) keyView {
	return keyView{
		Member:      member,
		Fingerprint: key.Fingerprint(),
		Identity:    key.Identity,
		Status:      keyStatus(key),
		Retired:     key.Retired,
		RevokedFrom: key.RevokedFrom,
	}
}

func keyStatus(key ledger.Key) string {
	switch {
	case key.RevokedFrom > 0:
		return "revoked"
	case key.Retired > 0:
		return "retired"
	case key.Suspended > 0:
		return "suspended"
	default:
		return "active"
	}
}

func (a *app) keyListCommand() *cobra.Command {
	return a.command(help{
		use:     "list",
		short:   "List every key and identity that has been enrolled",
		example: "fpm key list",
	}, a.with(toRead, a.listKeys))
}

func (a *app) listKeys(ctx context.Context, c *client.Client, _ []string) error {
	members, err := c.Catalog.Members(ctx)
	if err != nil {
		return err
	}
	var views []keyView
	for _, member := range members {
		for _, key := range member.Keys {
			views = append(views, viewKey(member.Name, key))
		}
	}
	a.out.result(views, func() { a.printKeys(views) })
	return nil
}

func (a *app) printKeys(keys []keyView) {
	columns := a.out.columns()
	columns.row("KEY", "MEMBER", "STATUS", "IDENTITY")
	for _, key := range keys {
		status := key.Status
		if key.RevokedFrom > 0 {
			status += fmt.Sprint(" from event ", key.RevokedFrom)
		}
		columns.row(key.Fingerprint.Short(), key.Member, status, key.Identity.Subject+" "+key.Identity.Issuer)
	}
	columns.end()
}
