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
	if g.Rules != Version {
		return refuse("the archive follows version %d of the ledger rules, and this fpm knows version %d", g.Rules, Version).
			Hintf("upgrade fpm")
	}
	d.Archive = Archive{ID: d.event.ID, LogKey: g.LogKey, Quorum: g.Quorum, Admins: 1}
	d.Member = &Member{Name: signer.Member, Org: g.Org, Roles: []events.Role{events.Admin}, Keys: []events.PublicKey{signer.Key}, Changes: []int64{0}}
	return nil
}

func (d *decision) member() error {
	if err := d.signer.Need(events.Admin, "enrol or change members"); err != nil {
		return err
	}
	m := d.event.Member
	before, known := d.state.Member(m.Name)
	after := &Member{Name: m.Name, Org: m.Org, Roles: m.Roles, Keys: m.Keys, Changes: append(slices.Clone(before.Changes), d.index)}
	if known {
		last := before.Changes[len(before.Changes)-1]
		keepsKeys := !slices.ContainsFunc(before.Keys, func(key events.PublicKey) bool { return !after.holds(key) })
		if before.Name != m.Name || !keepsKeys {
			return refuse("the name %q belongs to the member %s, whose name and keys stay theirs", m.Name, before.Name).
				Hintf(`choose another name, or change that member with "fpm member set"`)
		}
		if before.Org == m.Org && slices.Equal(before.Roles, m.Roles) && len(before.Keys) == len(m.Keys) {
			return d.repeats(last)
		}
		if err := d.fresh(last, "the member "+m.Name); err != nil {
			return err
		}
	}
	for _, key := range m.Keys {
		if owner, taken := d.state.KeyOwner(key); taken && owner != m.Name {
			return refuse("key %s belongs to the member %s", key.Fingerprint().Short(), owner).
				Hintf(`a key is one member's for ever; make another with "fpm keygen FILE"`)
		}
	}
	if before.Has(events.Admin) {
		d.Archive.Admins--
	}
	if after.Has(events.Admin) {
		d.Archive.Admins++
	}
	if d.Archive.Admins == 0 {
		return refuse("%s is the only admin", m.Name).Hintf("make another member an admin first")
	}
	d.Member = after
	if before.Has(events.Reviewer) && !after.Has(events.Reviewer) {
		d.dropRejections(m.Name)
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
