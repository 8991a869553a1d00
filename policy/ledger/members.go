package ledger

import (
	"slices"

	"example.com/fpm/events"
)

func (d *decision) genesis() error {
	g, signer := d.event.Genesis, d.event.Signer
	if d.index != 0 {
		return refuse("this is archive %s, and it has its genesis event already", d.Archive.ID).Hintf("start another archive in a new folder")
	}
	if g.Rules < 1 || g.Rules > Version {
		return unknownRules(g.Rules)
	}
	if signer.Is(events.Credential{Key: g.RecoveryKey}) {
		return errSharedRecoveryKey
	}
	d.Archive = Archive{
		ID: d.event.ID, Rules: g.Rules, LogKeys: []events.LogKey{{Key: g.LogKey}},
		RecoveryKey: g.RecoveryKey, Quorum: g.Quorum, AdminThreshold: 1,
	}
	first := d.editMember(Member{Name: signer.Member, Org: g.Org, Roles: []events.Role{events.Admin}, Keys: []Key{{Credential: signer.Credential}}})
	first.Changes = []Signature{d.signature()}
	return nil
}

func (d *decision) signature() Signature {
	return Signature{Index: d.index, Time: d.time, Member: d.event.Signer.Member, Key: d.key}
}

// editMember returns this event's own copy of a member.
func (d *decision) editMember(m Member) *Member {
	if i := slices.IndexFunc(d.Members, func(edited *Member) bool { return edited.Name == m.Name }); i >= 0 {
		return d.Members[i]
	}
	m.Roles, m.Keys, m.Changes, m.Doubts = slices.Clone(m.Roles), slices.Clone(m.Keys), slices.Clone(m.Changes), slices.Clone(m.Doubts)
	d.Members = append(d.Members, &m)
	return &m
}

// changeMember is editMember for a change that belongs in the member's history.
func (d *decision) changeMember(m Member) *Member {
	edited := d.editMember(m)
	if len(edited.Changes) == 0 || edited.lastChange() != d.index {
		edited.Changes = append(edited.Changes, d.signature())
	}
	return edited
}

func (d *decision) member() error {
	m := d.event.Member
	if !m.Recovery {
		if err := d.needAdmin("enrol or change members"); err != nil {
			return err
		}
	}
	before, known := d.state.Member(m.Name)
	credentials := m.Credentials()
	dropsKey := slices.ContainsFunc(before.Keys, func(key Key) bool { return !slices.ContainsFunc(credentials, key.Is) })
	switch {
	case SameName(m.Name, events.RecoverySigner):
		return refuse("no member may be named %q", m.Name).Hintf("choose another name")
	case !known:
		before.Name = m.Name
	case before.Name != m.Name || (dropsKey && !m.Recovery):
		return refuse("the name %q belongs to the member %s, whose name and keys stay theirs", m.Name, before.Name).
			Hintf(`choose another name, or change that member with "fpm member set"`)
	case !m.Recovery && before.Org == m.Org && slices.Equal(before.Roles, m.Roles) && len(before.Keys) == len(credentials):
		return d.repeats(before.lastChange())
	default:
		if err := d.fresh(before.lastChange(), "the member "+m.Name); err != nil {
			return err
		}
	}
	after := d.changeMember(before)
	after.Org, after.Roles = m.Org, m.Roles
	for _, credential := range credentials {
		if err := d.addKey(after, credential); err != nil {
			return err
		}
	}
	if m.Recovery {
		d.recoverAdmins(after)
	}
	if before.Has(events.Reviewer) && !after.Has(events.Reviewer) {
		d.dropRejections(m.Name)
	}
	if before.Has(events.Admin) || m.Recovery {
		return d.enoughAdmins()
	}
	return nil
}

// dropRejections lifts the blocks of a member who is no reviewer any more. Their approvals were good when given.
func (d *decision) dropRejections(member string) {
	for _, n := range d.state.RejectedBy(member) {
		s := d.read(n)
		standing := d.edit(s)
		standing.Verdicts = slices.DeleteFunc(standing.Verdicts, func(v Verdict) bool { return v.Member == member })
		d.tally(s)
	}
}
