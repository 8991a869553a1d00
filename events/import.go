package events

import (
	"slices"

	"example.com/fpm/digest"
)

// Import marks a submission as an admin's copy from another dataset, and says how it stood there.
// With a tier it was reviewed, with a ban it is history, and with neither it awaits review.
type Import struct {
	Admission Tier `json:"admission,omitzero"`
	Ban       Ban  `json:"ban,omitzero"`
	// Files counts the last subjects, which came with the snapshot and not with the table. A review record is the first.
	Files      int64         `json:"files"`
	Reason     string        `json:"reason,omitzero"`
	Successor  digest.Digest `json:"successor,omitzero"` // a submission id
	Superseded bool          `json:"superseded,omitzero"`
}

// IsHistory reports whether the submission is an import that had ended already. It is false for nil.
func (i *Import) IsHistory() bool { return i != nil && i.Ban != "" }

// IsReviewed reports whether the submission is an import with a review. It is false for nil.
func (i *Import) IsReviewed() bool { return i != nil && i.Admission != "" }

func (i *Import) validate(subjects []Subject) error {
	switch {
	case i.Files < 0 || i.Files > int64(len(subjects)-2):
		return malformed("an import counts more files than it has")
	case i.IsReviewed() && (i.IsHistory() || !slices.Contains(Tiers, i.Admission) || i.Files == 0 ||
		subjects[len(subjects)-int(i.Files)].Annotations.Role != RoleRecord):
		return malformed("an imported review needs a tier and a record, and no ban")
	case i.IsHistory() && slices.Contains(Bans, i.Ban):
		return checkReason(i.Reason, true)
	case i.IsHistory() || i.Reason != "" || i.Superseded || !i.Successor.IsZero():
		return malformed("imported history needs a ban from %v", Bans)
	}
	return nil
}

// OwnFiles counts the files of a submit event that admission judges: the table, the sidecar and the evidence.
func (e *Event) OwnFiles() int {
	if e.Submit.Import == nil {
		return len(e.Subjects)
	}
	return len(e.Subjects) - int(e.Submit.Import.Files)
}
