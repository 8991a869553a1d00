package main

import (
	"slices"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/fault"
)

// hints has the next step for each refusal of the events and the ledger, which know no commands or flags.
// A word in braces stands for the refusal's detail of that name. A test fails for a code that is missing here.
var hints = map[fault.Code]string{
	events.CodeNoReason:           "say why with --reason TEXT",
	events.CodeTooManyRows:        "leave out --rows, which means the whole table",
	events.CodeMisplacedRows:      "name one, and leave out --ban",
	events.CodeUnacceptedWarnings: "review it again, which shows them; with no terminal, add --yes to accept them",
}

// explain is fault.From for an error that a user is about to see: it also words the hint, if the error has none.
func explain(err error, fallback fault.Kind) *fault.Error {
	failure := fault.From(err, fallback)
	if failure.Hint == "" {
		failure.Hint = hintFor(failure)
	}
	return failure
}

// explainFindings returns the findings with a hint on each that reports a refusal of the ledger.
func explainFindings(findings []events.Finding) []events.Finding {
	explained := slices.Clone(findings)
	for i, finding := range explained {
		if finding.Hint == "" && finding.Cause() != nil {
			explained[i].Hint = hintFor(finding.Cause())
		}
	}
	return explained
}

// hintFor is empty for a code that hints lacks, such as one from a newer server.
func hintFor(failure *fault.Error) string {
	var replacements []string
	for name, value := range failure.Details {
		replacements = append(replacements, "{"+name+"}", value)
	}
	return strings.NewReplacer(replacements...).Replace(hints[failure.Code])
}
