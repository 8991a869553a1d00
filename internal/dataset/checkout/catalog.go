package checkout

import (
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
)

// catalog is the files under catalog/. Its maps are nil for a file that could not be read, and are keyed by plain paths.
type catalog struct {
	*checker
	datasetID string
	snapshots []*snapshot
	records   map[string][]entry // by the table's path
	rows      map[string][]entry // by the manifest's path
	unsound   admission.Findings // what is wrong with the catalog's files themselves
}

// entry is an object in a list, with its place for messages.
type entry struct {
	document.Object
	file, field string
}

func (c *checker) readCatalog() *catalog {
	cat := &catalog{checker: c}
	cat.readIndex()
	cat.readRecords()
	cat.readRows()
	return cat
}

func (c *catalog) refuseFile(file, field, format string, args ...any) {
	c.unsound = append(c.unsound, problem("catalog", c.at(file), field, regenerate, format, args...)...)
}

func (c *catalog) readIndex() {
	index, _ := readObject(c.root, indexFile, c.at(indexFile), &c.unsound)
	if index == nil {
		return
	}
	const field = "catalog_version"
	if index[field] != int64(catalogVersion) {
		c.refuseFile(indexFile, field, "it is %s, and must be %d", document.Describe(index, field), catalogVersion)
	}
	c.datasetID = DatasetIDIn(index)
	c.listSnapshots(index)
}

func (c *catalog) readRecords() {
	object, _ := readObject(c.root, recordsFile, c.at(recordsFile), &c.unsound)
	if object == nil {
		return
	}
	list, isList := object["records"].([]any)
	if !isList {
		c.refuseFile(recordsFile, "records", "it is %s, and must be a list", document.Describe(object, "records"))
	}
	c.records = byPath(len(list), "path", func(i int) entry {
		record := document.As[document.Object](list[i])
		return entry{Object: record, file: c.at(recordsFile), field: fmt.Sprintf("records[%d]", i)}
	})
}

func (c *catalog) readRows() {
	rows, err := c.readIndexTable()
	if err != nil {
		finding := dataset.Unreadable(c.at(indexTable), err)
		finding.Hint = regenerate
		c.unsound = append(c.unsound, finding)
		return
	}
	c.rows = byPath(rows.Rows, "manifest_path", func(i int) entry {
		return entry{Object: rows.Row(i), file: c.at(indexTable), field: fmt.Sprintf("rows[%d]", i)}
	})
}

func (c *catalog) readIndexTable() (*table.Table, error) {
	file, err := c.root.Read(indexTable, "")
	if err != nil {
		return nil, err
	}
	return table.Read(file.Blob)
}

func byPath(n int, key string, at func(i int) entry) map[string][]entry {
	entries := make(map[string][]entry, n)
	for i := range n {
		e := at(i)
		plain := admission.PlainPath(document.As[string](e.Object, key))
		entries[plain] = append(entries[plain], e)
	}
	return entries
}

func (c *catalog) listSnapshots(index document.Object) {
	listed := map[string]bool{}
	for _, list := range []string{"configuration_manifests", "history_manifests"} {
		history := list == "history_manifests"
		paths, isList := index[list].([]any)
		if !isList && (!history || index[list] != nil) {
			c.refuseFile(indexFile, list, "it is %s, and must be a list", document.Describe(index, list))
		}
		for i, item := range paths {
			field := fmt.Sprintf("%s[%d]", list, i)
			plain := admission.PlainPath(document.As[string](item))
			leaf, name, err := admission.SplitPath(plain)
			switch {
			case err != nil:
				c.refuseFile(indexFile, field, "it is %s: %v", document.Show(item), err)
			case name != admission.OutsideTableFolder+manifestName || isHistory(leaf) != history:
				c.refuseFile(indexFile, field, "it is %s; a leaf has one %s, and only earlier snapshots are under data/history",
					document.Show(item), manifestName)
			case listed[plain]:
				c.refuseFile(indexFile, field, "%s is listed twice", plain)
			default:
				s := &snapshot{catalog: c, leaf: leaf, history: history, place: path.Dir(c.place(plain))}
				c.snapshots = append(c.snapshots, s)
			}
			listed[plain] = true
		}
	}
}

