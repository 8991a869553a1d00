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

// manifestPath is how documents name the snapshot's manifest.
func (s *snapshot) manifestPath() string { return path.Join(s.leaf, manifestName) }

func (s *snapshot) manifestEntry() entry { return s.manifestPart("", s.manifest) }

func (s *snapshot) manifestPart(field string, object document.Object) entry {
	return entry{Object: object, file: s.file(manifestName), field: field}
}

func (s *snapshot) refuse(rule string, at entry, field, format string, args ...any) {
	field = strings.Trim(at.field+"."+field, ".")
	s.findings = s.findings.With(problem(rule, at.file, field, regenerate, format, args...)...)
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
		return name, false
	}
	if leaf != s.leaf {
		s.refuse("manifest-path", e, field, "it is %s, which lies outside the leaf %s",
			document.Describe(e.Object, field), s.leaf)
		return name, false
	}
	return name, true
}

func (s *snapshot) check() {
	folder, err := s.root.Leaf(s.place)
	if err != nil {
		s.findings = append(s.findings, dataset.Unreadable(s.at(s.place), err))
		return
	}
	s.folder = folder
	manifest, file := readObject(s.folder, admission.OutsideTableFolder+manifestName, s.file(manifestName), &s.findings)
	if manifest == nil {
		return
	}
	s.manifest, s.manifestSHA256 = plain(manifest), file.SHA256
	s.checkManifest()
	s.checkBundle()
	s.row = s.listedIn(s.rows, indexTable, s.manifestPath())
	s.agree("catalog-identity", s.row, document.Pick(s.manifest, identityFields...), "the manifest")
	s.checkEntries()
	if s.ForImport && !s.findings.Refuses() && len(s.tables) > 0 {
		s.addOtherFiles()
		s.scanExtras()
	}
}

// checkEntries judges the tables that the manifest lists, and leaves them in the order of their roles.
func (s *snapshot) checkEntries() {
	items := document.As[[]any](s.manifest, "fpm")
	seen := map[string]bool{}
	for i, item := range items {
		e := s.manifestPart(fmt.Sprintf("fpm[%d]", i), plain(document.As[document.Object](item)))
		name, inside := s.name(e, "path")
		sidecarName, sidecarInside := s.name(e, "metadata_path")
		switch {
		case inside && seen[name]:
			s.refuse("manifest", e, "path", "%s is listed twice", name)
		case inside && sidecarInside:
			s.checkEntry(e, name, sidecarName, len(items) == 1)
		}
		seen[name] = true
	}
	slices.SortStableFunc(s.tables, func(a, b *Table) int {
		return slices.Index(tableRoles, a.Role) - slices.Index(tableRoles, b.Role)
	})
}

// listedIn returns the one entry that a catalog file has for a path. Its object is nil if there is no such entry.
func (s *snapshot) listedIn(entries map[string][]entry, file, stated string) entry {
	found := entries[stated]
	if len(found) == 1 {
		found[0].Object = plain(found[0].Object)
		return found[0]
	}
	if entries != nil {
		s.refuse("catalog-entry", entry{file: s.at(file)}, "",
			"it has %d entries for %s, and must have one", len(found), stated)
	}
	return entry{}
}

// checkEntry judges one table of the manifest, with its review record and all that lists it.
func (s *snapshot) checkEntry(e entry, name, sidecarName string, alone bool) {
	role := document.As[string](e.Object, "role")
	if !slices.Contains(tableRoles, role) {
		s.refuse("manifest", e, "role", "it is %s, and must be one of %s",
			document.Describe(e.Object, "role"), document.Show(tableRoles))
	}
	t := &Table{
		Path:          s.at(dataset.PathIn(s.place, name)),
		Role:          role,
		Configuration: s.text("configuration_path"),
		History:       s.history || (role == "historical" && !alone),
	}
	s.tables = append(s.tables, t)
	report, findings := s.checkTable(t, s.folder, s.place, name, sidecarName)
	s.findings = append(s.findings, findings...)
	if !t.History {
		t.Record, findings = s.Sources.Judge(report, t.Path)
		s.findings = append(s.findings, findings...)
	}
	record := s.listedIn(s.records, recordsFile, dataset.PathIn(s.leaf, name))
	if report.Table == nil {
		return
	}
	s.checkFacts(report, e, record)
	if !report.Findings.Refuses() && !t.History {
		s.checkIdentity(report, record, alone)
		s.checkPolicies(report, t.Record, record)
	}
	if s.ForImport && !s.findings.Refuses() {
		s.keep(t, report, record)
	}
}

// checkFacts holds a table's entry in the manifest, and its record in the catalog, to its bytes.
func (s *snapshot) checkFacts(report *admission.Report, listed, record entry) {
	facts := document.Object{"sha256": report.Main().SHA256.String(), "row_count": int64(report.Table.Rows)}
	s.agree("manifest-matches-table", listed, facts, "the table", "sha256")
	phases, stated := listed.Object["phases"]
	if stated && !document.Equal(document.List(admission.Texts(phases)), report.Phases()) {
		s.refuse("manifest-matches-table", listed, "phases", "it is %s, and the table has %s",
			document.Show(phases), document.Show(report.Phases()))
	}
	if record.Object == nil {
		return
	}
	facts["bytes"] = report.Main().Size
	maps.Copy(facts, document.Pick(report.Sidecar, "schema_version"))
	s.agree("catalog-matches-table", record, facts, "the table", "sha256")
	repeated := document.Pick(listed.Object, "metadata_path", "role", "phases")
	s.agree("catalog-identity", record, repeated, "the manifest", "metadata_path")
}

// checkIdentity compares the whole identity only for a table that is alone in its leaf. Several may differ in
// precision and the like.
func (s *snapshot) checkIdentity(report *admission.Report, record entry, alone bool) {
	shared := []string{"configuration_path", "snapshot_id", "snapshot_status"}
	if alone {
		shared = identityFields
		own := document.Pick(report.Identity, "system", "tp", "pp", "dp", "moe_tp", "moe_ep", "cp")
		own["model_id"] = report.Identity["model_path"]
		own["framework"] = report.Identity["backend"]
		own["framework_version"] = report.Identity["backend_version"]
		s.agree("manifest-matches-table", s.manifestEntry(), own, "the table")
	}
	s.agree("catalog-identity", record, document.Pick(s.manifest, shared...), "the manifest")
}

// checkPolicies applies the policies' checkout rules, which need all the documents that list a reviewed table.
func (s *snapshot) checkPolicies(report *admission.Report, review document.Object, record entry) {
	if review == nil || s.bundle == nil || record.Object == nil || s.row.Object == nil {
		return
	}
	findings := report.CheckListed(review, map[string]rules.Document{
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
