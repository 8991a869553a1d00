// Package admission decides what may come into an archive, from the submission's files alone.
// A lab's dry run, the server's door and a deep audit all call Check.
package admission

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/document"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/table"
)

// Findings is a list of findings.
type Findings []events.Finding

// Refuses reports whether any finding is an error.
func (f Findings) Refuses() bool {
	return slices.ContainsFunc(f, func(finding events.Finding) bool { return finding.Severity == events.Error })
}

// Err is nil unless a finding is an error. It names every error, and takes its hint from the first.
func (f Findings) Err() error {
	var lines []string
	var hint string
	for _, finding := range f {
		if finding.Severity == events.Error {
			lines, hint = append(lines, finding.String()), cmp.Or(hint, finding.Hint)
		}
	}
	if lines == nil {
		return nil
	}
	return fault.Refused.Errorf("%s", strings.Join(lines, "\n")).Hintf("%s", cmp.Or(hint, "correct the files and try again"))
}

// Problem makes an error finding about a file.
func Problem(rule, file, format string, args ...any) events.Finding {
	return events.Finding{Severity: events.Error, Rule: rule, File: file, Message: fmt.Sprintf(format, args...)}
}

// Report is what Check found out. If no finding refuses, all of it is set.
type Report struct {
	Findings Findings
	Facts    events.Facts
	Files    []blob.File
	Table    *table.Table
	Points   table.Points
	Sidecar  document.Object
	Identity document.Object
	Evidence []Evidence

	sound bool // the rows are those of one valid configuration
}

// Check applies the rules that hold for every FPM table. The files are the table, its sidecar, then the evidence.
// It goes on after a fault wherever it can, so that one run names them all.
func Check(files []blob.File) *Report {
	r := &Report{Files: files}
	r.readSidecar()
	var err error
	if r.Table, err = table.Read(files[0].Blob); err != nil {
		r.add(r.inTable("parquet", "", "%v", err), fault.From(err, fault.Refused).Hint)
	} else {
		r.checkTable()
	}
	if r.Sidecar != nil {
		r.checkSidecar()
		r.checkEvidence()
	}
	if r.sound && r.Sidecar != nil {
		r.deriveFacts()
	}
	return r
}

// Event is the submit event for the files, if no finding refuses them.
func (r *Report) Event() *events.Event {
	event := &events.Event{Predicate: events.Predicate{Submit: &events.Submit{Facts: r.Facts, Findings: r.Findings}}}
	for _, file := range r.Files {
		event.Subjects = append(event.Subjects, file.Subject())
	}
	return event
}

// Confirm returns an error unless the files are admitted and have the facts that an event claims for them.
func (r *Report) Confirm(claimed events.Facts) error {
	if err := r.Findings.Err(); err != nil {
		return err
	}
	if !reflect.DeepEqual(claimed, r.Facts) {
		return fault.Refused.Errorf("the event's facts are not those of its files: it says %s, and they give %s",
			document.Show(claimed), document.Show(r.Facts)).Hintf("submit with the same version of fpm as the archive runs")
	}
	return nil
}

func (r *Report) add(finding events.Finding, hint string) {
	finding.Hint = hint
	r.Findings = append(r.Findings, finding)
}

func (r *Report) warn(finding events.Finding, hint string) {
	finding.Severity = events.Warning
	r.add(finding, hint)
}

func (r *Report) inTable(rule, column, format string, args ...any) events.Finding {
	finding := Problem(rule, r.Files[0].Name, format, args...)
	finding.Field = column
	return finding
}

func (r *Report) inSidecar(rule, field, format string, args ...any) events.Finding {
	finding := Problem(rule, r.Files[1].Name, format, args...)
	finding.Field = field
	return finding
}

// atRows places a finding at the first of the rows that share a fault.
func atRows(finding events.Finding, rows table.Group) events.Finding {
	finding.Row = int64(rows.First) + 1
	if rows.Count > 1 {
		finding.Message += fmt.Sprintf(" (and in %d more rows)", rows.Count-1)
	}
	return finding
}
