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
	"example.com/fpm/signing"
)

func (a *app) member() *cobra.Command {
	return family("member", "Enrol, change and list members", a.memberAdd(), a.memberSet(), a.memberRemove(), a.memberList())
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
		if key.IsUsable() {
			if view.Keys = append(view.Keys, key.Fingerprint()); key.IsKeyless() {
				view.Identities = append(view.Identities, key.Identity)
			}
		}
	}
	return view
}

// memberFlags are the flags that describe a member.
type memberFlags struct {
	roles    *choices[events.Role]
	org      string
	keyFiles []string
	identity events.Identity
}

func addMemberFlags(command *cobra.Command, f *memberFlags) *cobra.Command {
	f.roles = anyOf(events.Roles...)
	command.Flags().Var(f.roles, "role", "a role; repeat the flag for several")
	command.Flags().StringVar(&f.org, "org", "", "the member's organisation, `ORG` (a new member's defaults to their name)")
	return addCredentialFlags(command, f)
}

func addCredentialFlags(command *cobra.Command, f *memberFlags) *cobra.Command {
	command.Flags().StringArrayVar(&f.keyFiles, "pubkey", nil, "a public key `FILE` to enrol; repeat the flag for several")
	command.Flags().StringVar(&f.identity.Issuer, "issuer", "", "the OIDC issuer's `URL`, for an identity that signs with no key")
	command.Flags().StringVar(&f.identity.Subject, "identity", "", "that identity's exact `SUBJECT`, such as a workflow's address; it stays in the log for ever")
	command.MarkFlagsRequiredTogether("issuer", "identity")
	return command
}

func readPublicKey(path string) (events.PublicKey, error) {
	return readKeyFile(path, signing.ParsePublicKey, `give the .pub file that "fpm keygen", ssh-keygen or cosign wrote`)
}

// onto applies the flags that were given to a member.
func (f *memberFlags) onto(member events.Member) (events.Member, error) {
	if member.Org = cmp.Or(f.org, member.Org); f.roles != nil && f.roles.chosen != nil {
		member.Roles = slices.Sorted(slices.Values(f.roles.chosen))
	}
	for _, file := range f.keyFiles {
		key, err := readPublicKey(file)
		if err != nil {
			return member, err
		}
		member.Add(events.Credential{Key: key})
	}
	if f.identity != (events.Identity{}) {
		member.Add(events.Credential{Identity: f.identity})
	}
	return member, nil
}

func (a *app) memberAdd() *cobra.Command {
	var flags memberFlags
	command := a.command("add NAME --role ROLE --pubkey FILE", "Enrol a member (admins)",
		"fpm member add lab-a --role lab --pubkey lab.key.pub --org acme", a.with(signs, func(ctx context.Context, c *client.Client, args []string) error {
			member, err := flags.onto(events.Member{Name: args[0], Org: args[0]})
			if err != nil {
				return err
			}
			existing, found, err := c.FindMember(ctx, member.Name)
			if err != nil {
				return err
			}
			// A member whom a revoked key enrolled has no key left, and can be enrolled afresh.
			if found && len(existing.Credentials()) > 0 && !reflect.DeepEqual(existing, member) {
				return fault.Refused.Errorf("%s is a member already, of %s and as %v", existing.Name, existing.Org, existing.Roles).
					Hintf(`choose another name, or change that member with "fpm member set"`)
			}
			return a.setMember(ctx, c, member)
		}))
	addMemberFlags(command, &flags).MarkFlagsOneRequired("pubkey", "identity")
	return required(command, "role")
}

func (a *app) memberSet() *cobra.Command {
	var flags memberFlags
	command := a.command("set NAME", "Replace a member's roles or organisation, or add a key (admins)",
		"fpm member set admin --role admin --role reviewer\nfpm member set lab-a --pubkey ci.key.pub", a.changeMember(flags.onto))
	addMemberFlags(command, &flags).MarkFlagsOneRequired("role", "org", "pubkey", "identity")
	return command
}

func (a *app) memberRemove() *cobra.Command {
	return a.command("remove NAME", "Take away all of a member's roles; what they signed stays good (admins)", "fpm member remove lab-a",
		a.changeMember(func(member events.Member) (events.Member, error) {
			member.Roles = nil
			return member, nil
		}))
}

func (a *app) changeMember(change func(events.Member) (events.Member, error)) action {
	return a.with(signs, func(ctx context.Context, c *client.Client, args []string) error {
		member, found, err := c.FindMember(ctx, args[0])
		if err == nil && !found {
			err = fault.Refused.Errorf("the archive has no member %q", args[0]).Hintf(`see "fpm member list", or enrol them with "fpm member add"`)
		}
		if err == nil {
			member, err = change(member)
		}
		if err != nil {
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
	receipt, err := c.SetMember(ctx, member)
	keys := []digest.Digest{}
	for _, credential := range member.Credentials() {
		keys = append(keys, credential.Fingerprint())
	}
	return a.printAct(receipt, err, map[string]any{"name": member.Name, "org": member.Org, "roles": member.Roles, "keys": keys},
		fmt.Sprintf("%s of %s has the roles %v", member.Name, member.Org, member.Roles))
}

func (a *app) memberList() *cobra.Command {
	return a.command("list", "List the members", "fpm member list", a.with(reading, func(ctx context.Context, c *client.Client, _ []string) error {
		members, err := c.Members(ctx)
		if err != nil {
			return err
		}
		views := make([]memberView, len(members))
		for i, m := range members {
			views[i] = viewMember(m)
		}
		a.out.result(views, func() { a.printMembers(views) })
		return nil
	}))
}

func (a *app) printMembers(members []memberView) {
	a.out.columns(func(line func(string, ...any)) {
		line("NAME\tORG\tROLES\tKEYS")
		for _, m := range members {
			var keys []string
			for _, key := range m.Keys {
				keys = append(keys, key.Short())
			}
			line("%s\t%s\t%s\t%s", m.Name, m.Org, cmp.Or(join(m.Roles, ","), "none"), join(keys, ","))
			for _, doubt := range m.Doubts {
				a.say("warning: %s: %s", m.Name, doubt)
			}
		}
	})
}
