// Package catalog has the plain types in which an archive describes its submissions, and in which a client asks for
// them. It opens no file and no connection.
package catalog

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/policy/ledger"
)

// Submission is a table or a run as "fpm show" gives it, and as a --where expression sees it.
type Submission struct {
	ID            string             `json:"id"` // empty for a digest that was withdrawn without its bytes
	SHA256        digest.Digest      `json:"sha256"`
	Kind          string             `json:"kind"` // the role of its main file: table or run
	Status        ledger.Status      `json:"status"`
	Current       bool               `json:"current"`
	Admission     events.Tier        `json:"admission"`
	Submitter     string             `json:"submitter"`
	Org           string             `json:"org"`
	Imported      bool               `json:"imported"`
	Index         int64              `json:"index"`
	Number        ledger.Number      `json:"number"` // counts submissions
	SubmittedAt   string             `json:"submitted_at"`
	Reason        string             `json:"reason"`
	Ban           events.Ban         `json:"ban"`
	Successor     string             `json:"successor"`
	Replaces      []string           `json:"replaces"`
	BadRows       events.RowList     `json:"bad_rows"`
	Disputed      bool               `json:"disputed"`
	Disputes      []ledger.Dispute   `json:"disputes"`
	Borrowed      bool               `json:"borrowed"`
	Source        Lineage            `json:"source"`
	Reviews       []Review           `json:"reviews"`
	Votes         []Vote             `json:"supersede_votes"`
	OtherClaims   []string           `json:"other_claims"`
	Identity      jsontext.Value     `json:"identity"`
	Origin        jsontext.Value     `json:"origin"`
	Hardware      Cited              `json:"hardware"`
	Rows          events.Rows        `json:"rows"`
	SchemaVersion int64              `json:"schema_version"`
	Fingerprint   string             `json:"fingerprint"`
	Policies      []events.PolicyRef `json:"policies"` // those that admitted it
	Files         []File             `json:"files"`
	Findings      []events.Finding   `json:"findings"`
}

// Lineage names the submission that another's measurements come from. It is empty for its own.
type Lineage struct {
	Relation   events.Relation `json:"relation"`
	Submission string          `json:"submission"`
}

// File is one file of a submission.
type File struct {
	Name     string        `json:"name"`
	Role     string        `json:"role"`
	SHA256   digest.Digest `json:"sha256"`
	Size     int64         `json:"size"`
	Redacted bool          `json:"redacted"` // as of now, even in a submission as it stood earlier
}

// Review is a reviewer's latest verdict.
type Review struct {
	Reviewer  string        `json:"reviewer"`
	Approve   bool          `json:"approve"`
	Admission events.Tier   `json:"admission"`
	Reason    string        `json:"reason"`
	Index     int64         `json:"index"`
	Record    digest.Digest `json:"record,omitzero"`
	Imported  bool          `json:"imported"` // made elsewhere; the reviewer is the admin who passed it on
	Accepted  []string      `json:"accepted"` // the rules of the warnings that they were shown
}

// Vote is a reviewer's vote for a successor that has no quorum yet.
type Vote struct {
	Reviewer  string `json:"reviewer"`
	Successor string `json:"successor"`
}

// File returns the first file that has a role, such as events.RoleSidecar.
func (v *Submission) File(role string) (File, bool) {
	for _, file := range v.Files {
		if file.Role == role {
			return file, true
		}
	}
	return File{}, false
}

// MainFile returns the table, or the result of a run. It is the zero File for a digest that was withdrawn without
// its bytes.
func (v *Submission) MainFile() File {
	file, _ := v.File(v.Kind)
	return file
}

// Subject is how an event names the submission.
func (v *Submission) Subject() events.Subject {
	id, err := digest.Parse(v.ID)
	if err != nil {
		return events.About(events.AboutTable, v.SHA256)
	}
	return events.About(events.AboutSubmission, id)
}

// IsRedacted reports whether the submission has a file with this digest whose bytes have been erased.
func (v *Submission) IsRedacted(file digest.Digest) bool {
	return slices.ContainsFunc(v.Files, func(f File) bool { return f.SHA256 == file && f.Redacted })
}

// Approval returns the review whose record stands for a reviewed submission.
func (v *Submission) Approval() Review {
	for _, review := range v.Reviews {
		if review.Approve && review.Admission == v.Admission {
			return review
		}
	}
	return Review{}
}
