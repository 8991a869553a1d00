package transfer

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/dataset/checkout"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

func silently(string) func(done, total int64) { return func(int64, int64) {} }

func newAdmin(t *testing.T) *client.Client {
	c := fpmtest.New(t.TempDir(), 1).Connect("admin")
	t.Cleanup(func() { _ = c.Close(context.Background()) })
	return c
}

// syntheticCheckout has one table, whose path there is returned too.
func syntheticCheckout(t *testing.T, made synthetic.Table) (dir, tablePath string) {
	dir = t.TempDir()
	files := made.Files()
	entry := synthetic.Must(checkout.Describe(admission.Check(files), nil, "2027-01-31", nil, nil))
	entries := []*checkout.Entry{entry}
	checkout.Place(entries)
	synthetic.Write(dir, synthetic.Must(checkout.Generate(entries, checkout.Origin{DatasetID: "synthetic/dataset"}))...)
	for i, placed := range entry.Files() {
		synthetic.Write(dir, blob.File{Blob: files[i].Blob, Name: placed.Name})
		if placed.Annotations.Role == events.RoleTable {
			tablePath = placed.Name
		}
	}
	return dir, tablePath
}

func importOf(dir string, withdrawn map[digest.Digest]string) ImportOptions {
	sources := &checkout.Sources{File: "sources.json", Reviewed: map[digest.Digest]document.Object{}, Withdrawn: withdrawn}
	return ImportOptions{Dir: dir, Sources: sources, TrustCatalog: true, Progress: silently}
}

func TestAnImportHappensOnceAndItsBansHold(t *testing.T) {
	admin := newAdmin(t)
	dir, _ := syntheticCheckout(t, synthetic.Table{})
	bad := synthetic.Table{Seed: 1}
	options := importOf(dir, map[digest.Digest]string{admission.Check(bad.Files()).Main().SHA256: "a wrong timer"})
	for _, c := range []struct {
		dryRun                       bool
		reviewed, withdrawn, skipped int
	}{{dryRun: true, reviewed: 1, withdrawn: 1}, {reviewed: 1, withdrawn: 1}, {skipped: 2}} {
		options.DryRun = c.dryRun
		got, err := Import(t.Context(), admin, options)
		if err != nil || got.Reviewed != c.reviewed || got.Withdrawn != c.withdrawn || got.Skipped != c.skipped {
			t.Fatalf("got %+v and %v, want %+v", got, err, c)
		}
	}
	dir, tablePath := syntheticCheckout(t, bad)
	got, err := Import(t.Context(), admin, importOf(dir, nil))
	if !fault.Is(err, fault.Refused) || len(got.Findings) == 0 || !strings.HasSuffix(got.Findings[0].File, tablePath) {
		t.Errorf("a banned table gives %+v and %v, want a refusal that names it", got, err)
	}
}

func TestAnExportLosesNothing(t *testing.T) {
	admin := newAdmin(t)
	source, tablePath := syntheticCheckout(t, synthetic.Table{})
	if _, err := Import(t.Context(), admin, importOf(source, nil)); err != nil {
		t.Fatal(err)
	}
	options := ExportOptions{Dir: filepath.Join(t.TempDir(), "out"), Progress: silently}
	got, err := Export(t.Context(), admin, options)
	if err != nil || got.Tables != 1 || !got.Complete || got.DatasetID != "synthetic/dataset" {
		t.Fatalf("got %+v and %v, want the table under the imported dataset's id", got, err)
	}
	checked := synthetic.Must(checkout.Check(t.Context(), options.Dir, checkout.Options{Sources: importOf("", nil).Sources}))
	if checked.Findings.Refuses() || len(checked.Tables) != 1 || !strings.HasSuffix(checked.Tables[0].Path, tablePath) {
		t.Errorf("the export has %v, with %v", checked.Tables, checked.Findings)
	}
	if _, err := Export(t.Context(), admin, options); !fault.Is(err, fault.Refused) {
		t.Errorf("a second export that may not overwrite gives %v", err)
	}

	options.Overwrite = true
	write := func(name, content string) {
		synthetic.Write(options.Dir, blob.File{Blob: blob.FromBytes([]byte(content)), Name: name})
	}
	write("data/notes.txt", "mine")
	write("catalog/measurements.json", "edited")
	got, err = Export(t.Context(), admin, options)
	if err != nil || !slices.Equal(got.Kept, []string{"data/notes.txt"}) || len(got.SetAside) != 1 {
		t.Fatalf("got %+v and %v, want the notes kept and the edited file set aside", got, err)
	}
	if aside, _ := os.ReadFile(filepath.Join(options.Dir, got.SetAside[0].To)); string(aside) != "edited" {
		t.Errorf("what was set aside holds %q", aside)
	}

	options.Where = "false"
	options.DryRun = true
	got, err = Export(t.Context(), admin, options)
	if err != nil || !slices.Contains(got.Removed, tablePath) {
		t.Errorf("narrowing it to nothing gives %+v and %v, want the table removed", got, err)
	}
	write(path.Join(path.Dir(tablePath), "unknown.parquet"), "mine")
	if _, err := Export(t.Context(), admin, options); err == nil || !strings.Contains(err.Error(), "unknown.parquet") {
		t.Errorf("a table that the archive lacks gives %v, want a refusal that names it", err)
	}
}

