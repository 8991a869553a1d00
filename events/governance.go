package events

import (
	"slices"

	"example.com/fpm/digest"
)

// Genesis starts an archive, whose id is this event's id. Its signer is the first admin.
type Genesis struct {
	LogKey      PublicKey     `json:"log_key"`
	Nonce       digest.Digest `json:"nonce"`
	Org         string        `json:"org"` // the first admin's
	Quorum      int64         `json:"quorum"`
	RecoveryKey PublicKey     `json:"recovery_key,omitempty"`
	Rules       int64         `json:"rules"` // the version of the ledger rules
}

func (*Genesis) kind() Kind { return KindGenesis }

func (g *Genesis) validate(subjects []Subject) error {
	if !slices.Equal(subjects, KeySubjects(g.LogKey)) || g.Quorum < 1 || !isCount(g.Quorum, g.Rules) {
		return malformed("genesis needs a quorum of 1 or more, and the log key as its subject")
	}
	return checkName("organisation", g.Org)
}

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

func (*Member) kind() Kind { return KindMember }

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
	switch {
	case slices.ContainsFunc(m.Credentials(), c.Is):
	case c.IsKeyless():
		m.Identities = append(m.Identities, c.Identity)
	default:
		m.Keys = append(m.Keys, c.Key)
	}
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
		if c.IsKeyless() && c.Identity.validate() != nil {
			return c.Identity.validate()
		}
	}
	if err := checkName("member name", m.Name); err != nil {
		return err
	}
	return checkName("organisation", m.Org)
}

// KeySubjects mentions a key.
func KeySubjects(key PublicKey) []Subject { return []Subject{About(AboutKey, key.Fingerprint())} }

// KeyChange retires the credential that is its subject. With From it revokes it too: what it signed from that index
// of the log on is not to be trusted.
type KeyChange struct {
	Copies Selection `json:"copies,omitempty"` // live copies of the bans that a revocation brings back, which end with it
	From   int64     `json:"from,omitzero"`
	Keep   Indexes   `json:"keep,omitempty"` // events that a revocation would suspend, and that its signer confirms
	Member string    `json:"member"`
	Reason string    `json:"reason,omitzero"`
}

func (*KeyChange) kind() Kind { return KindKey }

func (k *KeyChange) validate(subjects []Subject) error {
	if len(subjects) != 1 || !mentions(subjects, AboutKey) || !isCount(k.From) {
		return malformed("a key event names one key")
	}
	if len(k.Keep)+len(k.Copies) > 0 && k.From == 0 {
		return malformed("only a revocation keeps events, or ends copies")
	}
	if err := k.Keep.validate(); err != nil {
		return err
	}
	return checkReason(k.Reason, k.From > 0)
}

// Settings changes those of the archive's settings that it has.
type Settings struct {
	Access         Access    `json:"access,omitzero"`
	AdminThreshold int64     `json:"admin_threshold,omitzero"`
	LogKey         PublicKey `json:"log_key,omitempty"` // signs every checkpoint that covers this event
	RecoveryKey    PublicKey `json:"recovery_key,omitempty"`
	TrustedRoot    []byte    `json:"trusted_root,omitempty"` // Sigstore's, for identities
}

func (*Settings) kind() Kind { return KindSettings }

func (s *Settings) validate(subjects []Subject) error {
	if len(subjects) != 1 || !mentions(subjects, AboutArchive) || !isCount(s.AdminThreshold) || !slices.Contains([]Access{"", Public, Members}, s.Access) ||
		int(s.AdminThreshold)+len(s.Access)+len(s.LogKey)+len(s.RecoveryKey)+len(s.TrustedRoot) == 0 {
		return malformed("a settings event names the archive, and has a setting")
	}
	return nil
}

// Access says who may read a served archive.
type Access string

// An archive is for its members until it is declared public.
const (
	Members Access = "members"
	Public  Access = "public"
)

// Login shows a server who is on a connection. No log takes it: it has seen no checkpoint.
type Login struct {
	Certificate digest.Digest `json:"certificate"` // the server's, so that another server cannot pass the login on
	Connection  string        `json:"connection"`
}

func (*Login) kind() Kind { return KindLogin }

func (*Login) validate(subjects []Subject) error {
	if len(subjects) != 1 || !mentions(subjects, AboutArchive) {
		return malformed("a login names the archive")
	}
	return nil
}

// LogKey signs the checkpoints that cover the event at From, until the next key takes over.
type LogKey struct {
	From int64     `json:"from"`
	Key  PublicKey `json:"key"`
}
