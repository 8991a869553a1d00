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
}

// entry is an object in a list, with its place for messages.
type entry struct {
	document.Object
	file, field string
}

func (c *checker) readCatalog(findings *admission.Findings) *catalog {
	cat := &catalog{checker: c}
	refuse := func(file, field, format string, args ...any) {
		*findings = append(*findings, problem("catalog", c.at(file), field, regenerate, format, args...)...)
	}
	if index, _ := readObject(c.root, indexFile, c.at(indexFile), findings); index != nil {
		if index["catalog_version"] != int64(catalogVersion) {
			refuse(indexFile, "catalog_version", "it is %s, and must be %d", document.Describe(index, "catalog_version"), catalogVersion)
		}
		cat.datasetID = DatasetIDIn(index)
		cat.listSnapshots(index, refuse)
	}
	if object, _ := readObject(c.root, recordsFile, c.at(recordsFile), findings); object != nil {
		list, isList := object["records"].([]any)
		if !isList {
			refuse(recordsFile, "records", "it is %s, and must be a list", document.Describe(object, "records"))
		}
		cat.records = byPath(len(list), "path", func(i int) entry {
			return entry{document.As[document.Object](list[i]), c.at(recordsFile), fmt.Sprintf("records[%d]", i)}
		})
	}
	var rows *table.Table
	file, err := c.root.Read(indexTable, "")
	if err == nil {
		rows, err = table.Read(file.Blob)
	}
	if err != nil {
		finding := dataset.Unreadable(c.at(indexTable), err)
		finding.Hint = regenerate
		*findings = append(*findings, finding)
		return cat
	}
	cat.rows = byPath(rows.Rows, "manifest_path", func(i int) entry { return entry{rows.Row(i), c.at(indexTable), fmt.Sprintf("rows[%d]", i)} })
	return cat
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

func (c *catalog) listSnapshots(index document.Object, refuse func(file, field, format string, args ...any)) {
	listed := map[string]bool{}
	for _, list := range []string{"configuration_manifests", "history_manifests"} {
		history := list == "history_manifests"
		paths, isList := index[list].([]any)
		if !isList && (!history || index[list] != nil) {
			refuse(indexFile, list, "it is %s, and must be a list", document.Describe(index, list))
		}
		for i, item := range paths {
			field, plain := fmt.Sprintf("%s[%d]", list, i), admission.PlainPath(document.As[string](item))
			switch leaf, name, err := admission.SplitPath(plain); {
			case err != nil:
				refuse(indexFile, field, "it is %s: %v", document.Show(item), err)
			case name != admission.OutsideTableFolder+manifestName || isHistory(leaf) != history:
				refuse(indexFile, field, "it is %s; a leaf has one %s, and only earlier snapshots are under data/history", document.Show(item), manifestName)
			case listed[plain]:
				refuse(indexFile, field, "%s is listed twice", plain)
			default:
				c.snapshots = append(c.snapshots, &snapshot{catalog: c, leaf: leaf, history: history, place: path.Dir(c.place(plain))})
			}
			listed[plain] = true
		}
	}
}

// checkAsWhole finds what no single snapshot shows.
func (c *catalog) checkAsWhole(result *Checkout) {
	refuse := func(rule, file, field, format string, args ...any) {
		result.Findings = append(result.Findings, problem(rule, file, field, regenerate, format, args...)...)
	}
	listed, ids, earlier := map[string]bool{}, map[[2]string]bool{}, map[string]*snapshot{}
	for _, s := range c.snapshots {
		if s.manifest == nil {
			return // what it lists is unknown
		}
		id := [2]string{admission.PlainPath(s.text("configuration_path")), s.text("snapshot_id")}
		if ids[id] {
			refuse("snapshot-id", s.file(manifestName), "snapshot_id", "%s has another snapshot with the id %q", id[0], id[1])
		}
		ids[id], listed[path.Join(s.leaf, manifestName)] = true, true
		for _, item := range document.As[[]any](s.manifest, "fpm") {
			listed[admission.PlainPath(document.As[string](item, "path"))] = true
		}
		if s.history {
			earlier[path.Join(s.leaf, manifestName)] = s
		}
	}
	for _, entries := range []map[string][]entry{c.records, c.rows} {
		for _, stated := range slices.Sorted(maps.Keys(entries)) {
			if e := entries[stated][0]; !listed[stated] {
				refuse("catalog-stray", e.file, e.field, "no manifest in %s lists %q", indexFile, stated)
			}
		}
	}
	c.checkHistory(earlier, refuse)
	present := map[digest.Digest]bool{}
	for _, t := range result.Tables {
		present[t.SHA256] = true
	}
	for _, table := range slices.SortedFunc(maps.Keys(c.Sources.Reviewed), digest.Compare) {
		if !present[table] && !result.Findings.Refuses() {
			result.Findings = append(result.Findings, events.Finding{Rule: "record-unused", Severity: events.Warning, File: c.Sources.File,
				Field: "reviewed." + table.String(), Message: "the checkout has no table with this digest"})
		}
	}
}

// checkHistory makes sure that the current manifests hash exactly the earlier ones that the index lists.
func (c *catalog) checkHistory(earlier map[string]*snapshot, refuse func(rule, file, field, format string, args ...any)) {
	unhashed := maps.Clone(earlier)
	for _, s := range c.snapshots {
		for i, item := range document.As[[]any](s.manifest, "history") {
			stated, field := admission.PlainPath(document.As[string](item, "manifest_path")), fmt.Sprintf("history[%d]", i)
			if old := earlier[stated]; old == nil && !s.history {
				refuse("history", s.file(manifestName), field, "%q is not among the history_manifests of %s", stated, indexFile)
			} else if old != nil && !strings.EqualFold(document.As[string](item, "manifest_sha256"), old.manifestSHA256.String()) {
				refuse("history", s.file(manifestName), field+".manifest_sha256", "%s has the SHA-256 %s", stated, old.manifestSHA256)
			}
			delete(unhashed, stated)
		}
	}
	for _, stated := range slices.Sorted(maps.Keys(unhashed)) {
		refuse("history", c.at(indexFile), "history_manifests", "no current manifest has %s in its history", stated)
	}
}
