package events

import (
	"example.com/fpm/fault"
)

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

func (*Supersede) kind() Kind { return KindSupersede }

func (s *Supersede) validate(subjects []Subject) error {
	if len(subjects) != 2 || !mentions(subjects[:1], AboutSubmission, AboutTable) ||
		!mentions(subjects[1:], AboutSuccessor) || !isCount(s.Coverage.Added, s.Coverage.Kept, s.Coverage.Lost) {
		return malformed("a supersession names a submission or a table, then its successor")
	}
	if subjects[0].Digest == subjects[1].Digest {
		return fault.Refused.Errorf("a submission cannot supersede itself").Hintf("name the old one first, then the new one")
	}
	return checkReason(s.Reason, true)
}