// withHistory makes a checkout whose one earlier snapshot has the old table.
func withHistory(t *testing.T, current, old synthetic.Table) string {
	dir, _ := syntheticCheckout(t, current)
	oldDir, oldTable := syntheticCheckout(t, old)
	leaf := path.Dir(path.Dir(oldTable))
	past := "data/history/" + strings.TrimPrefix(leaf, "data/") + "/earlier"
	read := func(root, name string) document.Object {
		text := synthetic.Must(os.ReadFile(filepath.Join(root, name)))
		if root == oldDir {
			text = bytes.ReplaceAll(text, []byte(leaf+"/"), []byte(past+"/"))
		}
		return synthetic.Must(document.ParseObject(text))
	}
	write := func(name string, objects ...document.Object) string {
		content := blob.FromBytes(document.Format(document.Merge(objects...)))
		synthetic.Write(dir, blob.File{Blob: content, Name: name})
		return content.SHA256.String()
	}
	synthetic.Write(filepath.Join(dir, past, "fpm"), old.Files()...)
	earlier := document.Object{"snapshot_status": "historical", "snapshot_id": "earlier"}
	manifest := read(oldDir, leaf+"/manifest.json")
	bundle := write(past+"/measurements/manifest.json", read(oldDir, leaf+"/measurements/manifest.json"), earlier)
	document.As[document.Object](manifest, "measurements")["manifest_sha256"] = bundle
	hashed := document.Object{"manifest_path": past + "/manifest.json"}
	hashed["manifest_sha256"] = write(past+"/manifest.json", manifest, earlier)

	write(leaf+"/manifest.json", read(dir, leaf+"/manifest.json"), document.Object{"history": []any{hashed}})
	write("catalog/index.json", read(dir, "catalog/index.json"), document.Object{"history_manifests": []any{hashed["manifest_path"]}})
	records := func(root string) []any { return document.As[[]any](read(root, "catalog/fpm.json"), "records") }
	write("catalog/fpm.json", document.Object{"records": append(records(dir), records(oldDir)...)})
	rows := []document.Object{{"manifest_path": leaf + "/manifest.json"}, hashed}
	index := synthetic.Must(table.FromObjects([]string{"manifest_path"}, rows))
	return synthetic.Write(dir, blob.File{Blob: blob.FromBytes(index), Name: "catalog/index.parquet"})
}

func TestHistoryBansNoMoreThanTheSourcesDoAndNothingCurrent(t *testing.T) {
	admin := newAdmin(t)
	for i, c := range []struct {
		reason     string
		isShortCut bool // the current table is the old one without some rows
		want       events.Ban
	}{
		{want: events.BanNone},
		{reason: "Superseded by a longer run", want: events.BanBytes},
		{reason: "a wrong timer", want: events.BanMeasurements},
		{reason: "some rows are wrong", isShortCut: true, want: events.BanBytes},
	} {
		columns := document.Object{"model_path": fmt.Sprint("synthetic/model", i)}
		old := synthetic.Table{Seed: uint64(2 * i), Columns: columns}
		current := synthetic.Table{Seed: old.Seed + 1, Rows: 48, Columns: columns}
		if c.isShortCut {
			current.Seed = old.Seed
		}
		sum, withdrawn := admission.Check(old.Files()).Main().SHA256, map[digest.Digest]string{}
		if c.reason != "" {
			withdrawn[sum] = c.reason
		}
		got, err := Import(t.Context(), admin, importOf(withHistory(t, current, old), withdrawn))
		if err != nil || got.Reviewed != 1 || got.History != 1 {
			t.Fatalf("%q gives %+v and %v, want one current table and one of the history", c.reason, got, err)
		}
		claims := synthetic.Must(admin.Replayed.ClaimsOn(t.Context(), []digest.Digest{sum}))[sum]
		if len(claims) != 1 || claims[0].Ban != c.want {
			t.Errorf("%q leaves %s, want the ban %q", c.reason, document.Show(claims), c.want)
		}
	}
}
