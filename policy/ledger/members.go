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
	d.record(Act{Member: d.difference(Member{}, first), Settings: &SettingsAct{RecoveryKey: g.RecoveryKey}})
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
	had := before.Restated()
	dropsKey := slices.ContainsFunc(had.Credentials(), func(c events.Credential) bool { return !slices.ContainsFunc(credentials, c.Is) })
	switch {
	case SameName(m.Name, events.RecoverySigner):
		return refuse("no member may be named %q", m.Name).Hintf("choose another name")
	case !known:
		before.Name = m.Name
	case before.Name != m.Name || (dropsKey && !m.Recovery):
		return refuse("the name %q belongs to the member %s, whose name and keys stay theirs", m.Name, before.Name).
			Hintf(`choose another name, or change that member with "fpm member set"`)
	case !m.Recovery && before.Org == m.Org && slices.Equal(before.Roles, m.Roles) && len(had.Credentials()) == len(credentials):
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
	d.record(Act{Member: d.difference(before, after)})
	if before.Has(events.Reviewer) && !after.Has(events.Reviewer) {
		d.dropRejections(m.Name)
	}
	if before.Has(events.Admin) || m.Recovery {
		return d.enoughAdmins()
	}
	return nil
}

// difference is what this event does to a member. A recovery answers for the admin's role and for each key that it names.
func (d *decision) difference(before Member, after *Member) *MemberAct {
	act := &MemberAct{Name: after.Name, Org: after.Org, SetsOrg: before.Org != after.Org, Roles: after.Roles}
	isRecovery := d.event.Member != nil && d.event.Member.Recovery
	if isRecovery {
		act.RecoveryKey = d.event.Signer.Fingerprint()
	}
	for _, role := range after.Roles {
		if !before.Has(role) || (isRecovery && role == events.Admin) {
			act.AddedRoles = append(act.AddedRoles, role)
		}
	}
	for i, key := range after.Keys {
		isNew := i >= len(before.Keys) || before.Keys[i].Suspended != key.Suspended
		if isNew || (isRecovery && key.IsUsable()) {
			act.AddedKeys = append(act.AddedKeys, i)
		}
	}
	return act
}

// dropRejections lifts the blocks of a member who is no reviewer any more. Their approvals were good when given.
func (d *decision) dropRejections(member string) {
	for _, n := range d.state.RejectedBy(member) {
		s := d.read(n)
		standing := d.edit(s)
		var kept []Verdict
		for _, verdict := range standing.Verdicts {
			if verdict.Member == member {
				standing.SetAside = append(standing.SetAside, verdict)
			} else {
				kept = append(kept, verdict)
			}
		}
		standing.Verdicts = kept
		d.tally(s)
	}
}
