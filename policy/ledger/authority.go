package ledger

import (
	"math"
	"slices"
	"sort"

	"example.com/fpm/digest"
	"example.com/fpm/events"
)

// authority is what the admins' acts add up to, when only those count that were signed with a right to do so.
// It follows them in log order, so an act of an admin whom a revoked key enrolled falls too, through any depth.
type authority struct {
	members   map[string]*Member // with their keys as they are now, by name
	confirmed map[int64]bool
	void      map[int64]bool // the acts that do not count

	rights      map[string][]rights // each member's, oldest first
	isPublic    bool
	threshold   int64
	recoveryKey events.PublicKey
	trustedRoot digest.Digest
	policies    map[string]Policy
	specs       map[string]*events.Spec

	// The parts of the log in which a trusted root, or a change to the policies, was in force that does not count.
	falseRoots    []span
	falsePolicies map[string][]span
}

// rights are what a member has from an index on.
type rights struct {
	from  int64
	org   string
	roles []events.Role
	keys  []int
}

// span is the indexes from one up to another, which it leaves out.
type span struct{ from, to int64 }

func covers(spans []span, index int64) bool {
	return slices.ContainsFunc(spans, func(s span) bool { return s.from <= index && index < s.to })
}

// cut ends at an index the span that reaches past it.
func cut(spans []span, index int64) []span {
	for i := range spans {
		spans[i].to = min(spans[i].to, index)
	}
	return spans
}

// weigh works out the authority of all the acts. A confirmation counts only if its signers are admins without it,
// so the confirmed events are found round by round.
func weigh(acts []*Act, members map[string]*Member) *authority {
	confirmed := map[int64]bool{}
	for {
		a := follow(acts, members, confirmed)
		known := len(confirmed)
		for _, act := range acts {
			if !a.void[act.Index] || (act.ConfirmsItsSigners && !slices.ContainsFunc(act.Signers, a.isRevoked)) {
				for _, index := range act.Confirms {
					confirmed[index] = true
				}
			}
		}
		if len(confirmed) == known {
			return a
		}
	}
}

// follow goes through the acts once, taking the confirmed events as given.
func follow(acts []*Act, members map[string]*Member, confirmed map[int64]bool) *authority {
	a := &authority{
		members:       members,
		confirmed:     confirmed,
		void:          map[int64]bool{},
		rights:        map[string][]rights{},
		threshold:     1,
		policies:      map[string]Policy{},
		specs:         map[string]*events.Spec{},
		falsePolicies: map[string][]span{},
	}
	for _, act := range acts {
		if (confirmed[act.Index] && act.IsConfirmable()) || a.isAuthorised(act) {
			a.apply(act)
		} else {
			a.void[act.Index] = true
			a.skip(act)
		}
	}
	return a
}

// isAuthorised reports whether an act was signed with a right to do so, by the acts before it that count.
func (a *authority) isAuthorised(act *Act) bool {
	if act.Kind == events.KindGenesis || act.isUnsigned() {
		return true
	}
	if act.Member != nil && !act.Member.RecoveryKey.IsZero() {
		return act.Member.RecoveryKey == a.recoveryKey.Fingerprint()
	}
	sound := 0
	for _, vote := range act.Signers {
		if !a.isForged(vote) && a.rightsAt(vote.Member, act.Index).allow(vote.Key, events.Admin) {
			sound++
		}
	}
	// Sound admins who acted under a lower threshold, which a thief had set, still meant what they signed.
	return sound == len(act.Signers) || int64(sound) >= a.threshold
}

func (r rights) allow(key int, role events.Role) bool {
	return slices.Contains(r.keys, key) && slices.Contains(r.roles, role)
}

// rightsAt returns what a member had just before the event at an index.
func (a *authority) rightsAt(member string, index int64) rights {
	history := a.rights[member]
	next := sort.Search(len(history), func(i int) bool { return history[i].from >= index })
	if next == 0 {
		return rights{}
	}
	return history[next-1]
}

func (a *authority) rightsNow(member string) rights { return a.rightsAt(member, math.MaxInt64) }

func (a *authority) key(s Signature) Key { return a.members[s.Member].Keys[s.Key] }

func (a *authority) isRevoked(s Signature) bool {
	from := a.key(s).RevokedFrom
	return from != 0 && s.Index >= from
}

// isForged reports whether someone other than the member may have made a signature.
func (a *authority) isForged(s Signature) bool {
	// Whoever sets the trusted root can sign as any identity.
	return a.isRevoked(s) || (a.key(s).IsKeyless() && covers(a.falseRoots, s.Index))
}

