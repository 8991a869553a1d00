package ledger

import (
	"bytes"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"example.com/fpm/events"
)

// reconsider makes the archive what the acts that count give. It follows this event's own act, which is a revocation, a
// confirmation or the upgrade. These are rare, so it looks at everything, and no other event keeps an index for it.
func (d *decision) reconsider(own *Act) error {
	acts := append(d.state.Acts(), own)
	members := map[string]*Member{}
	for _, m := range d.state.Members() {
		members[m.Name] = &m
	}
	for _, m := range d.Members {
		members[m.Name] = m
	}
	a, err := d.weighWith(own, acts, members)
	if err != nil {
		return err
	}
	d.suspendActs(a, acts)
	d.restoreMembers(a, acts)
	d.restoreSettings(a)
	d.restorePolicies(a, acts)
	d.restoreSpecs(a, acts)
	d.recountSubmissions(a, d.suspendAttestations(a))
	if !a.hasUsableAdmins() {
		return refuse("that would leave fewer admins with a key than the %d that an admin's act takes", a.threshold).
			Hintf("first give an admin another key; if the revoked key has to enrol it, confirm that event with --keep INDEX")
	}
	return nil
}

// weighWith refuses an act whose own signers would stop being admins by it: that may be the thief, tidying up.
func (d *decision) weighWith(own *Act, acts []*Act, members map[string]*Member) (*authority, error) {
	confirms := own.Confirms
	own.Confirms = nil
	without := weigh(acts, members)
	own.Confirms = confirms
	if d.isNew {
		if err := d.mayConfirm(without, acts, confirms); err != nil {
			return nil, err
		}
	}
	own.ConfirmsItsSigners = len(confirms) > 0 && without.void[own.Index] && !without.hasUsableAdmins()
	a := weigh(acts, members)
	if own.isForeseen() {
		return a, nil
	}
	for _, vote := range own.Signers {
		if a.rightsAt(vote.Member, d.index).allow(vote.Key, events.Admin) {
			continue
		}
		refusal := refuse("%s is an admin with %s only through events that would no longer count", vote.Member, a.key(vote).Credential)
		if without.hasUsableAdmins() {
			return nil, refusal.Hintf("have another admin sign this; --dry-run shows what stops counting")
		}
		return nil, refusal.Hintf(`use the recovery key ("fpm admin recover"); or, if you know that they are sound, add --keep %s`,
			joinIndexes(without.voidBehind(vote, acts)))
	}
	if slices.ContainsFunc(confirms, func(index int64) bool { return !a.confirmed[index] }) {
		return nil, refuse("a key that is being revoked cannot confirm anything").Hintf("sign with another key, or leave out --keep")
	}
	return a, nil
}

// voidBehind lists the acts that do not count, and that gave a signer their key or made them an admin.
func (a *authority) voidBehind(signer Signature, acts []*Act) (indexes []int64) {
	for _, act := range acts {
		m := act.Member
		if !a.void[act.Index] || m == nil || m.Name != signer.Member {
			continue
		}
		if slices.Contains(m.AddedKeys, signer.Key) || slices.Contains(m.AddedRoles, events.Admin) {
			indexes = append(indexes, act.Index)
		}
	}
	return indexes
}

func joinIndexes(indexes []int64) string {
	texts := make([]string, len(indexes))
	for i, index := range indexes {
		texts[i] = strconv.FormatInt(index, 10)
	}
	return strings.Join(texts, ",")
}

// since gives the index since which something is suspended, from the one that it had.
func (d *decision) since(earlier int64, isSuspended bool) int64 {
	switch {
	case !isSuspended:
		return 0
	case earlier != 0:
		return earlier
	}
	return d.index
}

func (d *decision) suspendActs(a *authority, acts []*Act) {
	for _, act := range acts {
		before := act.Suspended
		act.Suspended = d.since(before, a.void[act.Index])
		if act.Suspended != before && act.Index != d.index {
			d.Acts = append(d.Acts, act)
		}
	}
}

func (d *decision) restoreMembers(a *authority, acts []*Act) {
	doubts := map[string][]string{}
	for _, act := range acts {
		if m := act.Member; m != nil && a.void[act.Index] {
			doubts[m.Name] = append(doubts[m.Name], fmt.Sprintf("the change to this member at event %d rests on a revoked key, and no longer counts", act.Index))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(a.members)) {
		member, now := a.members[name], a.rightsNow(name)
		keys := slices.Clone(member.Keys)
		for i := range keys {
			keys[i].Suspended = d.since(keys[i].Suspended, !slices.Contains(now.keys, i))
		}
		if member.Org != now.org || !slices.Equal(member.Roles, now.roles) || !reflect.DeepEqual(member.Keys, keys) {
			edited := d.changeMember(*member)
			edited.Org, edited.Roles, edited.Keys = now.org, now.roles, keys
		}
		if !slices.Equal(member.Doubts, doubts[name]) {
			d.editMember(*member).Doubts = doubts[name]
		}
	}
}

func (d *decision) restoreSettings(a *authority) {
	archive := &d.Archive
	if archive.TrustedRoot != a.trustedRoot {
		archive.RootRestored = d.index
	} else if archive.Public == a.isPublic && archive.AdminThreshold == a.threshold && bytes.Equal(archive.RecoveryKey, a.recoveryKey) {
		return
	}
	archive.Public, archive.AdminThreshold = a.isPublic, a.threshold
	archive.RecoveryKey, archive.TrustedRoot = a.recoveryKey, a.trustedRoot
	archive.SettingsSet = d.index
}

func (d *decision) restorePolicies(a *authority, acts []*Act) {
	done := map[string]bool{}
	for _, act := range acts {
		if act.Policy == nil || done[act.Policy.Name] {
			continue
		}
		name := act.Policy.Name
		done[name] = true
		inForce, _ := d.state.Policy(name)
		if sound := a.policies[name].SHA256; inForce.SHA256 != sound {
			d.Policies = append(d.Policies, Policy{PolicyRef: events.PolicyRef{Name: name, SHA256: sound}, Index: d.index})
			d.Archive.PolicySet = d.index
		}
	}
}

func (d *decision) restoreSpecs(a *authority, acts []*Act) {
	done := map[string]bool{}
	for _, act := range acts {
		if act.Spec == nil || done[act.Spec.ID] {
			continue
		}
		id := act.Spec.ID
		done[id] = true
		if inForce, _ := d.state.Spec(id); !reflect.DeepEqual(inForce, a.specs[id]) {
			d.Specs = append(d.Specs, SpecChange{ID: id, Spec: a.specs[id]})
		}
	}
}

// suspendAttestations returns the indexes of those that do not count.
func (d *decision) suspendAttestations(a *authority) map[int64]bool {
	void := map[int64]bool{}
	for _, attestation := range d.state.Attestations() {
		void[attestation.Index] = !a.confirmed[attestation.Index] && !a.allows(attestation.signature(), events.Lab)
		if since := d.since(attestation.Suspended, void[attestation.Index]); since != attestation.Suspended {
			attestation.Suspended = since
			d.Attestations = append(d.Attestations, attestation)
		}
	}
	return void
}
