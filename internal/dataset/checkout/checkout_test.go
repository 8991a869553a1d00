package checkout

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

// fixture is a generated checkout of synthetic tables.
type fixture struct {
	t       *testing.T
	dir     string
	entries []*Entry
	sources *Sources
}

func generate(t *testing.T, tables ...[]blob.File) *fixture {
	t.Helper()
	f := &fixture{t: t, dir: t.TempDir()}
	f.sources = &Sources{File: "sources.json", Reviewed: map[digest.Digest]document.Object{}, Withdrawn: map[digest.Digest]string{}}
	contents := map[digest.Digest]*blob.Blob{}
	for _, files := range tables {
		e, err := Describe(admission.Check(files).Under(admission.Policies{}), nil, "2027-01-31", nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		f.entries = append(f.entries, e.Clone())
		for _, file := range files {
			contents[file.SHA256] = file.Blob
		}
	}
	Place(f.entries)
	listings, err := Generate(f.entries, Origin{DatasetID: "synthetic/dataset", LogSize: 7, LeftOut: []string{"gone"}})
	if err != nil {
		t.Fatal(err)
	}
	synthetic.Write(f.dir, listings...)
	for _, e := range f.entries {
		for _, file := range e.Files() {
			synthetic.Write(f.dir, blob.File{Blob: contents[file.Digest.SHA256], Name: file.Name})
		}
	}
	return f
}

func (f *fixture) inLeaf(name string) string { return path.Join(f.entries[0].leaf, name) }
func (f *fixture) sum() digest.Digest        { return f.entries[0].table.Digest.SHA256 }

func (f *fixture) write(name, content string) {
	synthetic.Write(f.dir, blob.File{Blob: blob.FromBytes([]byte(content)), Name: name})
}

func (f *fixture) read(name string) document.Object {
	return synthetic.Must(document.ParseObject(synthetic.Must(os.ReadFile(filepath.Join(f.dir, name)))))
}

func (f *fixture) set(name, field string, value any) {
	f.write(name, string(document.Format(document.Merge(f.read(name), document.Object{field: value}))))
}

// setInFirst changes the first item of a list.
func (f *fixture) setInFirst(name, list, field string, value any) {
	items := document.As[[]any](f.read(name), list)
	document.As[document.Object](items[0])[field] = value
	f.set(name, list, items)
}

func (f *fixture) check(options Options) *Checkout {
	f.t.Helper()
	result, err := Check(f.t.Context(), f.dir, options)
	if err != nil {
		f.t.Fatal(err)
	}
	return result
}

func (f *fixture) expectSound(options Options, tables int) *Checkout {
	f.t.Helper()
	result := f.check(options)
	if result.Findings.Refuses() || len(result.Tables) != tables {
		f.t.Fatalf("got %d tables and %v, want %d that are sound", len(result.Tables), result.Findings, tables)
	}
	return result
}

func expectFinding(t *testing.T, findings admission.Findings, rule, field string) {
	t.Helper()
	if !slices.ContainsFunc(findings, func(f events.Finding) bool { return f.Rule == rule && strings.HasPrefix(f.Field, field) }) {
		t.Errorf("no finding of the rule %s at %q is among %v", rule, field, findings)
	}
}

func TestAGeneratedCheckoutPassesItsOwnCheck(t *testing.T) {
	other := synthetic.Table{Seed: 1, Columns: document.Object{"system": "h200_sxm"}}
	f := generate(t, synthetic.Table{}.Files(), other.Files(), synthetic.Table{Seed: 2}.WithEvidence([]byte("raw")))
	f.expectSound(Options{}, 3)
	f.expectSound(Options{Sources: f.sources}, 3)
	if !Is(f.dir) || Is(filepath.Join(f.dir, f.inLeaf(""))) {
		t.Error("Is does not tell the root from a leaf")
	}
	origin, tables := ReadOrigin(f.dir)
	if origin.DatasetID != "synthetic/dataset" || origin.LogSize != 7 || len(origin.LeftOut) != 1 || !tables[f.sum()] {
		t.Errorf("the origin is %+v, with the tables %v", origin, tables)
	}
}

func TestLeavesMayBeMovedUnderDataFPM(t *testing.T) {
	f := generate(t, synthetic.Table{}.Files())
	data, aside := filepath.Join(f.dir, "data"), filepath.Join(f.dir, "aside")
	synthetic.Must(0, os.Rename(data, aside))
	synthetic.Must(0, os.Mkdir(data, 0o755))
	synthetic.Must(0, os.Rename(aside, filepath.Join(data, "fpm")))
	f.expectSound(Options{Sources: f.sources}, 1)
}

func TestNoTableLandsOnAnother(t *testing.T) {
	withEvidence := func(seed uint64, evidence string) []blob.File {
		return synthetic.Table{Seed: seed}.WithEvidence([]byte(evidence))
	}
	f := generate(t, withEvidence(1, "shared"), withEvidence(2, "shared"), withEvidence(3, "its own"))
	first, variant, apart := f.entries[0], f.entries[1], f.entries[2]
	if want := f.inLeaf("fpm/fpm_forward_perf." + variant.table.Digest.SHA256.Short() + ".parquet"); variant.table.Name != want {
		t.Errorf("a second table of a leaf is at %s, want %s", variant.table.Name, want)
	}
	if want := first.leaf + "." + apart.table.Digest.SHA256.Short(); apart.leaf != want {
		t.Errorf("a table whose evidence clashes is in %s, want %s", apart.leaf, want)
	}
}

func TestEachContradictionIsNamed(t *testing.T) {
	wrong := digest.Of([]byte("wrong"))
	inManifest := func(field string, value any) func(*fixture) {
		return func(f *fixture) { f.set(f.inLeaf(manifestName), field, value) }
	}
	inEntry := func(field string, value any) func(*fixture) {
		return func(f *fixture) { f.setInFirst(f.inLeaf(manifestName), "fpm", field, value) }
	}
	inRecord := func(field string, value any) func(*fixture) {
		return func(f *fixture) { f.setInFirst(recordsFile, "records", field, value) }
	}
	inIndex := func(field string, value any) func(*fixture) {
		return func(f *fixture) { f.set(indexFile, field, value) }
	}
	twice := func(f *fixture, name, list string) {
		f.set(name, list, slices.Repeat(document.As[[]any](f.read(name), list), 2))
	}
	measurement := func(f *fixture) {
		listed := document.Object{"path": f.inLeaf("measurements/a.csv"), "sha256": wrong.String()}
		f.set(f.inLeaf(bundleName), "files", []any{listed})
	}
	for _, c := range []struct {
		rule, field string
		spoil       func(*fixture)
	}{
		{"catalog", "catalog_version", inIndex("catalog_version", int64(5))},
		{"catalog", "configuration_manifests", inIndex("configuration_manifests", "none")},
		{"catalog", "configuration_manifests[0]", inIndex("configuration_manifests", []any{"../manifest.json"})},
		{"catalog", "history_manifests[0]", inIndex("history_manifests", []any{"data/m/s/b/v/p/manifest.json"})},
		{"catalog", "configuration_manifests[1]", func(f *fixture) { twice(f, indexFile, "configuration_manifests") }},
		{"catalog", "records", func(f *fixture) { f.set(recordsFile, "records", nil) }},
		{"catalog-stray", "records[0]", inIndex("configuration_manifests", []any{})},
		{"catalog-entry", "", func(f *fixture) { twice(f, recordsFile, "records") }},
		{"catalog-matches-table", "records[0].bytes", inRecord("bytes", int64(1))},
		{"catalog-identity", "records[0].system", inRecord("system", "other")},
		{"file", "", func(f *fixture) { f.write(indexTable, "junk") }},
		{"file", "", func(f *fixture) { f.write(f.inLeaf(manifestName), "[") }},
		{"file", "", measurement},
		{"manifest", "snapshot_status", inManifest("snapshot_status", "historical")},
		{"manifest", "snapshot_id", inManifest("snapshot_id", "../x")},
		{"manifest", "evidence_date", inManifest("evidence_date", "31 January")},
		{"manifest", "provenance", inManifest("provenance", nil)},
		{"manifest", "fpm", inManifest("fpm", nil)},
		{"manifest", "fpm", inManifest("fpm", []any{})},
		{"manifest", "fpm[0].role", inEntry("role", "best")},
		{"manifest", "fpm[1].path", func(f *fixture) { twice(f, f.inLeaf(manifestName), "fpm") }},
		{"manifest-path", "fpm[0].path", inEntry("path", "data/m/s/b/v/p/fpm/"+dataset.TableName)},
		{"manifest-path", "fpm[0].metadata_path", inEntry("metadata_path", "../outside.json")},
		{"manifest-matches-table", "fpm[0].sha256", inEntry("sha256", wrong.String())},
		{"manifest-matches-table", "fpm[0].phases", inEntry("phases", []any{"decode"})},
		{"manifest-matches-table", "tp", inManifest("tp", int64(8))},
		{"measurement-manifest", "measurements.manifest_sha256", func(f *fixture) { f.set(f.inLeaf(bundleName), "x", "y") }},
		{"measurement-file", "files[0].sha256", func(f *fixture) {
			measurement(f)
			f.write(f.inLeaf("measurements/a.csv"), "synthetic")
		}},
		{"history", "history[0]", inManifest("history", []any{document.Object{"manifest_path": "data/history/x"}})},
		{"withdrawn", "", func(f *fixture) { f.sources.Withdrawn[f.sum()] = "a wrong timer" }},
		{"record-unused", reviewedField(wrong), func(f *fixture) { f.sources.Reviewed[wrong] = document.Object{} }},
	} {
		t.Run(c.rule+" "+c.field, func(t *testing.T) {
			f := generate(t, synthetic.Table{}.Files())
			c.spoil(f)
			expectFinding(t, f.check(Options{Sources: f.sources}).Findings, c.rule, c.field)
		})
	}
}

func TestAnEmptyFolderIsNoCheckout(t *testing.T) {
	f := &fixture{t: t, dir: t.TempDir()}
	expectFinding(t, f.check(Options{}).Findings, "checkout", "")
}

func TestAnImportTakesEveryOtherFileOfALeaf(t *testing.T) {
	f := generate(t, synthetic.Table{}.Files())
	f.write(f.inLeaf("measurements/a.csv"), "synthetic")
	f.write(f.inLeaf(".DS_Store"), "litter")
	table := f.expectSound(Options{Sources: f.sources, ForImport: true}, 1).Tables[0]
	var names []string
	contents := map[string]*blob.Blob{}
	for _, file := range table.Extras {
		names = append(names, strings.TrimPrefix(file.Name, admission.OutsideTableFolder))
		contents[file.Name] = file.Blob
	}
	if want := []string{catalogRecordName, DatasetFile, manifestName, "measurements/a.csv", bundleName}; !slices.Equal(names, want) {
		t.Errorf("the other files are %q, want %q", names, want)
	}
	if table.File(events.RoleTable).SHA256 != f.sum() || table.Draft == nil {
		t.Error("the table's file or its draft record is missing")
	}

	read := func(file events.Subject) (document.Object, error) { return admission.ReadObject(contents[file.Name]) }
	again, err := Describe(admission.Check(table.Files), nil, "2030-01-01", blob.Subjects(table.Extras), read)
	if err != nil {
		t.Fatal(err)
	}
	if date := again.identity["evidence_date"]; date != "2027-01-31" || len(again.others) != 1 {
		t.Errorf("an export has the date %v and the files %v, want those of the import", date, again.others)
	}
}

func TestAnImportFollowsNoLinkOutOfALeaf(t *testing.T) {
	f := generate(t, synthetic.Table{}.Files())
	f.write("private.txt", "mine")
	synthetic.Must(0, os.Symlink(filepath.Join(f.dir, "private.txt"), filepath.Join(f.dir, f.inLeaf("notes.txt"))))
	expectFinding(t, f.check(Options{Sources: f.sources, ForImport: true}).Findings, "link", "")
}
