// Package admission decides what may come into an archive, from the submission's files alone.
// Check applies the rules of the submission's Kind, and Report.Under adds the archive's policies. Package inspect
// calls both, for a lab's dry run, the server and a deep audit alike.
package admission

import (
	"reflect"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/policy/privacy"
	"example.com/fpm/policy/rules"
	"example.com/fpm/store/blob"
)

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
	Source   events.Source // as the lab declares it

	// Run is set in place of the table, the sidecar and the evidence if the submission is a benchmark run.
	Run *runs.File

	signedIdentity []byte // what the event under check states, if there is one yet
	cited          digest.Digest
	policyRuns     []*rules.Run // of the policies that govern it
	sound          bool         // the rows are those of one valid configuration
	// identifying has the warnings about private data that is no secret.
	identifying map[events.Finding]privacy.Kind
}

// Check applies the rules that hold for every submission of a kind. The files are those of Kind.Roles, then the
// evidence. It goes on after a fault wherever it can, so that one check names them all.
func Check(files []blob.File) *Report { return Collect(files, nil) }

// Collect is Check where the evidence is yet to be read. find returns nil for a file that it does not have.
func Collect(files []blob.File, find func(Evidence) *blob.Blob) *Report {
	r := &Report{Files: files}
	r.Kind().check(r, find)
	return r
}

// Numbers reads a table without its sidecar, or a run without its bundle. It is for files that were admitted before.
func Numbers(file blob.File) *Report {
	r := &Report{Files: []blob.File{file}}
	r.Kind().readNumbers(r)
	return r
}

// AsSigned tells the report what a signed event states of its files. Call it before Under.
func (r *Report) AsSigned(stated events.Facts) *Report {
	r.signedIdentity = stated.Identity
	return r
}

// Event is the submit event for the files, if no finding refuses them.
func (r *Report) Event() *events.Event {
	submit := &events.Submit{Attestation: r.cited, Facts: r.Facts, Findings: r.Findings, Source: r.Source}
	return &events.Event{Predicate: events.Predicate{Submit: submit}, Subjects: blob.Subjects(r.Files)}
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
	r.Findings = append(r.Findings, masked(finding))
}

func (r *Report) warn(finding events.Finding, hint string) {
	finding.Severity = events.Warning
	r.add(finding, hint)
}

func (r *Report) inMain(rule, column, format string, args ...any) events.Finding {
	finding := Problem(rule, r.Main().Name, format, args...)
	finding.Field = column
	return finding
}

func (r *Report) inSidecar(rule, field, format string, args ...any) events.Finding {
	finding := Problem(rule, r.sidecarFile().Name, format, args...)
	finding.Field = field
	return finding
}
