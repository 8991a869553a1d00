package events

import "fmt"

// KindConfirm is the kind of an event whose body is a Confirm.
const KindConfirm Kind = "confirm"

// Confirm makes events count again that a revocation has suspended.
type Confirm struct {
	Events Indexes `json:"events"`
	Reason string  `json:"reason"`
}

func (c *Confirm) validate(subjects []Subject) error {
	if !mentionsOne(subjects, AboutArchive) || len(c.Events) == 0 {
		return malformed("a confirmation names the archive, and one event or more")
	}
	if err := c.Events.validate(); err != nil {
		return err
	}
	return checkReason(c.Reason, true)
}

func (c *Confirm) reason() string { return c.Reason }

func (c *Confirm) summary(*Event) string {
	return fmt.Sprintf("confirmed the events %v", c.Events)
}
