package events

import (
	"slices"
)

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

// LogKey signs the checkpoints that cover the event at From, until the next key takes over.
type LogKey struct {
	From int64     `json:"from"`
	Key  PublicKey `json:"key"`
}