// allows reports whether a signature was made in one of the roles, by a key that counts.
func (a *authority) allows(s Signature, roles ...events.Role) bool {
	had := a.rightsAt(s.Member, s.Index)
	return !a.isForged(s) && slices.ContainsFunc(roles, func(role events.Role) bool { return had.allow(s.Key, role) })
}

// hasKept reports whether a member has had a role ever since an index.
func (a *authority) hasKept(member string, role events.Role, index int64) bool {
	return !slices.ContainsFunc(a.rights[member], func(r rights) bool {
		return r.from > index && !slices.Contains(r.roles, role)
	})
}

func (a *authority) apply(act *Act) {
	if act.Member != nil {
		a.changeMember(act.Index, act.Member)
	}
	if act.Settings != nil {
		a.changeSettings(act.Index, act.Settings)
	}
	if p := act.Policy; p != nil {
		a.policies[p.Name] = *p
		a.falsePolicies[p.Name] = cut(a.falsePolicies[p.Name], act.Index)
	}
	if act.Spec != nil {
		a.specs[act.Spec.ID] = act.Spec
	}
}

// skip notes how long an act that does not count was in force.
func (a *authority) skip(act *Act) {
	inForce := span{from: act.Index, to: math.MaxInt64}
	if act.Suspended != 0 {
		inForce.to = act.Suspended
	}
	if m := act.Member; m != nil && a.rights[m.Name] == nil {
		a.rights[m.Name] = []rights{{from: act.Index, org: m.Org}}
	}
	if p := act.Policy; p != nil {
		a.falsePolicies[p.Name] = append(a.falsePolicies[p.Name], inForce)
	}
	if act.Settings == nil {
		return
	}
	if !act.Settings.TrustedRoot.IsZero() {
		a.falseRoots = append(a.falseRoots, inForce)
	}
	if act.Settings.Access == events.Members {
		a.isPublic = false // a revocation never opens an archive
	}
}

func (a *authority) changeMember(index int64, change *MemberAct) {
	before := a.rightsNow(change.Name)
	after := rights{from: index, org: before.org, keys: slices.Concat(before.keys, change.AddedKeys)}
	if change.SetsOrg || before.org == "" {
		after.org = change.Org
	}
	for _, role := range change.Roles {
		if slices.Contains(before.roles, role) || slices.Contains(change.AddedRoles, role) {
			after.roles = append(after.roles, role)
		}
	}
	if !change.RecoveryKey.IsZero() {
		a.demoteAdmins(index)
	}
	a.rights[change.Name] = append(a.rights[change.Name], after)
}

func (a *authority) demoteAdmins(index int64) {
	for name := range a.rights {
		demoted := a.rightsNow(name)
		if slices.Contains(demoted.roles, events.Admin) {
			demoted.from, demoted.roles = index, withoutAdmin(demoted.roles)
			a.rights[name] = append(a.rights[name], demoted)
		}
	}
	a.threshold = 1
}

func withoutAdmin(roles []events.Role) []events.Role {
	return slices.DeleteFunc(slices.Clone(roles), func(role events.Role) bool { return role == events.Admin })
}

func (a *authority) changeSettings(index int64, s *SettingsAct) {
	if s.Access != "" {
		a.isPublic = s.Access == events.Public
	}
	if s.AdminThreshold > 0 {
		a.threshold = s.AdminThreshold
	}
	if len(s.RecoveryKey) > 0 {
		a.recoveryKey = s.RecoveryKey
	}
	if !s.TrustedRoot.IsZero() {
		a.trustedRoot = s.TrustedRoot
		a.falseRoots = cut(a.falseRoots, index)
	}
}

// isUnderFalsePolicies reports whether the event at an index was judged by policies that do not count.
func (a *authority) isUnderFalsePolicies(index int64) bool {
	for _, spans := range a.falsePolicies {
		if covers(spans, index) {
			return true
		}
	}
	return false
}

// hasUsableAdmins reports whether enough admins are left to act.
func (a *authority) hasUsableAdmins() bool {
	var usable int64
	for name, member := range a.members {
		now := a.rightsNow(name)
		isAdminKey := func(key int) bool { return member.Keys[key].Retired == 0 && now.allow(key, events.Admin) }
		if slices.ContainsFunc(now.keys, isAdminKey) {
			usable++
		}
	}
	return usable >= a.threshold
}
