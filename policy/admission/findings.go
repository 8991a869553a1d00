package admission

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/privacy"
	"example.com/fpm/policy/rules"
)

// Findings is a list of findings.
type Findings []events.Finding

// Refuses reports whether any finding is an error.
func (f Findings) Refuses() bool {
	return slices.ContainsFunc(f, func(finding events.Finding) bool { return finding.Severity == events.Error })
}

// maxNamed keeps a refusal within one reply.
const maxNamed = 1000

// Err is nil unless a finding is an error. It names the errors, and takes its hint from the first that has one.
// If that is a refusal by the ledger, it takes the code from which a program words the hint.
func (f Findings) Err() error {
	var lines []string
	var advising events.Finding
	for _, finding := range f {
		if finding.Severity != events.Error {
			continue
		}
		lines = append(lines, finding.String())
		if advising.Hint == "" && advising.Cause() == nil {
			advising = finding
		}
	}
	if lines == nil {
		return nil
	}
	if more := len(lines) - maxNamed; more > 0 {
		lines = append(lines[:maxNamed], fmt.Sprintf("and %d more errors", more))
	}
	refusal := fault.Refused.Errorf("%s", strings.Join(lines, "\n"))
	if cause := advising.Cause(); cause != nil && advising.Hint == "" {
		refusal = refusal.WithCode(cause.Code)
		refusal.Details = cause.Details
		return refusal
	}
	return refusal.Hintf("%s", cmp.Or(advising.Hint, "correct the files and try again"))
}

// With adds findings, but none about a field that has an error already.
func (f Findings) With(more ...events.Finding) Findings {
	earlier := f
	for _, finding := range more {
		if finding.Field == "" || !earlier.refusesField(finding.File, finding.Field) {
			f = append(f, masked(finding))
		}
	}
	return f
}

func (f Findings) refusesField(file, field string) bool {
	return slices.ContainsFunc(f, func(finding events.Finding) bool {
		return finding.Severity == events.Error && finding.File == file && finding.Field == field
	})
}

// Problem makes an error finding about a file.
func Problem(rule, file, format string, args ...any) events.Finding {
	return masked(events.Finding{Severity: events.Error, Rule: rule, File: file, Message: fmt.Sprintf(format, args...)})
}

// LedgerFinding shows the ledger's refusal of a table among the findings about it.
func LedgerFinding(file string, refusal error) events.Finding {
	return Problem("ledger", file, "%v", refusal).WithCause(refusal)
}

// judge adds a policy's verdicts. A rule that could not be worked out counts only if no error explains that.
func (f Findings) judge(verdicts ...rules.Verdict) Findings {
	for _, verdict := range verdicts {
		f = f.With(verdict.Findings...)
	}
	if !f.Refuses() {
		for _, verdict := range verdicts {
			f = append(f, verdict.Undecided...)
		}
	}
	return f
}

// masked keeps a finding from repeating a secret in a value or a name that it quotes.
func masked(finding events.Finding) events.Finding {
	finding.File = privacy.Mask(finding.File)
	finding.Field = privacy.Mask(finding.Field)
	finding.Message = privacy.Mask(finding.Message)
	return finding
}
