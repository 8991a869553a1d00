package events

import (
	"slices"

	"example.com/fpm/digest"
)

// KindRedact is the kind of an event whose body is a Redact.
const KindRedact Kind = "redact"

// Redact has the bytes of the files that its subjects mention erased. Their digests stay. The event's own files are
// the traces of those that are tables, by which the archive still knows a copy.
type Redact struct {
	Reason string `json:"reason"`
}

// RoleTrace is the role of a redact event's files.
const RoleTrace = "trace"

// TraceName is the name of the file that has a redacted table's trace.
func TraceName(table digest.Digest) string { return table.String() + ".trace" }

// Erased lists the files that a redact event has erased.
func (e *Event) Erased() []Subject { return e.Subjects[:len(e.Subjects)-len(e.Files())] }

// TraceOf returns a redact event's trace of a table, or the zero Subject.
func (e *Event) TraceOf(table digest.Digest) Subject {
	for _, file := range e.Files() {
		if file.Name == TraceName(table) {
			return file
		}
	}
	return Subject{}
}

func (r *Redact) validate(subjects []Subject) error {
	event := Event{Subjects: subjects}
	erased := event.Erased()
	if len(erased) == 0 || !mentions(erased, AboutFile) {
		return malformed("a redaction names distinct files")
	}
	for _, file := range event.Files() {
		isItsTable := func(table Subject) bool { return file.Name == TraceName(table.Digest.SHA256) }
		if file.Annotations.Role != RoleTrace || !slices.ContainsFunc(erased, isItsTable) {
			return malformed("a redaction's own files are traces of the tables that it erases")
		}
	}
	return checkReason(r.Reason, true)
}

func (r *Redact) reason() string { return r.Reason }

func (*Redact) summary(e *Event) string {
	return "redacted " + listSubjects(e.Erased())
}
