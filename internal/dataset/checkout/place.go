package checkout

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

// Entry is a current table on its way into a generated checkout. It holds no file's content.
type Entry struct {
	// Place gives these files their paths in the checkout as their names.
	table, sidecar events.Subject
	others         []events.Subject // the evidence, then any measurement files of an imported snapshot

	leaf       string
	identity   document.Object
	provenance document.Object
	record     document.Object // of the catalog
	bundle     document.Object // an imported measurement manifest, or nil
}

// Files lists the table, its sidecar and the rest.
func (e *Entry) Files() []events.Subject {
	return append([]events.Subject{e.table, e.sidecar}, e.others...)
}

// Describe works out what lists a table. date is the day of its submission. imported has the files that came with an
// import, of which read is asked for the documents: what these say of the table is kept.
func Describe(report *admission.Report, review document.Object, date string, imported []events.Subject,
	read func(events.Subject) (document.Object, error),
) (*Entry, error) {
	listing, err := report.Listing(review)
	if err != nil {
		return nil, err
	}
	documents, measurements, err := readImported(imported, read)
	if err != nil {
		return nil, err
	}
	was := documents[catalogRecordName]
	sidecar, _ := report.File(events.RoleSidecar)
	e := &Entry{
		table:      report.Main().Subject(),
		sidecar:    sidecar.Subject(),
		others:     append(blob.Subjects(report.EvidenceFiles()), measurements...),
		leaf:       leafOf(report, was),
		provenance: document.Merge(listing.Provenance, document.As[document.Object](documents[manifestName], "provenance")),
		bundle:     documents[bundleName],
	}
	e.identity = document.Merge(
		listing.Identity,
		document.Object{"evidence_date": date},
		document.Pick(was, identityFields...),
		document.Pick(review, "gpu_family", "snapshot_id"),
		document.Object{"snapshot_status": "current"},
	)
	defaults := document.Object{
		"fpm_artifact_id":  fmt.Sprintf("fpm-%.16s", e.table.Digest.SHA256),
		"role":             "primary",
		"base_occurrence":  true,
		"source_row_count": listing.File["row_count"],
		"status_reason":    nil,
		"timing_scope":     "native_forward_pass",
	}
	// What an import said stays, except where the bytes decide.
	facts := document.Pick(listing.File, "sha256", "bytes", "row_count")
	facts["phases"] = report.Phases()
	e.record = document.Merge(defaults, listing.File, was, facts)
	return e, nil
}

// readImported reads the documents that describe a table, by their names in a leaf, and picks out measurement files.
func readImported(
	imported []events.Subject, read func(events.Subject) (document.Object, error),
) (documents map[string]document.Object, measurements []events.Subject, _ error) {
	documents = map[string]document.Object{}
	for _, file := range imported {
		switch name := strings.TrimPrefix(file.Name, admission.OutsideTableFolder); {
		case name == catalogRecordName || name == manifestName || name == bundleName:
			object, err := read(file)
			if err != nil {
				return nil, nil, fmt.Errorf("%s: %w", file.Name, err)
			}
			documents[name] = object
		case strings.HasPrefix(name, path.Dir(bundleName)+"/"):
			measurements = append(measurements, file)
		}
	}
	return documents, measurements, nil
}

// leafOf prefers the leaf that the table was imported from, then the one that its sidecar's paths name.
func leafOf(report *admission.Report, importedRecord document.Object) string {
	leaf, _, err := admission.SplitPath(document.As[string](importedRecord, "path"))
	if err == nil && !isHistory(leaf) {
		return admission.PlainPath(leaf)
	}
	if len(report.Evidence) > 0 && !isHistory(report.Evidence[0].Leaf) {
		return admission.PlainPath(report.Evidence[0].Leaf)
	}
	return report.Leaf()
}

// Clone returns a copy that can be placed in another checkout.
func (e *Entry) Clone() *Entry {
	clone := *e
	clone.others = slices.Clone(e.others)
	return &clone
}

// Place puts each entry into its leaf, in order. A table whose name is taken there gets a variant's name. One whose
// other files would clash gets a leaf of its own beside that one, where its sidecar's paths are stale but its files whole.
func Place(entries []*Entry) {
	taken := map[string]digest.Digest{} // by path, in lower case
	for _, e := range entries {
		e.avoid(taken)
		e.table.Name = dataset.PathIn(e.leaf, e.table.Name)
		e.sidecar.Name = dataset.PathIn(e.leaf, e.sidecar.Name)
		for i := range e.others {
			e.others[i].Name = dataset.PathIn(e.leaf, e.others[i].Name)
		}
		for _, file := range e.Files() {
			taken[strings.ToLower(file.Name)] = file.Digest.SHA256
		}
	}
}

// avoid chooses a leaf and a name with which no file lands on other content.
func (e *Entry) avoid(taken map[string]digest.Digest) {
	clashes := func(file events.Subject) bool {
		held, found := taken[strings.ToLower(dataset.PathIn(e.leaf, file.Name))]
		return found && held != file.Digest.SHA256
	}
	short := e.table.Digest.SHA256.Short()
	if slices.ContainsFunc(e.others, clashes) {
		e.leaf += "." + short
	}
	stem := strings.TrimSuffix(dataset.TableName, "parquet") // every variant's name starts with it
	if !strings.HasPrefix(e.table.Name, stem) {
		e.rename(dataset.TableName)
	}
	if clashes(e.table) || clashes(e.sidecar) {
		e.rename(stem + short + ".parquet")
	}
}

func (e *Entry) rename(table string) {
	e.table.Name, e.sidecar.Name = table, dataset.SidecarOf(table)
}