func (c *Checkout) refuse(rule, file, field, format string, args ...any) {
	c.Findings = append(c.Findings, problem(rule, file, field, regenerate, format, args...)...)
}

// checkAsWhole finds what no single snapshot shows.
func (c *catalog) checkAsWhole(result *Checkout) {
	type snapshotID struct{ configuration, id string }
	ids := map[snapshotID]bool{}
	for _, s := range c.snapshots {
		if s.manifest == nil {
			return // what it lists is unknown
		}
		own := snapshotID{configuration: admission.PlainPath(s.text("configuration_path")), id: s.text("snapshot_id")}
		if ids[own] {
			result.refuse("snapshot-id", s.file(manifestName), "snapshot_id",
				"%s has another snapshot with the id %q", own.configuration, own.id)
		}
		ids[own] = true
	}
	c.checkStrays(result)
	c.checkHistory(result)
	if !result.Findings.Refuses() {
		c.noteUnusedRecords(result)
	}
}

// checkStrays refuses entries of the catalog that no manifest accounts for.
func (c *catalog) checkStrays(result *Checkout) {
	listed := map[string]bool{}
	for _, s := range c.snapshots {
		listed[s.manifestPath()] = true
		for _, item := range document.As[[]any](s.manifest, "fpm") {
			listed[admission.PlainPath(document.As[string](item, "path"))] = true
		}
	}
	for _, entries := range []map[string][]entry{c.records, c.rows} {
		for _, stated := range slices.Sorted(maps.Keys(entries)) {
			if !listed[stated] {
				first := entries[stated][0]
				result.refuse("catalog-stray", first.file, first.field, "no manifest in %s lists %q", indexFile, stated)
			}
		}
	}
}

func (c *catalog) noteUnusedRecords(result *Checkout) {
	present := map[digest.Digest]bool{}
	for _, t := range result.Tables {
		present[t.SHA256] = true
	}
	for _, table := range slices.SortedFunc(maps.Keys(c.Sources.Reviewed), digest.Compare) {
		if present[table] {
			continue
		}
		result.Findings = append(result.Findings, events.Finding{
			Rule:     "record-unused",
			Severity: events.Warning,
			File:     c.Sources.File,
			Field:    reviewedField(table),
			Message:  "the checkout has no table with this digest",
		})
	}
}

// checkHistory makes sure that the current manifests hash exactly the earlier ones that the index lists.
func (c *catalog) checkHistory(result *Checkout) {
	earlier := map[string]*snapshot{}
	for _, s := range c.snapshots {
		if s.history {
			earlier[s.manifestPath()] = s
		}
	}
	unhashed := maps.Clone(earlier)
	for _, s := range c.snapshots {
		for i, item := range document.As[[]any](s.manifest, "history") {
			field := fmt.Sprintf("history[%d]", i)
			stated := admission.PlainPath(document.As[string](item, "manifest_path"))
			switch old := earlier[stated]; {
			case old == nil && !s.history:
				result.refuse("history", s.file(manifestName), field,
					"%q is not among the history_manifests of %s", stated, indexFile)
			case old != nil && !strings.EqualFold(document.As[string](item, "manifest_sha256"), old.manifestSHA256.String()):
				result.refuse("history", s.file(manifestName), field+".manifest_sha256",
					"%s has the SHA-256 %s", stated, old.manifestSHA256)
			}
			delete(unhashed, stated)
		}
	}
	for _, stated := range slices.Sorted(maps.Keys(unhashed)) {
		result.refuse("history", c.at(indexFile), "history_manifests", "no current manifest has %s in its history", stated)
	}
}
