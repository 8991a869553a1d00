package checkout

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/rules"
)

// tableRoles are what a manifest may call a table. An import takes them in this order.
var tableRoles = []string{"primary", "comparator", "reference", "quarantined", "historical"}

// snapshot is one leaf with its manifests. The checks here hold for every model, so they compare the fields that
// are there; a policy's checkout rules demand the rest.
type snapshot struct {
	*catalog
	leaf    string // as documents give it
	place   string // where it lies
	history bool

	folder           *dataset.Folder
	manifest, bundle document.Object
	manifestSHA256   digest.Digest
	row              entry
	findings         admission.Findings
	tables           []*Table
}

func (s *snapshot) file(name string) string  { return s.at(path.Join(s.place, name)) }
func (s *snapshot) text(field string) string { return document.As[string](s.manifest, field) }

func (s *snapshot) refuse(rule string, at entry, field, format string, args ...any) {
	s.findings = s.findings.With(problem(rule, at.file, strings.Trim(at.field+"."+field, "."), regenerate, format, args...)...)
}

// agree compares the fields that an entry has, and those that it must have, with what another source gives.
func (s *snapshot) agree(rule string, e entry, want document.Object, source string, required ...string) {
	compared := make(document.Object, len(want))
	for field, value := range want {
		if _, present := e.Object[field]; present || slices.Contains(required, field) {
			compared[field] = value
		}
	}
	for _, d := range document.Differences(e.Object, compared) {
		s.refuse(rule, e, d.Field, "it is %s, and %s has %s", d.Got, source, d.Want)
	}
}

// plain returns a copy of a document whose paths are as they were before the move to data/fpm.
func plain(object document.Object) document.Object {
	for _, field := range []string{"configuration_path", "path", "metadata_path", "manifest_path"} {
		if stated := document.As[string](object, field); stated != admission.PlainPath(stated) {
			object = maps.Clone(object)
			object[field] = admission.PlainPath(stated)
		}
	}
	return object
}

// name returns what a submission would call the file at a path that an entry gives. It refuses one outside the leaf.
func (s *snapshot) name(e entry, field string) (string, bool) {
	leaf, name, err := admission.SplitPath(admission.PlainPath(document.As[string](e.Object, field)))
	if err != nil {
		s.refuse("manifest-path", e, field, "it is %s: %v", document.Describe(e.Object, field), err)
	} else if leaf != s.leaf {
		s.refuse("manifest-path", e, field, "it is %s, which lies outside the leaf %s", document.Describe(e.Object, field), s.leaf)
	}
	return name, err == nil && leaf == s.leaf
}

func (s *snapshot) check() {
	var err error
	if s.folder, err = s.root.Leaf(s.place); err != nil {
		s.findings = append(s.findings, dataset.Unreadable(s.at(s.place), err))
		return
	}
	manifest, file := readObject(s.folder, admission.OutsideTableFolder+manifestName, s.file(manifestName), &s.findings)
	if s.manifest = plain(manifest); manifest == nil {
		return
	}
	s.manifestSHA256 = file.SHA256
	s.checkManifest()
	s.checkBundle()
	s.row = s.listedIn(s.rows, indexTable, path.Join(s.leaf, manifestName))
	s.agree("catalog-identity", s.row, document.Pick(s.manifest, identityFields...), "the manifest")
	items, seen := document.As[[]any](s.manifest, "fpm"), map[string]bool{}
	for i, item := range items {
		e := entry{plain(document.As[document.Object](item)), s.file(manifestName), fmt.Sprintf("fpm[%d]", i)}
		name, inside := s.name(e, "path")
		sidecarName, sidecarInside := s.name(e, "metadata_path")
		if seen[name] && inside {
			s.refuse("manifest", e, "path", "%s is listed twice", name)
		} else if inside && sidecarInside {
			s.checkEntry(e, name, sidecarName, len(items) == 1)
		}
		seen[name] = true
	}
	slices.SortStableFunc(s.tables, func(a, b *Table) int { return slices.Index(tableRoles, a.Role) - slices.Index(tableRoles, b.Role) })
	if s.ForImport && !s.findings.Refuses() && len(s.tables) > 0 {
		s.addOtherFiles()
		s.scanExtras()
	}
}

