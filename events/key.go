package events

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
