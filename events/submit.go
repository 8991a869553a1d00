package events

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/fpm/digest"
)

// Submit offers a table, with its sidecar and evidence files, or a run, with the rest of its bundle.
type Submit struct {
	Attestation digest.Digest `json:"attestation,omitzero"` // the id of the attest event that it cites
	Facts       Facts         `json:"facts"`
	Findings    []Finding     `json:"findings,omitempty"` // the warnings of admission, for reviewers
	Import      *Import       `json:"import,omitzero"`
	Source      Source        `json:"source,omitzero"`
}

// Facts are what the catalog needs from the files, so that no replay has to open them.
// The archive works them out again from the bytes before it accepts the event.
type Facts struct {
	Configuration digest.Digest   `json:"configuration"`
	Fingerprint   digest.Digest   `json:"fingerprint"`        // of the measurements alone
	Identity      jsontext.Value  `json:"identity"`           // an object of strings, integers and booleans
	Origin        jsontext.Value  `json:"origin"`             // an object of string lists: jobs, images, collector revisions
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

// Severity says whether a finding refuses a submission.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note" // honest results give these too
)

// Finding is one thing that admission has to say about a submission.
type Finding struct {
	Field    string   `json:"field,omitzero"`
	File     string   `json:"file,omitzero"`
	Hint     string   `json:"hint,omitzero"`
	Message  string   `json:"message"`
	Policy   string   `json:"policy,omitzero"` // unset for a rule that holds for every table
	Row      int64    `json:"row,omitzero"`    // the first row concerned, counted from 1
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
}

func (f Finding) String() string {
	var place []string
	if f.File != "" {
		place = append(place, f.File)
	}
	if f.Row != 0 {
		place = append(place, fmt.Sprint("row ", f.Row))
	}
	if f.Field != "" {
		place = append(place, f.Field)
	}
	rule := f.Rule
	if f.Policy != "" {
		rule = "policy " + f.Policy + ": " + rule
	}
	return fmt.Sprintf("%s [%s]", strings.Join(append(place, f.Message), ": "), rule)
}

func (*Submit) kind() Kind { return KindSubmit }

func (s *Submit) validate(subjects []Subject) error {
	isTable := len(subjects) >= 2 && subjects[0].Annotations.Role == RoleTable && subjects[1].Annotations.Role == RoleSidecar
	if isRun := subjects[0].Annotations.Role == RoleRun && s.Import == nil; !isTable && !isRun {
		return malformed("a submission's subjects start with its table and its sidecar, or with a run")
	}
	if s.Source != (Source{}) && (s.Source.Submission.IsZero() || !slices.Contains([]Relation{Borrowed, Corrects, Derived}, s.Source.Relation)) {
		return malformed("a source is a submission, and a relation to it")
	}
	f := s.Facts
	counts := isCount(f.Pace, f.SchemaVersion, f.Rows.Decode, f.Rows.Prefill)
	for _, finding := range s.Findings {
		counts = counts && isCount(finding.Row)
	}
	if !counts || f.Configuration.IsZero() || f.Fingerprint.IsZero() || f.Identity.Kind() != '{' || f.Origin.Kind() != '{' {
		return malformed("a submission's facts are incomplete")
	}
	if s.Import != nil {
		return s.Import.validate(subjects)
	}
	return nil
}

// isCanonical covers the parts that are kept as raw JSON, which re-encoding the event passes through.
func (f Facts) isCanonical() bool {
	for _, raw := range []jsontext.Value{f.Identity, f.Origin} {
		canonical := raw.Clone()
		if canonical.Canonicalize() != nil || !bytes.Equal(canonical, raw) {
			return false
		}
	}
	return true
}
