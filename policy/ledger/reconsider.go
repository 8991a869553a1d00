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

// reconsider works out again which of the admins' acts count, and makes members, settings, policies, specs and
// submissions agree with those. own is this event's act: a revocation, a confirmation or an upgrade.
// These are rare, so it looks at everything, and no other event keeps an index for it.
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
	voidAttestations := d.suspendAttestations(a)
	d.recountSubmissions(a, voidAttestations)
	if !a.hasUsableAdmins() {
		return refuse(CodeRevokesLastAdmin,
			"that would leave fewer admins with a key than the %d that an admin's act takes", a.threshold)
	}
	return nil
}

// weighWith works out the authority of all the acts, of which this event's own is the last.
// It refuses an act whose own signers would stop being admins by it: that may be the thief, tidying up.
func (d *decision) weighWith(own *Act, acts []*Act, members map[string]*Member) (*authority, error) {
	confirms := own.Confirms
	own.Confirms = nil
	unconfirmed := weigh(acts, members)
	own.Confirms = confirms
	if d.isNew {
		if err := d.mayConfirm(unconfirmed, acts, confirms); err != nil {
			return nil, err
		}
	}
	own.ConfirmsItsSigners = len(confirms) > 0 && unconfirmed.void[own.Index] && !unconfirmed.hasUsableAdmins()
	a := weigh(acts, members)
	if own.isUnsigned() {
		return a, nil
	}
	for _, vote := range own.Signers {
		if !a.rightsAt(vote.Member, d.index).allow(vote.Key, events.Admin) {
			return nil, unconfirmed.refuseSigner(vote, acts)
		}
	}
	if slices.ContainsFunc(confirms, func(index int64) bool { return !a.confirmed[index] }) {
		return nil, refuse(CodeConfirmsWhileRevoked, "a key that is being revoked cannot confirm anything")
	}
	return a, nil
}

// refuseSigner is the refusal of a signer who is no admin under this authority.
func (a *authority) refuseSigner(vote Signature, acts []*Act) error {
	refusal := refuse(CodeUnsoundAdmin, "%s is an admin with %s only through events that would no longer count",
		vote.Member, a.key(vote).Credential)
	if a.hasUsableAdmins() {
		return refusal
	}
	return refusal.WithCode(CodeNoSoundAdmin).WithDetail(DetailEvents, joinIndexes(a.voidBehind(vote, acts)))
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

// since returns the new value of a Suspended field: 0 if the thing counts, or else the index at which it stopped.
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
			doubt := fmt.Sprintf("the change to this member at event %d rests on a revoked key", act.Index)
			doubts[m.Name] = append(doubts[m.Name], doubt+noLongerCounts)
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
			edited.Org = now.org
			edited.Roles = now.roles
			edited.Keys = keys
		}
		if !slices.Equal(member.Doubts, doubts[name]) {
			d.editMember(*member).Doubts = doubts[name]
		}
	}
}

func (d *decision) restoreSettings(a *authority) {
	archive := &d.Archive
	isSameRoot := archive.TrustedRoot == a.trustedRoot
	if isSameRoot && archive.Public == a.isPublic && archive.AdminThreshold == a.threshold &&
		bytes.Equal(archive.RecoveryKey, a.recoveryKey) {
		return
	}
	if !isSameRoot {
		archive.RootRestored = d.index
	}
	archive.Public = a.isPublic
	archive.AdminThreshold = a.threshold
	archive.RecoveryKey = a.recoveryKey
	archive.TrustedRoot = a.trustedRoot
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
		sound := a.policies[name].SHA256
		if inForce.SHA256 != sound {
			ref := events.PolicyRef{Name: name, SHA256: sound}
			d.Policies = append(d.Policies, Policy{PolicyRef: ref, Index: d.index})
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
		inForce, _ := d.state.Spec(id)
		if !reflect.DeepEqual(inForce, a.specs[id]) {
			d.Specs = append(d.Specs, SpecChange{ID: id, Spec: a.specs[id]})
		}
	}
}

// suspendAttestations returns the indexes of those that do not count.
func (d *decision) suspendAttestations(a *authority) map[int64]bool {
	void := map[int64]bool{}
	for _, attestation := range d.state.Attestations() {
		void[attestation.Index] = !a.confirmed[attestation.Index] && !a.allows(attestation.signature(), events.Lab)
		since := d.since(attestation.Suspended, void[attestation.Index])
		if since != attestation.Suspended {
			attestation.Suspended = since
			d.Attestations = append(d.Attestations, attestation)
		}
	}
	return void
}
