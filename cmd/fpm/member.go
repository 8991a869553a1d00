package main

import (
	"cmp"
	"context"
	"reflect"
	"slices"

	"github.com/spf13/cobra"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/client"
	"example.com/fpm/internal/fault"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/signing"
)

func (a *app) member() *cobra.Command {
	return family("member", "Enrol, change and list members", a.memberAdd(), a.memberSet(), a.memberRemove(), a.memberList())
}

type memberView struct {
	Name  string          `json:"name"`
	Org   string          `json:"org"`
	Roles []events.Role   `json:"roles"`
	Keys  []digest.Digest `json:"keys"`
}

func viewMember(name, org string, roles []events.Role, keys []events.PublicKey) memberView {
	view := memberView{Name: name, Org: org, Roles: roles}
	for _, key := range keys {
		view.Keys = append(view.Keys, key.Fingerprint())
	}
	return view
}

// memberFlags are the flags that describe a member.
type memberFlags struct {
	roles    *choices[events.Role]
	org      string
	keyFiles []string
}

func addMemberFlags(command *cobra.Command, f *memberFlags) *cobra.Command {
	f.roles = anyOf(events.Roles...)
	command.Flags().Var(f.roles, "role", "a role; repeat the flag for several")
	command.Flags().StringVar(&f.org, "org", "", "the member's organisation, `ORG` (a new member's defaults to their name)")
	command.Flags().StringArrayVar(&f.keyFiles, "pubkey", nil, "a public key `FILE` to enrol; repeat the flag for several")
	return command
}

// onto applies the flags that were given to a member.
func (f *memberFlags) onto(member events.Member) (events.Member, error) {
	if member.Org = cmp.Or(f.org, member.Org); f.roles.chosen != nil {
		member.Roles = slices.Sorted(slices.Values(f.roles.chosen))
	}
	for _, file := range f.keyFiles {
		key, err := readKeyFile(file, signing.ParsePublicKey, `give the .pub file that "fpm keygen" wrote`)
		if err != nil {
			return member, err
		}
		if !slices.ContainsFunc(member.Keys, func(own events.PublicKey) bool { return slices.Equal(own, key) }) {
			member.Keys = append(member.Keys, key)
		}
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
			if found && !reflect.DeepEqual(existing, member) {
				return fault.Refused.Errorf("%s is a member already, of %s and as %v", existing.Name, existing.Org, existing.Roles).
					Hintf(`choose another name, or change that member with "fpm member set"`)
			}
			return a.setMember(ctx, c, member)
		}))
	return required(addMemberFlags(command, &flags), "role", "pubkey")
}

func (a *app) memberSet() *cobra.Command {
	var flags memberFlags
	command := a.command("set NAME", "Replace a member's roles or organisation, or add a key (admins)",
		"fpm member set admin --role admin --role reviewer\nfpm member set lab-a --pubkey ci.key.pub", a.changeMember(flags.onto))
	addMemberFlags(command, &flags).MarkFlagsOneRequired("role", "org", "pubkey")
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
	receipt, err := c.SetMember(ctx, member)
	if err != nil {
		return err
	}
	a.noteRepeat(receipt)
	a.out.result(struct {
		memberView  `json:",inline"`
		receiptView `json:",inline"`
	}{viewMember(member.Name, member.Org, member.Roles, member.Keys), viewReceipt(receipt)}, func() {
		a.out.line("%s of %s has the roles %v", member.Name, member.Org, member.Roles)
	})
	return nil
}

func (a *app) memberList() *cobra.Command {
	return a.command("list", "List the members", "fpm member list", a.with(reading, func(ctx context.Context, c *client.Client, _ []string) error {
		members, err := c.Members(ctx)
		if err != nil {
			return err
		}
		views := make([]memberView, len(members))
		for i, m := range members {
			views[i] = viewMember(m.Name, m.Org, m.Roles, m.Keys)
		}
		a.out.result(views, func() { a.printMembers(members) })
		return nil
	}))
}

func (a *app) printMembers(members []ledger.Member) {
	a.out.columns(func(line func(string, ...any)) {
		line("NAME\tORG\tROLES\tKEYS")
		for _, m := range members {
			var keys []string
			for _, key := range m.Keys {
				keys = append(keys, key.Fingerprint().Short())
			}
			line("%s\t%s\t%s\t%s", m.Name, m.Org, cmp.Or(join(m.Roles, ","), "none"), join(keys, ","))
		}
	})
}
