package events

// Reinstate reverses the withdrawal or supersession of its subjects.
type Reinstate struct {
	Reason string `json:"reason"`
}

func (*Reinstate) kind() Kind { return KindReinstate }

func (r *Reinstate) validate(subjects []Subject) error {
	if !mentions(subjects, AboutSubmission, AboutTable) {
		return malformed("a reinstatement names distinct submissions or tables")
	}
	return checkReason(r.Reason, true)
}
