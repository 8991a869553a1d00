package events

import (
	"fmt"

	"example.com/fpm/fault"
)

// Codes of the refusals whose next step depends on the program that made the event. They carry no hint.
const (
	CodeNoReason           fault.Code = "no-reason"
	CodeTooManyRows        fault.Code = "too-many-rows"
	CodeMisplacedRows      fault.Code = "misplaced-rows"
	CodeUnacceptedWarnings fault.Code = "unaccepted-warnings"
)

func malformed(format string, args ...any) *fault.Error {
	return fault.Refused.Errorf("invalid event: %s", fmt.Sprintf(format, args...)).
		Hintf("docs/format.md describes the event format")
}
