package events

import (
	"cmp"
)

// Dispute marks a submission, or rows of it, as doubted. With Resolves it ends the dispute that the event at that index opened.
type Dispute struct {
	Reason   string  `json:"reason"`
	Resolves int64   `json:"resolves,omitzero"`
	Rows     RowList `json:"rows,omitempty"`
}

func (*Dispute) kind() Kind { return KindDispute }

func (d *Dispute) validate(subjects []Subject) error {
	if len(subjects) != 1 || !mentions(subjects, AboutSubmission) || !isCount(d.Resolves) || (d.Resolves != 0 && len(d.Rows) > 0) {
		return malformed("a dispute names one submission, and a resolution no rows")
	}
	return cmp.Or(d.Rows.validate(), checkReason(d.Reason, true))
}
