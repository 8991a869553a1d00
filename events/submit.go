package events

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/fpm/digest"
)

// KindSubmit is the kind of an event whose body is a Submit.
const KindSubmit Kind = "submit"

// Submit offers a table, with its sidecar and evidence files, or a run, with the rest of its bundle.
type Submit struct {
	AdmissionVersion int64         `json:"admission_version,omitzero"` // of the checks that it passed
	Attestation      digest.Digest `json:"attestation,omitzero"`       // the id of the attest event that it cites
	Facts            Facts         `json:"facts"`
	Findings         []Finding     `json:"findings,omitempty"` // the warnings of admission, for reviewers
	Import           *Import       `json:"import,omitzero"`
	Source           Source        `json:"source,omitzero"`
}

// Facts are what the catalog needs from the files, so that no replay has to open them.
// The archive works them out again from the bytes before it accepts the event.
type Facts struct {
	Configuration digest.Digest   `json:"configuration"`
	Fingerprint   digest.Digest   `json:"fingerprint"`        // of the measurements alone
	Identity      jsontext.Value  `json:"identity"`           // an object of strings, integers and booleans
	Origin        jsontext.Value  `json:"origin"`             // lists of jobs, images and collector revisions
	Pace          int64           `json:"pace,omitzero"`      // near the geometric mean of its times, in nanoseconds
	Policies      []PolicyRef     `json:"policies,omitempty"` // those that governed it, by name
	Rows          Rows            `json:"rows"`
	SchemaVersion int64           `json:"schema_version"`
	Sketch        []byte          `json:"sketch"`          // the smallest row hashes, for finding partial copies
	Slots         []digest.Digest `json:"slots,omitempty"` // the policies' coarser keys for being current
	Work          digest.Digest   `json:"work,omitzero"`   // of its labels and coordinates
}

// Rows counts a table's rows by phase.
type Rows struct {
	Decode  int64 `json:"decode"`
	Prefill int64 `json:"prefill"`
}

// tableAndSidecar is the number of files that every table's submission starts with.
const tableAndSidecar = 2

func startsWithTable(subjects []Subject) bool {
	return len(subjects) >= tableAndSidecar &&
		subjects[0].Annotations.Role == RoleTable && subjects[1].Annotations.Role == RoleSidecar
}

func (s *Submit) validate(subjects []Subject) error {
	isRun := subjects[0].Annotations.Role == RoleRun && s.Import == nil
	if !startsWithTable(subjects) && !isRun {
		return malformed("a submission's subjects start with its table and its sidecar, or with a run")
	}
	if s.Source != (Source{}) && !s.Source.isComplete() {
		return malformed("a source is a submission, and a relation to it")
	}
	hasBadRow := slices.ContainsFunc(s.Findings, func(f Finding) bool { return !isCount(f.Row) })
	if hasBadRow || !isCount(s.AdmissionVersion) || !s.Facts.isComplete() {
		return malformed("a submission's facts are incomplete")
	}
	if s.Import != nil {
		return s.Import.validate(subjects)
	}
	return nil
}

func (s Source) isComplete() bool {
	return !s.Submission.IsZero() && slices.Contains([]Relation{Borrowed, Corrects, Derived}, s.Relation)
}

func (f *Facts) isComplete() bool {
	return isCount(f.Pace, f.SchemaVersion, f.Rows.Decode, f.Rows.Prefill) &&
		!f.Configuration.IsZero() && !f.Fingerprint.IsZero() &&
		f.Identity.Kind() == '{' && f.Origin.Kind() == '{'
}

// isCanonical covers the parts that are kept as raw JSON, which re-encoding the event passes through.
func (f *Facts) isCanonical() bool {
	for _, raw := range []jsontext.Value{f.Identity, f.Origin} {
		canonical := raw.Clone()
		if canonical.Canonicalize() != nil || !bytes.Equal(canonical, raw) {
			return false
		}
	}
	return true
}

// StatedAdmission is the field in which a submission or an approval names the version of admission that it passed.
// It is nil for any other event.
func (e *Event) StatedAdmission() *int64 {
	switch {
	case e.Submit != nil:
		return &e.Submit.AdmissionVersion
	case e.Review != nil && e.Review.Approve:
		return &e.Review.AdmissionVersion
	}
	return nil
}

// AdmissionVersion is the version of admission that the event is known to have passed. Each has passed the first.
func (e *Event) AdmissionVersion() int64 {
	if stated := e.StatedAdmission(); stated != nil {
		return max(*stated, 1)
	}
	return 1
}

// Relation says how a submission's measurements come from another's.
type Relation string

// The relations.
const (
	Borrowed Relation = "borrowed" // they stand in for a configuration that was not measured
	Corrects Relation = "corrects" // the other had wrong labels
	Derived  Relation = "derived"  // some rows of the other, under its labels
)

// Source is the submission that another takes its measurements from.
type Source struct {
	Relation   Relation      `json:"relation"`
	Submission digest.Digest `json:"submission"`
}

func (s *Submit) reason() string {
	if s.Import == nil {
		return ""
	}
	return s.Import.Reason
}

func (s *Submit) summary(e *Event) string {
	file := e.MainFile()
	if s.Import != nil {
		return s.Import.summary(file)
	}
	summary := "submitted " + file.Annotations.Role + " " + file.short()
	if s.Source.Relation != "" {
		summary += fmt.Sprintf(", from submission %s (%s)", s.Source.Submission.Short(), s.Source.Relation)
	}
	return summary
}

// MainFile returns the table or the run of a submit event. It is zero for any other event.
func (e *Event) MainFile() Subject {
	if e.Submit == nil {
		return Subject{}
	}
	return e.Target()
}

// Evidence returns the files that support a submit event's table or run: all but that file, a table's sidecar,
// and what an import adds. It is nil for any other event.
func (e *Event) Evidence() []Subject {
	if e.Submit == nil {
		return nil
	}
	own := e.Subjects[:e.OwnFiles()]
	if startsWithTable(own) {
		return own[tableAndSidecar:]
	}
	return own[min(1, len(own)):]
}
