package events

import "fmt"

// KeySubjects mentions a key.
func KeySubjects(key PublicKey) []Subject { return []Subject{About(AboutKey, key.Fingerprint())} }

// KindKey is the kind of an event whose body is a KeyChange.
const KindKey Kind = "key"

// KeyChange retires the credential that is its subject. With From it revokes it too: what it signed from that index
// of the log on is not to be trusted.
type KeyChange struct {
	Copies Selection `json:"copies,omitempty"` // live copies of the bans that a revocation brings back, which end with it
	From   int64     `json:"from,omitzero"`
	Keep   Indexes   `json:"keep,omitempty"` // events that a revocation would suspend, and that its signer confirms
	Member string    `json:"member"`
	Reason string    `json:"reason,omitzero"`
}

func (k *KeyChange) validate(subjects []Subject) error {
	if !mentionsOne(subjects, AboutKey) || !isCount(k.From) {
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

func (k *KeyChange) reason() string { return k.Reason }

func (k *KeyChange) summary(e *Event) string {
	key := e.Target().short()
	if k.From > 0 {
		return fmt.Sprintf("revoked key %s of %s from event %d on%s", key, k.Member, k.From, keeping(k.Keep))
	}
	return fmt.Sprintf("retired key %s of %s", key, k.Member)
}

// keeping ends the summary of an event that confirms others.
func keeping(indexes Indexes) string {
	if len(indexes) == 0 {
		return ""
	}
	return fmt.Sprintf(", and kept the events %v", indexes)
}
