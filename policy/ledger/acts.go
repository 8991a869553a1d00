package ledger

import (
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
)

// Act is what one event of the admins did. The ledger keeps them all, so that after a revocation it can work out what
// the archive would be without those that the revoked key had a hand in.
type Act struct {
	Index   int64
	Kind    events.Kind
	Signers []Signature // the votes, the deciding one last

	Member   *MemberAct   `json:",omitzero"`
	Key      *KeyAct      `json:",omitzero"`
	Settings *SettingsAct `json:",omitzero"`
	Policy   *Policy      `json:",omitzero"`
	Spec     *events.Spec `json:",omitzero"`
	Confirms []int64      `json:",omitzero"` // the indexes of earlier events
	// ConfirmsItsSigners says that its signers are admins only by what it confirms. No other admin was left to do that.
	ConfirmsItsSigners bool `json:",omitzero"`

	// Suspended is the index of the event since which this one does not count, or 0.
	Suspended int64
}

// MemberAct is what a member event changed. An event restates the whole member, but its signer answers only for the
// difference: adding a key does not confirm a role that a thief gave.
type MemberAct struct {
	Name       string
	Org        string
	SetsOrg    bool
	Roles      []events.Role // all that the member has after it
	AddedRoles []events.Role
	AddedKeys  []int // by their places among the member's keys
	// RecoveryKey is the fingerprint of the key that signed, if this is a recovery.
	RecoveryKey digest.Digest `json:",omitzero"`
}

// KeyAct names a key that was retired or revoked.
type KeyAct struct {
	Member string
	Key    int
}

// SettingsAct has the settings that an event stated.
type SettingsAct struct {
	Access         events.Access
	AdminThreshold int64
	RecoveryKey    events.PublicKey
	TrustedRoot    digest.Digest
	HasLogKey      bool
}

// record starts this event's act, with the votes that decide it.
func (d *decision) record(act Act) *Act {
	act.Index = d.index
	act.Kind = d.event.Kind()
	act.Signers = append(d.votes(), d.signature())
	d.Acts = append(d.Acts, &act)
	return &act
}

// IsFinal reports whether the act keeps its effect even when it is suspended: a key does not come back, erased bytes
// are gone, and the rules do not go back.
func (a *Act) IsFinal() bool {
	return a.Kind == events.KindKey || a.Kind == events.KindRedact || a.Kind == events.KindUpgrade
}

// IsConfirmable reports whether a confirmation can make the act count again.
func (a *Act) IsConfirmable() bool {
	return a.Member != nil || a.Settings != nil || a.Policy != nil || a.Spec != nil
}

// isUnsigned reports whether the act is that of a dry run that names no signer.
func (a *Act) isUnsigned() bool { return a.Signers[0].Member == "" }

func actAt(acts []*Act, index int64) *Act {
	i, found := slices.BinarySearchFunc(acts, index, func(a *Act, index int64) int { return int(a.Index - index) })
	if !found {
		return nil
	}
	return acts[i]
}
