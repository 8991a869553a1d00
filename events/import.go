package events

import (
	"fmt"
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
	if i.Files < 0 || i.Files > int64(len(subjects)-tableAndSidecar) {
		return malformed("an import counts more files than it has")
	}
	imported := subjects[len(subjects)-int(i.Files):]
	hasRecord := len(imported) > 0 && imported[0].Annotations.Role == RoleRecord
	if i.IsReviewed() && (i.IsHistory() || !slices.Contains(Tiers, i.Admission) || !hasRecord) {
		return malformed("an imported review needs a tier and a record, and no ban")
	}
	if i.IsHistory() && slices.Contains(Bans, i.Ban) {
		return checkReason(i.Reason, true)
	}
	if i.IsHistory() || i.Reason != "" || i.Superseded || !i.Successor.IsZero() {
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

func (i *Import) summary(table Subject) string {
	switch {
	case i.IsReviewed():
		return fmt.Sprintf("imported table %s, with a review for %s that was made elsewhere", table.short(), i.Admission)
	case i.IsHistory():
		return fmt.Sprintf("imported table %s as history", table.short())
	}
	return fmt.Sprintf("imported table %s, unreviewed", table.short())
}

// ImportedFiles returns the files of a submit event that came with the snapshot, and not with the table.
func (e *Event) ImportedFiles() []Subject { return e.Subjects[e.OwnFiles():] }

// ImportedRecord returns the review record of an import that was reviewed elsewhere.
// File(RoleRecord) will not do, since a sidecar may give its evidence that role too.
func (e *Event) ImportedRecord() (Subject, bool) {
	if e.Submit == nil || !e.Submit.Import.IsReviewed() {
		return Subject{}, false
	}
	return e.ImportedFiles()[0], true
}
