package events

import (
	"fmt"

	"example.com/fpm/fault"
)

// KindSupersede is the kind of an event whose body is a Supersede.
const KindSupersede Kind = "supersede"

// Supersede is one reviewer's vote to replace its first subject by its second.
type Supersede struct {
	AllowCoverageLoss bool     `json:"allow_coverage_loss,omitzero"`
	Coverage          Coverage `json:"coverage"`
	Reason            string   `json:"reason"`
}

// Coverage counts coordinates: only in the new table, in both, and only in the old one.
type Coverage struct {
	Added int64 `json:"added"`
	Kept  int64 `json:"kept"`
	Lost  int64 `json:"lost"`
}

func (s *Supersede) validate(subjects []Subject) error {
	old, successor := subjects[:1], subjects[1:]
	if !mentions(old, AboutSubmission, AboutTable) || !mentionsOne(successor, AboutSuccessor) ||
		!isCount(s.Coverage.Added, s.Coverage.Kept, s.Coverage.Lost) {
		return malformed("a supersession names a submission or a table, then its successor")
	}
	if old[0].Digest == successor[0].Digest {
		return fault.Refused.Errorf("a submission cannot supersede itself").
			Hintf("name the old one first, then the new one")
	}
	return checkReason(s.Reason, true)
}

func (s *Supersede) reason() string { return s.Reason }

func (*Supersede) summary(e *Event) string {
	return fmt.Sprintf("voted to supersede %s by %s", e.Target().short(), e.Successor().short())
}

// Successor returns the submission that a supersede event names to take over. It is zero for any other event.
func (e *Event) Successor() Subject {
	for _, subject := range e.Subjects {
		if subject.Name == AboutSuccessor && !subject.IsFile() {
			return subject
		}
	}
	return Subject{}
}
