package events

// Upgrade moves the archive to a later version of the ledger rules. The events before it keep the rules of their time.
type Upgrade struct {
	Copies Selection `json:"copies,omitempty"` // as in a KeyChange
	Keep   Indexes   `json:"keep,omitempty"`   // events that it would suspend, and that its signer confirms
	Rules  int64     `json:"rules"`
}

func (*Upgrade) kind() Kind { return KindUpgrade }

func (u *Upgrade) validate(subjects []Subject) error {
	if !namesArchive(subjects) || !isCount(u.Rules) {
		return malformed("an upgrade names the archive, and a version of the rules")
	}
	return u.Keep.validate()
}

// EndedCopies is the field in which a revocation or an upgrade names the copies that it ends. It is nil for other events.
func (e *Event) EndedCopies() *Selection {
	switch {
	case e.Key != nil:
		return &e.Key.Copies
	case e.Upgrade != nil:
		return &e.Upgrade.Copies
	}
	return nil
}
