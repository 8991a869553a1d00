package events

import "fmt"

// KindDispute is the kind of an event whose body is a Dispute.
const KindDispute Kind = "dispute"

// Dispute marks a submission, or rows of it, as doubted.
// With Resolves it ends the dispute that the event at that index opened.
type Dispute struct {
	Reason   string  `json:"reason"`
	Resolves int64   `json:"resolves,omitzero"`
	Rows     RowList `json:"rows,omitempty"`
}

func (d *Dispute) validate(subjects []Subject) error {
	if !mentionsOne(subjects, AboutSubmission) || !isCount(d.Resolves) || (d.Resolves != 0 && len(d.Rows) > 0) {
		return malformed("a dispute names one submission, and a resolution no rows")
	}
	if err := d.Rows.validate(); err != nil {
		return err
	}
	return checkReason(d.Reason, true)
}

func (d *Dispute) reason() string { return d.Reason }

func (d *Dispute) summary(e *Event) string {
	if d.Resolves != 0 {
		return fmt.Sprintf("resolved the dispute of %s at event %d", e.Target().short(), d.Resolves)
	}
	return "disputed " + e.Target().short()
}
