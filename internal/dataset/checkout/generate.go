package checkout

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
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

// Generate returns the manifests and the catalog for entries that have been placed.
func Generate(entries []*Entry, origin Origin) ([]blob.File, error) {
	byLeaf := map[string][]*Entry{}
	for _, e := range entries {
		byLeaf[e.leaf] = append(byLeaf[e.leaf], e)
	}
	g := &generator{}
	manifests := []any{}
	for _, leaf := range slices.Sorted(maps.Keys(byLeaf)) {
		g.snapshot(leaf, byLeaf[leaf])
		manifests = append(manifests, path.Join(leaf, manifestName))
	}
	g.add(indexFile, document.Merge(origin.fields(), document.Object{
		"catalog_version": int64(catalogVersion), "configuration_manifests": manifests, "history_manifests": []any{},
	}))
	g.addRecords(recordsFile, g.records)
	g.addRecords(measurementsFile, g.measurements)
	g.addTable(indexTable, g.rows)
	return g.files, g.err
}

type generator struct {
	files                       []blob.File
	records, measurements, rows []document.Object
	err                         error
}

func (g *generator) add(name string, object document.Object) digest.Digest {
	content := blob.FromBytes(document.Format(object))
	g.files = append(g.files, blob.File{Blob: content, Name: name})
	return content.SHA256
}

func (g *generator) addRecords(name string, records []document.Object) {
	list := make([]any, len(records))
	for i, record := range records {
		list[i] = record
	}
	g.add(name, document.Object{"records": list})
	g.addTable(strings.TrimSuffix(name, ".json")+".parquet", records)
}

func (g *generator) addTable(name string, rows []document.Object) {
	columns := document.Merge(rows...)
	for _, field := range identityFields {
		columns[field] = nil
	}
	content, err := table.FromObjects(slices.Sorted(maps.Keys(columns)), rows)
	g.files, g.err = append(g.files, blob.File{Blob: blob.FromBytes(content), Name: name}), cmp.Or(g.err, err)
}

// snapshot writes one leaf's manifests. Its first table gives it its identity.
func (g *generator) snapshot(leaf string, entries []*Entry) {
	first := entries[0]
	identity := document.Merge(first.identity, document.Object{"configuration_path": leaf})
	var tables []any
	for _, e := range entries {
		record := document.Merge(e.record, e.identity, document.Pick(identity, "configuration_path", "snapshot_id"),
			document.Object{"path": e.Files[0].Name, "metadata_path": e.Files[1].Name})
		listed := document.Pick(record, "path", "metadata_path", "sha256", "row_count", "role", "phases")
		listed["artifact_id"] = record["fpm_artifact_id"]
		g.records, tables = append(g.records, record), append(tables, listed)
	}
	bundle := document.Merge(document.Object{
		"measurement_artifact_id": fmt.Sprintf("measurements-%.16s", digest.Of([]byte(leaf))), "measurement_protocol_id": nil,
		"files": []any{}, "collection_runs": []any{},
	}, first.bundle, identity, document.Object{"manifest_version": int64(bundleVersion), "provenance": first.provenance})
	files := document.As[[]any](bundle, "files")
	for _, file := range files {
		g.measurements = append(g.measurements, document.Merge(identity, document.Pick(bundle, "measurement_artifact_id"), document.As[document.Object](file)))
	}
	g.add(path.Join(leaf, manifestName), document.Merge(identity, document.Object{
		"manifest_version": int64(manifestVersion), "provenance": first.provenance, "fpm": tables,
		"measurements": document.Object{
			"artifact_id": bundle["measurement_artifact_id"], "protocol_id": bundle["measurement_protocol_id"], "file_count": int64(len(files)),
			"manifest_path": path.Join(leaf, bundleName), "manifest_sha256": g.add(path.Join(leaf, bundleName), bundle).String(),
		},
	}))
	g.rows = append(g.rows, document.Merge(identity, document.Object{"manifest_path": path.Join(leaf, manifestName)}))
}