// listedIn returns the one entry that a catalog file has for a path. Its object is nil if there is no such entry.
func (s *snapshot) listedIn(entries map[string][]entry, file, stated string) entry {
	found := entries[stated]
	if len(found) == 1 {
		found[0].Object = plain(found[0].Object)
		return found[0]
	} else if entries != nil {
		s.refuse("catalog-entry", entry{file: s.at(file)}, "", "it has %d entries for %s, and must have one", len(found), stated)
	}
	return entry{}
}

// checkEntry judges one table of the manifest, with its review record and all that lists it.
func (s *snapshot) checkEntry(e entry, name, sidecarName string, alone bool) {
	t := &Table{Path: s.at(dataset.PathIn(s.place, name)), Role: document.As[string](e.Object, "role"), Configuration: s.text("configuration_path")}
	if !slices.Contains(tableRoles, t.Role) {
		s.refuse("manifest", e, "role", "it is %s, and must be one of %s", document.Describe(e.Object, "role"), document.Show(tableRoles))
	}
	t.History = s.history || (t.Role == "historical" && !alone)
	report, findings := s.checkTable(t, s.folder, s.place, name, sidecarName)
	s.findings, s.tables = append(s.findings, findings...), append(s.tables, t)
	if !t.History {
		t.Record, findings = s.Sources.Judge(report, t.Path)
		s.findings = append(s.findings, findings...)
	}
	record := s.listedIn(s.records, recordsFile, dataset.PathIn(s.leaf, name))
	if report.Table == nil {
		return
	}
	facts := document.Object{"sha256": t.SHA256.String(), "row_count": int64(report.Table.Rows)}
	s.agree("manifest-matches-table", e, facts, "the table", "sha256")
	if phases, stated := e.Object["phases"]; stated && !document.Equal(document.List(admission.Texts(phases)), report.Phases()) {
		s.refuse("manifest-matches-table", e, "phases", "it is %s, and the table has %s", document.Show(phases), document.Show(report.Phases()))
	}
	if record.Object != nil {
		facts["bytes"] = report.Files[0].Size
		s.agree("catalog-matches-table", record, document.Merge(facts, document.Pick(report.Sidecar, "schema_version")), "the table", "sha256")
		s.agree("catalog-identity", record, document.Pick(e.Object, "metadata_path", "role", "phases"), "the manifest", "metadata_path")
	}
	if !report.Findings.Refuses() && !t.History {
		s.checkIdentity(t, report, record, alone)
	}
	if s.ForImport && !s.findings.Refuses() {
		s.keep(t, report, record)
	}
}

func (s *snapshot) checkIdentity(t *Table, report *admission.Report, record entry, alone bool) {
	id, shared := report.Identity, []string{"configuration_path", "snapshot_id", "snapshot_status"}
	if alone { // the tables of one leaf may differ in precision and the like
		shared = identityFields
		s.agree("manifest-matches-table", entry{s.manifest, s.file(manifestName), ""}, document.Merge(
			document.Pick(id, "system", "tp", "pp", "dp", "moe_tp", "moe_ep", "cp"),
			document.Object{"model_id": id["model_path"], "framework": id["backend"], "framework_version": id["backend_version"]}), "the table")
	}
	s.agree("catalog-identity", record, document.Pick(s.manifest, shared...), "the manifest")
	if t.Record == nil || s.bundle == nil || record.Object == nil || s.row.Object == nil {
		return
	}
	findings := report.CheckListed(t.Record, map[string]rules.Document{
		"manifest":             {File: s.file(manifestName), Value: s.manifest},
		"measurement_manifest": {File: s.file(bundleName), Value: s.bundle},
		"catalog_record":       {File: record.file, Value: record.Object},
		"index_row":            {File: s.row.file, Value: s.row.Object},
	})
	for i, finding := range findings {
		for _, listed := range []entry{record, s.row} {
			if finding.File == listed.file {
				findings[i].Field = strings.TrimSuffix(listed.field+"."+finding.Field, ".")
			}
		}
		findings[i].Hint = cmp.Or(finding.Hint, regenerate)
	}
	s.findings = s.findings.With(findings...)
}
