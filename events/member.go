package events

import (
	"fmt"
	"slices"
)

// KindMember is the kind of an event whose body is a Member.
const KindMember Kind = "member"

// Member enrols a member, or restates one in full with other roles, another organisation or more credentials.
type Member struct {
	Identities []Identity  `json:"identities,omitempty"`
	Keys       []PublicKey `json:"keys"`
	Name       string      `json:"name"`
	Org        string      `json:"org"`
	// Recovery says that the recovery key signs. The member becomes the only admin, with these credentials alone.
	Recovery bool   `json:"recovery,omitzero"`
	Roles    []Role `json:"roles"` // sorted; none for a member who has left
}

// RecoverySigner is the member name under which the recovery key signs.
const RecoverySigner = "recovery key"

// Credentials lists the member's keys, then their identities.
func (m *Member) Credentials() (all []Credential) {
	for _, key := range m.Keys {
		all = append(all, Credential{Key: key})
	}
	for _, identity := range m.Identities {
		all = append(all, Credential{Identity: identity})
	}
	return all
}

// Add gives the member a credential, unless they have it.
func (m *Member) Add(c Credential) {
	if slices.ContainsFunc(m.Credentials(), c.Is) {
		return
	}
	if c.IsKeyless() {
		m.Identities = append(m.Identities, c.Identity)
		return
	}
	m.Keys = append(m.Keys, c.Key)
}

// Subjects mentions each of the member's credentials.
func (m *Member) Subjects() (subjects []Subject) {
	for _, c := range m.Credentials() {
		subjects = append(subjects, About(AboutKey, c.Fingerprint()))
	}
	return subjects
}

func (m *Member) validate(subjects []Subject) error {
	if !slices.Equal(subjects, m.Subjects()) || !mentions(subjects, AboutKey) {
		return malformed("the subjects of a member event are the member's keys and identities, each once")
	}
	for i, role := range m.Roles {
		if !slices.Contains(Roles, role) || (i > 0 && m.Roles[i-1] >= role) {
			return malformed("roles are a sorted selection of %v", Roles)
		}
	}
	for _, c := range m.Credentials() {
		if !c.IsKeyless() {
			continue
		}
		if err := c.Identity.validate(); err != nil {
			return err
		}
	}
	if err := checkName("member name", m.Name); err != nil {
		return err
	}
	return checkName("organisation", m.Org)
}

// Role is something that a member may do.
type Role string

// The roles of members.
const (
	Admin    Role = "admin"
	Auditor  Role = "auditor"
	Lab      Role = "lab"
	Reviewer Role = "reviewer"
)

// Roles lists every role, sorted.
var Roles = []Role{Admin, Auditor, Lab, Reviewer}

func (*Member) reason() string { return "" }

func (m *Member) summary(e *Event) string {
	switch {
	case m.Recovery:
		return fmt.Sprintf("made %s the only admin, with %s", m.Name, listSubjects(e.Subjects))
	case len(m.Roles) == 0:
		return "took all roles from " + m.Name
	}
	return fmt.Sprintf("enrolled %s of %s as %v, with %s", m.Name, m.Org, m.Roles, listSubjects(e.Subjects))
}
