// Package fault sorts errors by what the caller should do about them, and carries the next step.
package fault

import (
	"errors"
	"fmt"
	"maps"
)

// Kind is also the exit code of a command that fails this way.
type Kind int

// The kinds of failure.
const (
	Refused     Kind = 1 // change the input or the request
	Usage       Kind = 2 // change the command line
	Unavailable Kind = 3 // safe to retry
	Integrity   Kind = 4 // stop: stored or signed data is not what it should be
)

// Error is a failure with its kind and next step. It crosses the wire as it is.
type Error struct {
	Kind    Kind
	Code    Code // set where a caller acts on this very failure, or words the next step for it
	Message string
	// Hint is the next step. The ledger leaves it empty, since the step depends on the program that the user runs.
	// That program words it from Code and Details.
	Hint string
	// Details are the values that the next step needs, by name. The comment of each code says which it has.
	Details map[string]string `json:",omitempty"`
}

// Code names a failure. It stays the same in every release, while the message may be reworded.
type Code string

func (e *Error) Error() string { return e.Message }

// Is knows an error by its code, so also after it has crossed the wire.
func (e *Error) Is(target error) bool {
	other, sorted := target.(*Error)
	return sorted && e.Code != "" && e.Code == other.Code
}

// Errorf makes an error of this kind.
func (k Kind) Errorf(format string, args ...any) *Error {
	return &Error{Kind: k, Message: fmt.Sprintf(format, args...)}
}

// Hintf returns a copy of the error that names the next step.
func (e *Error) Hintf(format string, args ...any) *Error {
	hinted := *e
	hinted.Hint = fmt.Sprintf(format, args...)
	return &hinted
}

// WithCode returns a copy of the error that errors.Is knows by a code.
func (e *Error) WithCode(code Code) *Error {
	coded := *e
	coded.Code = code
	return &coded
}

// WithDetail returns a copy of the error that has one more of its Details.
func (e *Error) WithDetail(name, value string) *Error {
	detailed := *e
	detailed.Details = make(map[string]string, len(e.Details)+1)
	maps.Copy(detailed.Details, e.Details)
	detailed.Details[name] = value
	return &detailed
}

// From flattens err, keeping the text of any wrappers. An unsorted error gets the fallback kind.
func From(err error, fallback Kind) *Error {
	sorted, ok := errors.AsType[*Error](err)
	if !ok {
		return &Error{Kind: fallback, Message: err.Error()}
	}
	flat := *sorted
	flat.Message = err.Error()
	return &flat
}

// Is reports whether err is of the given kind.
func Is(err error, kind Kind) bool {
	sorted, ok := errors.AsType[*Error](err)
	return ok && sorted.Kind == kind
}
