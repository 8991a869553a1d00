package events

// Confirm makes events count again that a revocation has suspended.
type Confirm struct {
	Events Indexes `json:"events"`
	Reason string  `json:"reason"`
}

func (*Confirm) kind() Kind { return KindConfirm }

func (c *Confirm) validate(subjects []Subject) error {
	if !namesArchive(subjects) || len(c.Events) == 0 {
		return malformed("a confirmation names the archive, and one event or more")
	}
	if err := c.Events.validate(); err != nil {
		return err
	}
	return checkReason(c.Reason, true)
}
