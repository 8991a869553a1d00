package events

import (
	"fmt"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
)

// Acceptance is how an approval names this very finding: its rule, a colon, and a hash of its place and its words.
func (f Finding) Acceptance() string {
	return f.Rule + ":" + digest.Of(fmt.Appendf(nil, "%s\n%s\n%s\n%d\n%s", f.Policy, f.File, f.Field, f.Row, f.Message)).String()[:acceptanceDigits]
}

const acceptanceDigits = 32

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
