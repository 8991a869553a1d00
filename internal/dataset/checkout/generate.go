package checkout

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/store/blob"
)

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
