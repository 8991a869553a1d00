package events

import (
	"fmt"
	"strings"

	"example.com/fpm/digest"
)

// KindSettings is the kind of an event whose body is a Settings.
const KindSettings Kind = "settings"

// Settings changes those of the archive's settings that it has.
type Settings struct {
	Access         Access    `json:"access,omitzero"`
	AdminThreshold int64     `json:"admin_threshold,omitzero"`
	LogKey         PublicKey `json:"log_key,omitempty"` // signs every checkpoint that covers this event
	RecoveryKey    PublicKey `json:"recovery_key,omitempty"`
	TrustedRoot    []byte    `json:"trusted_root,omitempty"` // Sigstore's, for identities
}

func (s *Settings) validate(subjects []Subject) error {
	isKnownAccess := s.Access == "" || s.Access == Public || s.Access == Members
	if !mentionsOne(subjects, AboutArchive) || !isCount(s.AdminThreshold) || !isKnownAccess || s.isEmpty() {
		return malformed("a settings event names the archive, and has a setting")
	}
	return nil
}

func (s *Settings) isEmpty() bool {
	return s.Access == "" && s.AdminThreshold == 0 &&
		len(s.LogKey) == 0 && len(s.RecoveryKey) == 0 && len(s.TrustedRoot) == 0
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

func (*Settings) reason() string { return "" }

func (s *Settings) summary(*Event) string {
	var parts []string
	if s.Access != "" {
		parts = append(parts, "the access to "+string(s.Access))
	}
	if s.AdminThreshold > 0 {
		parts = append(parts, fmt.Sprint("the admin threshold to ", s.AdminThreshold))
	}
	if len(s.LogKey) > 0 {
		parts = append(parts, "the log key to "+s.LogKey.Fingerprint().Short())
	}
	if len(s.RecoveryKey) > 0 {
		parts = append(parts, "the recovery key to "+s.RecoveryKey.Fingerprint().Short())
	}
	if len(s.TrustedRoot) > 0 {
		parts = append(parts, "the trusted root to "+digest.Of(s.TrustedRoot).Short())
	}
	return "set " + strings.Join(parts, ", ")
}
