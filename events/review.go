package events

import (
	"fmt"
	"slices"
	"strings"

	"example.com/fpm/fault"
)

// Tier says what a reviewed table is fit for.
type Tier string

// The admission tiers.
const (
	Development Tier = "development"
	Serving     Tier = "serving"
)

// Tiers lists every tier.
var Tiers = []Tier{Serving, Development}

// KindReview is the kind of an event whose body is a Review.
const KindReview Kind = "review"

// Review is one reviewer's verdict on a submission. An approval has a tier, and its record as a second subject.
type Review struct {
	Accepted         []string `json:"accepted,omitempty"` // the Acceptance of each warning that an approver was shown
	Admission        Tier     `json:"admission,omitzero"`
	AdmissionVersion int64    `json:"admission_version,omitzero"` // of the checks that an approval passed
	Approve          bool     `json:"approve"`
	Reason           string   `json:"reason,omitzero"`
}

func (r *Review) validate(subjects []Subject) error {
	if !mentions(subjects[:1], AboutSubmission) || !r.fits(subjects[1:]) {
		return malformed("a review names one submission; an approval alone has a tier and a record")
	}
	return checkReason(r.Reason, false)
}

// fits reports whether the review's fields and files are those of its verdict.
func (r *Review) fits(files []Subject) bool {
	if !r.Approve {
		return len(files) == 0 && r.Admission == "" && len(r.Accepted) == 0 && r.AdmissionVersion == 0
	}
	hasRecord := len(files) == 1 && files[0].Annotations.Role == RoleRecord
	return hasRecord && slices.Contains(Tiers, r.Admission) && isCount(r.AdmissionVersion)
}

// AcceptedRules gives the rules of what an approval accepts. The first release recorded nothing but those.
func AcceptedRules(accepted []string) (rules []string) {
	for _, acceptance := range accepted {
		end := len(acceptance) - acceptanceDigits - 1
		if end > 0 && acceptance[end] == ':' {
			acceptance = acceptance[:end]
		}
		rules = append(rules, acceptance)
	}
	return slices.Compact(slices.Sorted(slices.Values(rules)))
}

// Unaccepted returns the warnings among the findings that the review does not accept, each once.
func (r *Review) Unaccepted(findings []Finding) (warnings []Finding) {
	known := map[string]bool{}
	for _, acceptance := range r.Accepted {
		known[acceptance] = true
	}
	for _, finding := range findings {
		if finding.Severity != Warning {
			continue
		}
		acceptance := finding.Acceptance()
		if !known[acceptance] {
			known[acceptance] = true
			warnings = append(warnings, finding)
		}
	}
	return warnings
}

// Accepts refuses an approval unless it accepts each warning among the findings.
func (r *Review) Accepts(findings []Finding) error {
	var lines []string
	for _, warning := range r.Unaccepted(findings) {
		lines = append(lines, "\n  "+warning.String())
	}
	if lines == nil {
		return nil
	}
	list := strings.Join(lines, "")
	return fault.Refused.Errorf("the submission has warnings that the approval does not accept:%s", list).
		WithCode(CodeUnacceptedWarnings)
}

func (r *Review) reason() string { return r.Reason }

func (r *Review) summary(e *Event) string {
	if r.Approve {
		return fmt.Sprintf("approved %s for %s", e.Target().short(), r.Admission)
	}
	return "rejected " + e.Target().short()
}
