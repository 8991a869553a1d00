package events

import "fmt"

// KindUpgrade is the kind of an event whose body is an Upgrade.
const KindUpgrade Kind = "upgrade"

// Upgrade moves the archive to a later version of the ledger rules. The events before it keep the rules of their time.
type Upgrade struct {
	Copies Selection `json:"copies,omitempty"` // as in a KeyChange
	Keep   Indexes   `json:"keep,omitempty"`   // events that it would suspend, and that its signer confirms
	Rules  int64     `json:"rules"`
}

func (u *Upgrade) validate(subjects []Subject) error {
	if !mentionsOne(subjects, AboutArchive) || !isCount(u.Rules) {
		return malformed("an upgrade names the archive, and a version of the rules")
	}
	return u.Keep.validate()
}

// EndedCopies is the field in which a revocation or an upgrade names the copies that it ends.
// It is nil for other events.
func (e *Event) EndedCopies() *Selection {
	switch {
	case e.Key != nil:
		return &e.Key.Copies
	case e.Upgrade != nil:
		return &e.Upgrade.Copies
	}
	return nil
}

func (*Upgrade) reason() string { return "" }

func (u *Upgrade) summary(*Event) string {
	return fmt.Sprintf("upgraded the archive to version %d of the ledger rules%s", u.Rules, keeping(u.Keep))
}
