package events

import (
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

// Review is one reviewer's verdict on a submission. An approval has a tier, and its record as a second subject.
type Review struct {
	Accepted         []string `json:"accepted,omitempty"` // the Acceptance of each warning that an approver was shown
	Admission        Tier     `json:"admission,omitzero"`
	AdmissionVersion int64    `json:"admission_version,omitzero"` // of the checks that an approval passed
	Approve          bool     `json:"approve"`
	Reason           string   `json:"reason,omitzero"`
}

func (*Review) kind() Kind { return KindReview }

func (r *Review) validate(subjects []Subject) error {
	approval := len(subjects) == 2 && subjects[1].Annotations.Role == RoleRecord && slices.Contains(Tiers, r.Admission) && isCount(r.AdmissionVersion)
	rejection := len(subjects) == 1 && r.Admission == "" && len(r.Accepted) == 0 && r.AdmissionVersion == 0
	if !mentions(subjects[:1], AboutSubmission) || (r.Approve && !approval) || (!r.Approve && !rejection) {
		return malformed("a review names one submission; an approval alone has a tier and a record")
	}
	return checkReason(r.Reason, false)
}

// AcceptedRules gives the rules of what an approval accepts. The first release recorded nothing but those.
func AcceptedRules(accepted []string) (rules []string) {
	for _, acceptance := range accepted {
		if end := len(acceptance) - acceptanceDigits - 1; end > 0 && acceptance[end] == ':' {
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
		if acceptance := finding.Acceptance(); !known[acceptance] {
			known[acceptance], warnings = true, append(warnings, finding)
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
	return fault.Refused.Errorf("the submission has warnings that the approval does not accept:%s", strings.Join(lines, "")).
		Hintf("review it again, which shows them; with no terminal, add --yes to accept them")
}
