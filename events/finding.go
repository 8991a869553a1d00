package events

import (
	"fmt"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
)

// Acceptance is how an approval names this very finding: its rule, a colon, and a hash of its place and its words.
func (f Finding) Acceptance() string {
	sum := digest.Of(fmt.Appendf(nil, "%s\n%s\n%s\n%d\n%s", f.Policy, f.File, f.Field, f.Row, f.Message))
	return f.Rule + ":" + sum.String()[:acceptanceDigits]
}

const acceptanceDigits = 32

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

	cause *fault.Error // never encoded
}

// WithCause returns the finding with the refusal that it reports, and with that refusal's hint if it has one.
func (f Finding) WithCause(refusal error) Finding {
	f.cause = fault.From(refusal, fault.Refused)
	f.Hint = f.cause.Hint
	return f
}

// Cause returns the refusal that the finding reports, or nil. The ledger's refusals have no hint, so a program
// words one from the cause's code.
func (f Finding) Cause() *fault.Error { return f.cause }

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
