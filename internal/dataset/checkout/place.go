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
)

// Entry is a current table on its way into a generated checkout. It holds no file's content.
type Entry struct {
	// Files has the table, the sidecar and the evidence, then any measurement files of an imported snapshot.
	// Place gives them their paths in the checkout as their names.
	Files []events.Subject

	leaf       string
	identity   document.Object
	provenance document.Object
	record     document.Object // of the catalog
	bundle     document.Object // an imported measurement manifest, or nil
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
	e := &Entry{Files: report.Event().Subjects, leaf: report.Leaf()}
	if len(report.Evidence) > 0 && !isHistory(report.Evidence[0].Leaf) {
		e.leaf = admission.PlainPath(report.Evidence[0].Leaf) // the sidecar's paths stay true
	}
	documents := map[string]document.Object{}
	for _, file := range imported {
		name := strings.TrimPrefix(file.Name, admission.OutsideTableFolder)
		if name == catalogRecordName || name == manifestName || name == bundleName {
			if documents[name], err = read(file); err != nil {
				return nil, fmt.Errorf("%s: %w", file.Name, err)
			}
		} else if strings.HasPrefix(name, path.Dir(bundleName)+"/") {
			e.Files = append(e.Files, file)
		}
	}
	was := documents[catalogRecordName]
	if leaf, _, err := admission.SplitPath(document.As[string](was, "path")); err == nil && !isHistory(leaf) {
		e.leaf = admission.PlainPath(leaf)
	}
	e.identity = document.Merge(listing.Identity, document.Object{"evidence_date": date}, document.Pick(was, identityFields...),
		document.Pick(review, "gpu_family", "snapshot_id"), document.Object{"snapshot_status": "current"})
	e.provenance = document.Merge(listing.Provenance, document.As[document.Object](documents[manifestName], "provenance"))
	e.bundle = documents[bundleName]
	e.record = document.Merge(document.Object{
		"fpm_artifact_id": fmt.Sprintf("fpm-%.16s", e.Files[0].Digest.SHA256), "role": "primary", "base_occurrence": true,
		"source_row_count": listing.File["row_count"], "status_reason": nil, "timing_scope": "native_forward_pass",
	}, listing.File, was, document.Pick(listing.File, "sha256", "bytes", "row_count"), document.Object{"phases": report.Phases()})
	return e, nil
}

// Clone returns a copy that can be placed in another checkout.
func (e *Entry) Clone() *Entry {
	clone := *e
	clone.Files = slices.Clone(e.Files)
	return &clone
}

// Place puts each entry into its leaf, in order. A table whose name is taken there gets a variant's name. One whose
// other files would clash gets a leaf of its own beside that one, where its sidecar's paths are stale but its files whole.
func Place(entries []*Entry) {
	taken := map[string]digest.Digest{}
	for _, e := range entries {
		short := e.Files[0].Digest.SHA256.Short()
		clashes := func(file events.Subject) bool {
			held, found := taken[strings.ToLower(dataset.PathIn(e.leaf, file.Name))]
			return found && held != file.Digest.SHA256
		}
		if slices.ContainsFunc(e.Files[2:], clashes) {
			e.leaf += "." + short
		}
		if !strings.HasPrefix(e.Files[0].Name, strings.TrimSuffix(dataset.TableName, "parquet")) {
			e.rename(dataset.TableName)
		}
		if slices.ContainsFunc(e.Files[:2], clashes) {
			e.rename(strings.TrimSuffix(dataset.TableName, "parquet") + short + ".parquet")
		}
		for i := range e.Files {
			e.Files[i].Name = dataset.PathIn(e.leaf, e.Files[i].Name)
			taken[strings.ToLower(e.Files[i].Name)] = e.Files[i].Digest.SHA256
		}
	}
}

func (e *Entry) rename(table string) {
	e.Files[0].Name, e.Files[1].Name = table, dataset.SidecarOf(table)
}
