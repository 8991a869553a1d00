package ledger

import (
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
)

// Archive holds the facts about the archive as a whole. Its ID is zero before genesis.
type Archive struct {
	ID             digest.Digest
	Rules          int64           // the version of the ledger rules in force
	RulesSet       int64           // the index of the last upgrade
	LogKeys        []events.LogKey // oldest first
	RecoveryKey    events.PublicKey
	TrustedRoot    digest.Digest
	Public         bool
	Quorum         int64
	AdminThreshold int64
	PolicySet      int64 // the index of the last change to the admission policies
	SettingsSet    int64 // and to the settings
	RootRestored   int64 // the index of the last event that took back a trusted root, or brought one back
	Redactions     int64
	Submissions    Number // the last one given out
}

// LogKey is the key that signs checkpoints now.
func (a Archive) LogKey() events.PublicKey { return a.LogKeys[len(a.LogKeys)-1].Key }

// Policy is one version of an admission policy. Its digest is zero where the policy was taken away.
type Policy struct {
	events.PolicyRef
	Index int64
}

// Member is a person or a CI identity.
type Member struct {
	Name    string
	Org     string
	Roles   []events.Role
	Keys    []Key       // only ever added to, so a key's place names it
	Changes []Signature // the enrolment and each later change, with the votes for them, in log order
	Doubts  []string    // the changes that revoked keys had a hand in
}

// Key is a credential of a member.
type Key struct {
	events.Credential
	Retired     int64 // the index of the event that ended its use, or 0
	RevokedFrom int64 // the index from which its signatures are not to be trusted, or 0
	Suspended   int64 // the index of the event since which its enrolment waits to be confirmed, or 0
}

// IsUsable reports whether the key may sign and log in now.
func (k Key) IsUsable() bool { return k.Retired == 0 && k.Suspended == 0 }

// Signature says who signed the event at an index, and when.
type Signature struct {
	Index  int64
	Time   int64
	Member string
	Key    int // its place among the member's keys
}

// Has reports whether the member has a role now.
func (m Member) Has(role events.Role) bool { return slices.Contains(m.Roles, role) }

// KeyNumber returns a credential's place among the member's keys, or -1.
func (m Member) KeyNumber(c events.Credential) int {
	return slices.IndexFunc(m.Keys, func(own Key) bool { return own.Is(c) })
}

// Restated gives the member in the form of an event. It leaves out suspended keys, since naming one enrols it again.
func (m Member) Restated() events.Member {
	restated := events.Member{Name: m.Name, Org: m.Org, Roles: m.Roles}
	for _, key := range m.Keys {
		if key.Suspended == 0 {
			restated.Add(key.Credential)
		}
	}
	return restated
}

func (m Member) lastChange() int64 { return m.Changes[len(m.Changes)-1].Index }

func (m Member) isUsableAdmin() bool {
	return m.Has(events.Admin) && slices.ContainsFunc(m.Keys, Key.IsUsable)
}

// FoldName gives the form in which the names of members and organisations are compared.
func FoldName(name string) string { return events.FoldCase(name) }

// SameName compares the names of members or organisations.
func SameName(a, b string) bool { return a == b || FoldName(a) == FoldName(b) }
