package ledger

import (
	"slices"

	"example.com/fpm/events"
)

func (d *decision) member() error {
	m := d.event.Member
	if !m.Recovery {
		if err := d.needAdmin("enrol or change members"); err != nil {
			return err
		}
	}
	if SameName(m.Name, events.RecoverySigner) {
		return refuse(CodeReservedName, "no member may be named %q", m.Name)
	}
	before, known := d.state.Member(m.Name)
	if known {
		if before.Name != m.Name || (dropsKey(before, m) && !m.Recovery) {
			return refuse(CodeNameTaken, "the name %q belongs to the member %s, whose name and keys stay theirs",
				m.Name, before.Name)
		}
		if !m.Recovery && changesNothing(before, m) {
			return d.repeats(before.lastChange())
		}
		if err := d.fresh(before.lastChange(), "the member "+m.Name); err != nil {
			return err
		}
	}
	before.Name = m.Name

	after := d.changeMember(before)
	after.Org, after.Roles = m.Org, m.Roles
	for _, credential := range m.Credentials() {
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

// dropsKey reports whether an event leaves out one of the credentials that a member has.
func dropsKey(member Member, stated *events.Member) bool {
	had := member.Restated()
	credentials := stated.Credentials()
	return slices.ContainsFunc(had.Credentials(), func(c events.Credential) bool {
		return !slices.ContainsFunc(credentials, c.Is)
	})
}

// changesNothing reports whether an event that drops no key states a member as they are.
func changesNothing(member Member, stated *events.Member) bool {
	had := member.Restated()
	return member.Org == stated.Org && slices.Equal(member.Roles, stated.Roles) &&
		len(had.Credentials()) == len(stated.Credentials())
}

// difference is what this event does to a member.
// A recovery answers for the admin's role and for each key that it names.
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

// dropRejections sets aside the rejections of a member who is no reviewer any more, which nobody else could lift.
// Their approvals stay.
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

// addKey enrols a credential, or makes one count again that was suspended.
func (d *decision) addKey(m *Member, c events.Credential) error {
	owner, taken := d.state.KeyOwner(c.Fingerprint())
	switch {
	case taken && owner != m.Name:
		return refuse(CodeKeyTaken, "%s belongs to the member %s", c, owner)
	case c.Is(events.Credential{Key: d.Archive.RecoveryKey}):
		return errSharedRecoveryKey
	case c.IsKeyless() && d.Archive.TrustedRoot.IsZero():
		return refuse(CodeNoTrustedRoot, "the archive has no Sigstore trusted root to check an identity against")
	case !taken:
		m.Keys = append(m.Keys, Key{Credential: c})
	default:
		m.Keys[m.KeyNumber(c)].Suspended = 0
	}
	return nil
}

// recoverAdmins makes one member the only admin, with only the credentials that the event names.
func (d *decision) recoverAdmins(admin *Member) {
	for i, key := range admin.Keys {
		if key.Retired == 0 && !slices.ContainsFunc(d.event.Member.Credentials(), key.Is) {
			admin.Keys[i].Retired = d.index
		}
	}
	for _, m := range d.state.Members() {
		if m.Name != admin.Name && m.Has(events.Admin) {
			d.changeMember(m).Roles = withoutAdmin(m.Roles)
		}
	}
	d.Archive.AdminThreshold = 1
	d.Archive.SettingsSet = d.index
}
