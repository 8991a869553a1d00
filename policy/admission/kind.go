package admission

import (
	"slices"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/policy/privacy"
	"example.com/fpm/policy/rules"
	"example.com/fpm/store/blob"
)

// kinds lists every Kind. To add one, write a kind_NAME.go and name its type here.
var kinds = []Kind{tableKind{}, runKind{}}

// Kind is a sort of submission, such as an FPM table or a benchmark run. It holds all that admission does differently
// for one sort than for another.
type Kind interface {
	// Name is the role of the main file, which is also what listings call the kind.
	Name() string
	// Roles lists the files that each submission starts with, the main file first. Any others are evidence.
	Roles() []string
	// HasRows reports whether the main file is rows of latencies at coordinates. Only such a submission has a trace,
	// is searched for copies, can be derived from, and has a place in a checkout or a lock file.
	HasRows() bool

	// check applies the rules that need nothing but the files. find, which may be nil, reads declared evidence.
	check(r *Report, find func(Evidence) *blob.Blob)
	// readNumbers reads the main file alone.
	readNumbers(r *Report)
	// addLeak decides how much a finding about private data weighs, and adds it.
	addLeak(r *Report, finding events.Finding, leak privacy.Kind)
	// governing returns the policies that apply.
	governing(r *Report, policies Policies) []*rules.Policy
	// gpuLabels returns the names that the files give their GPUs.
	gpuLabels(r *Report, registry hardware.Registry) []string
	// fitsUnlabelled reports whether files that name no GPU can have been measured on a machine.
	fitsUnlabelled(r *Report, machine events.Machine) bool
	// checkOnHardware completes the facts and findings that depend on the cited cards.
	checkOnHardware(r *Report, registry hardware.Registry, cited []events.Card) []events.Finding
	// draftRecord gives the fields of a review record, but for its tier and what policies add.
	draftRecord(r *Report) document.Object
}

// KindOf returns the kind whose main file has a role. For any other role it returns the table's kind, whose checks
// then refuse the files.
func KindOf(role string) Kind {
	for _, kind := range kinds {
		if kind.Name() == role {
			return kind
		}
	}
	return tableKind{}
}

// Kinds lists every kind of submission.
func Kinds() []Kind { return slices.Clone(kinds) }

// Kind returns the kind of the submission.
func (r *Report) Kind() Kind { return KindOf(r.Main().Role) }

// Main returns the file that has the measurements: the table or the run. If the files could not be read it is the
// zero File, whose Blob is nil.
func (r *Report) Main() blob.File {
	if len(r.Files) == 0 {
		return blob.File{}
	}
	return r.Files[0]
}

// File returns the first file with a role.
func (r *Report) File(role string) (blob.File, bool) { return withRole(r.Files, role) }

// EvidenceFiles returns the files beyond those that the kind requires.
func (r *Report) EvidenceFiles() []blob.File {
	required := len(r.Kind().Roles())
	return r.Files[min(required, len(r.Files)):]
}

func withRole(files []blob.File, role string) (blob.File, bool) {
	for _, file := range files {
		if file.Role == role {
			return file, true
		}
	}
	return blob.File{}, false
}

func withName(files []blob.File, name string) (blob.File, bool) {
	for _, file := range files {
		if file.Name == name {
			return file, true
		}
	}
	return blob.File{}, false
}
