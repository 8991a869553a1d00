package events

// KindReinstate is the kind of an event whose body is a Reinstate.
const KindReinstate Kind = "reinstate"

// Reinstate reverses the withdrawal or supersession of its subjects.
type Reinstate struct {
	Reason string `json:"reason"`
}

func (r *Reinstate) validate(subjects []Subject) error {
	if !mentions(subjects, AboutSubmission, AboutTable) {
		return malformed("a reinstatement names distinct submissions or tables")
	}
	return checkReason(r.Reason, true)
}

func (r *Reinstate) reason() string { return r.Reason }

func (*Reinstate) summary(e *Event) string {
	return "reinstated " + listSubjects(e.Subjects)
}
