package main

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/ledger"
)

func (a *app) memberCommand() *cobra.Command {
	return family("member", "Enrol, change and list members",
		a.memberAddCommand(), a.memberSetCommand(), a.memberRemoveCommand(), a.memberListCommand())
}

// credentialFlags name what a member signs with.
type credentialFlags struct {
	keyFiles []string
	identity events.Identity
}

func (f *credentialFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringArrayVar(&f.keyFiles, "pubkey", nil, "a public key `FILE` to enrol; repeat the flag for several")
	flags.StringVar(&f.identity.Issuer, "issuer", "", "the OIDC issuer's `URL`, for an identity that signs with no key")
	flags.StringVar(&f.identity.Subject, "identity", "",
		"that identity's exact `SUBJECT`, such as a workflow's address; it stays in the log for ever")
	command.MarkFlagsRequiredTogether("issuer", "identity")
}

// apply adds the credentials to those that the member has.
func (f *credentialFlags) apply(member *events.Member) error {
	for _, file := range f.keyFiles {
		key, err := readPublicKey(file)
		if err != nil {
			return err
		}
		member.Add(events.Credential{Key: key})
	}
	if f.identity != (events.Identity{}) {
		member.Add(events.Credential{Identity: f.identity})
	}
	return nil
}

// memberFlags describe a member.
type memberFlags struct {
	roles       *choices[events.Role]
	org         string
	credentials credentialFlags
}

func (f *memberFlags) add(command *cobra.Command) {
	f.roles = anyOf(events.Roles...)
	flags := command.Flags()
	flags.Var(f.roles, "role", "a role; repeat the flag for several")
	flags.StringVar(&f.org, "org", "", "the member's organisation, `ORG` (a new member's defaults to their name)")
	f.credentials.add(command)
}

// apply changes the member by the flags that were given.
func (f *memberFlags) apply(member *events.Member) error {
	if f.org != "" {
		member.Org = f.org
	}
	if f.roles.chosen != nil {
		member.Roles = slices.Sorted(slices.Values(f.roles.chosen))
	}
	return f.credentials.apply(member)
}

type memberAddCmd struct {
	*app
	member memberFlags
}

func (a *app) memberAddCommand() *cobra.Command {
	cmd := &memberAddCmd{app: a}
	command := a.command(help{
		use:     "add NAME --role ROLE --pubkey FILE",
		short:   "Enrol a member (admins)",
		example: "fpm member add lab-a --role lab --pubkey lab.key.pub --org acme",
	}, a.with(toSign, cmd.run))
	cmd.member.add(command)
	command.MarkFlagsOneRequired("pubkey", "identity")
	markRequired(command, "role")
	return command
}

func (cmd *memberAddCmd) run(ctx context.Context, c *client.Client, args []string) error {
	member := events.Member{Name: args[0], Org: args[0]}
	if err := cmd.member.apply(&member); err != nil {
		return err
	}
	existing, found, err := c.Replayed.FindMember(ctx, member.Name)
	if err != nil {
		return err
	}
	// A member whom a revoked key enrolled has no key left, and can be enrolled afresh.
	if found && len(existing.Credentials()) > 0 && !reflect.DeepEqual(existing, member) {
		return fault.Refused.Errorf("%s is a member already, of %s and as %v", existing.Name, existing.Org, existing.Roles).
			Hintf(`choose another name, or change that member with "fpm member set"`)
	}
	return cmd.setMember(ctx, c, member)
}

func (a *app) memberSetCommand() *cobra.Command {
	var member memberFlags
	command := a.command(help{
		use:     "set NAME",
		short:   "Replace a member's roles or organisation, or add a key (admins)",
		example: "fpm member set admin --role admin --role reviewer\nfpm member set lab-a --pubkey ci.key.pub",
	}, a.changeMember(member.apply))
	member.add(command)
	command.MarkFlagsOneRequired("role", "org", "pubkey", "identity")
	return command
}

func (a *app) memberRemoveCommand() *cobra.Command {
	return a.command(help{
		use:     "remove NAME",
		short:   "Take away all of a member's roles; what they signed stays good (admins)",
		example: "fpm member remove lab-a",
	}, a.changeMember(removeRoles))
}

func removeRoles(member *events.Member) error {
	member.Roles = nil
	return nil
}

// changeMember makes an action that changes the member whom its argument names.
func (a *app) changeMember(change func(*events.Member) error) action {
	return a.with(toSign, func(ctx context.Context, c *client.Client, args []string) error {
		member, found, err := c.Replayed.FindMember(ctx, args[0])
		if err != nil {
			return err
		}
		if !found {
			return fault.Refused.Errorf("the archive has no member %q", args[0]).
				Hintf(`see "fpm member list", or enrol them with "fpm member add"`)
		}
		if err := change(&member); err != nil {
			return err
		}
		return a.setMember(ctx, c, member)
	})
}

func (a *app) setMember(ctx context.Context, c *client.Client, member events.Member) error {
	if len(member.Credentials()) == 0 {
		return fault.Refused.Errorf("%s was enrolled through a revoked key, so none of their keys counts", member.Name).
			Hintf(`to let them in, give their key with --pubkey, or run "fpm admin confirm"`)
	}
	receipt, err := c.Admin.SetMember(ctx, member)
	if err != nil {
		return err
	}
	var keys []digest.Digest
	for _, credential := range member.Credentials() {
		keys = append(keys, credential.Fingerprint())
	}
	fields := map[string]any{"name": member.Name, "org": member.Org, "roles": member.Roles, "keys": keys}
	a.printAct(receipt, fields, fmt.Sprintf("%s of %s has the roles %v", member.Name, member.Org, member.Roles))
	return nil
}

type memberView struct {
	Name       string            `json:"name"`
	Org        string            `json:"org"`
	Roles      []events.Role     `json:"roles"`
	Keys       []digest.Digest   `json:"keys"` // the fingerprints of those that may sign
	Identities []events.Identity `json:"identities"`
	Doubts     []string          `json:"doubts"`
}

func viewMember(m ledger.Member) memberView {
	view := memberView{Name: m.Name, Org: m.Org, Roles: m.Roles, Doubts: m.Doubts}
	for _, key := range m.Keys {
		if !key.IsUsable() {
			continue
		}
		view.Keys = append(view.Keys, key.Fingerprint())
		if key.IsKeyless() {
			view.Identities = append(view.Identities, key.Identity)
		}
	}
	return view
}

func (a *app) memberListCommand() *cobra.Command {
	return a.command(help{
		use:     "list",
		short:   "List the members",
		example: "fpm member list",
	}, a.with(toRead, a.listMembers))
}

func (a *app) listMembers(ctx context.Context, c *client.Client, _ []string) error {
	members, err := c.Catalog.Members(ctx)
	if err != nil {
		return err
	}
	var views []memberView
	for _, member := range members {
		views = append(views, viewMember(member))
	}
	a.out.result(views, func() { a.printMembers(views) })
	return nil
}

func (a *app) printMembers(members []memberView) {
	columns := a.out.columns()
	columns.row("NAME", "ORG", "ROLES", "KEYS")
	for _, m := range members {
		var keys []string
		for _, key := range m.Keys {
			keys = append(keys, key.Short())
		}
		columns.row(m.Name, m.Org, cmp.Or(join(m.Roles, ","), "none"), join(keys, ","))
		for _, doubt := range m.Doubts {
			a.say("warning: %s: %s", m.Name, doubt)
		}
	}
	columns.end()
}
