package checkout

import (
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
	if err := g.addRecords(recordsFile, g.records); err != nil {
		return nil, err
	}
	if err := g.addRecords(measurementsFile, g.measurements); err != nil {
		return nil, err
	}
	if err := g.addTable(indexTable, g.rows); err != nil {
		return nil, err
	}
	return g.files, nil
}

type generator struct {
	files                       []blob.File
	records, measurements, rows []document.Object
}

func (g *generator) add(name string, object document.Object) digest.Digest {
	content := blob.FromBytes(document.Format(object))
	g.files = append(g.files, blob.File{Blob: content, Name: name})
	return content.SHA256
}

// addRecords writes a list both as JSON and as Parquet.
func (g *generator) addRecords(name string, records []document.Object) error {
	list := make([]any, len(records))
	for i, record := range records {
		list[i] = record
	}
	g.add(name, document.Object{"records": list})
	return g.addTable(strings.TrimSuffix(name, ".json")+".parquet", records)
}

func (g *generator) addTable(name string, rows []document.Object) error {
	columns := document.Merge(rows...)
	for _, field := range identityFields {
		columns[field] = nil
	}
	content, err := table.FromObjects(slices.Sorted(maps.Keys(columns)), rows)
	if err != nil {
		return err
	}
	g.files = append(g.files, blob.File{Blob: blob.FromBytes(content), Name: name})
	return nil
}

// snapshot writes one leaf's manifests. Its first table gives it its identity.
func (g *generator) snapshot(leaf string, entries []*Entry) {
	first := entries[0]
	identity := document.Merge(first.identity, document.Object{"configuration_path": leaf})
	var tables []any
	for _, e := range entries {
		tables = append(tables, g.listTable(e, identity))
	}
	manifest := path.Join(leaf, manifestName)
	g.add(manifest, document.Merge(identity, document.Object{
		"manifest_version": int64(manifestVersion),
		"provenance":       first.provenance,
		"fpm":              tables,
		"measurements":     g.addBundle(leaf, first, identity),
	}))
	g.rows = append(g.rows, document.Merge(identity, document.Object{"manifest_path": manifest}))
}

// listTable adds a table's record to the catalog, and returns its entry for the leaf's manifest.
func (g *generator) listTable(e *Entry, identity document.Object) document.Object {
	record := document.Merge(e.record, e.identity, document.Pick(identity, "configuration_path", "snapshot_id"))
	record["path"] = e.table.Name
	record["metadata_path"] = e.sidecar.Name
	g.records = append(g.records, record)
	listed := document.Pick(record, "path", "metadata_path", "sha256", "row_count", "role", "phases")
	listed["artifact_id"] = record["fpm_artifact_id"]
	return listed
}

// addBundle writes a leaf's measurement manifest, and returns what the leaf's manifest says of it.
func (g *generator) addBundle(leaf string, first *Entry, identity document.Object) document.Object {
	defaults := document.Object{
		"measurement_artifact_id": fmt.Sprintf("measurements-%.16s", digest.Of([]byte(leaf))),
		"measurement_protocol_id": nil,
		"files":                   []any{},
		"collection_runs":         []any{},
	}
	bundle := document.Merge(defaults, first.bundle, identity)
	bundle["manifest_version"] = int64(bundleVersion)
	bundle["provenance"] = first.provenance
	files := document.As[[]any](bundle, "files")
	artifact := document.Pick(bundle, "measurement_artifact_id")
	for _, file := range files {
		g.measurements = append(g.measurements, document.Merge(identity, artifact, document.As[document.Object](file)))
	}
	name := path.Join(leaf, bundleName)
	sum := g.add(name, bundle)
	return document.Object{
		"artifact_id":     bundle["measurement_artifact_id"],
		"protocol_id":     bundle["measurement_protocol_id"],
		"file_count":      int64(len(files)),
		"manifest_path":   name,
		"manifest_sha256": sum.String(),
	}
}
