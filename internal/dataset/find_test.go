package dataset

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

const syntheticResult = `{"model_id": "synthetic/llama-8b", "duration": 10, "completed": 1, "output_throughput": 5}`

func text(name, content string) blob.File {
	return blob.File{Blob: blob.FromBytes([]byte(content)), Name: name}
}

func inMemory(dir string, files ...blob.File) fstest.MapFS {
	fsys := fstest.MapFS{}
	for _, file := range files {
		fsys[path.Join(dir, file.Name)] = &fstest.MapFile{Data: synthetic.Must(file.Bytes(file.Size))}
	}
	return fsys
}

// wrapped is a folder on disk that FindFS does not know to be one.
type wrapped struct{ fs.ReadLinkFS }

func bothWays(dir string) map[string]fs.FS {
	return map[string]fs.FS{"os.DirFS": os.DirFS(dir), "another FS": wrapped{os.DirFS(dir).(fs.ReadLinkFS)}}
}

func checkFS(t *testing.T, fsys fs.FS) *admission.Report {
	t.Helper()
	_, check, err := FindFS(fsys, false)
	if err != nil {
		t.Fatal(err)
	}
	return check()
}

func hasRule(report *admission.Report, rule string) bool {
	return slices.ContainsFunc(report.Findings, func(f events.Finding) bool { return f.Rule == rule })
}

func TestEveryWayToNameATableFindsIt(t *testing.T) {
	leaf := t.TempDir()
	dir := synthetic.Write(filepath.Join(leaf, tableFolder), append(synthetic.Table{}.Files(), text("._litter.parquet", ""))...)
	table := filepath.Join(dir, TableName)
	for _, name := range []string{leaf, dir, table, SidecarOf(table)} {
		if file, check, err := Find(name, false); err != nil || file != table || check().Findings.Refuses() {
			t.Errorf("%s gives %s and %v", name, file, err)
		}
	}
	if _, _, err := Find(leaf, true); !fault.Is(err, fault.Usage) {
		t.Errorf("stripping a table gives %v", err)
	}
}

func TestAFileSystemGivesWhatTheDiskDoes(t *testing.T) {
	large := synthetic.Table{}.WithEvidence(synthetic.Bytes(blob.MaxInMemory + 1))
	for _, c := range []struct {
		dir   string
		files []blob.File
	}{{".", large}, {tableFolder, large}, {".", []blob.File{text(resultName, syntheticResult)}}} {
		root := t.TempDir()
		synthetic.Write(filepath.Join(root, c.dir), c.files...)
		want, got := checkFS(t, os.DirFS(root)), checkFS(t, inMemory(c.dir, c.files...))
		if got.Findings.Refuses() || len(got.Files) != len(c.files) || !slices.Equal(blob.Subjects(got.Files), blob.Subjects(want.Files)) {
			t.Errorf("%s in %s: got %v with %v, want %v", c.files[0].Name, c.dir, got.Files, got.Findings, want.Files)
		}
	}
}

func TestAFolderMustHoldOneTable(t *testing.T) {
	for want, files := range map[string][]blob.File{
		"holds no Parquet table": {text("notes.txt", "")},
		"holds 2 tables":         {text("a.parquet", ""), text("b.PARQUET", "")},
	} {
		for name, fsys := range bothWays(synthetic.Write(t.TempDir(), files...)) {
			if _, _, err := FindFS(fsys, false); !fault.Is(err, fault.Refused) || !strings.Contains(err.Error(), want) {
				t.Errorf("%s gives %v, want %q", name, err, want)
			}
		}
	}
	if _, _, err := FindFS(os.DirFS(filepath.Join(t.TempDir(), "absent")), false); !fault.Is(err, fault.Refused) {
		t.Errorf("a folder that is not there gives %v", err)
	}
	if report := checkFS(t, inMemory(".", synthetic.Table{}.Files()[0])); !hasRule(report, "file") {
		t.Errorf("a table without its sidecar gives %v", report.Findings)
	}
}

func TestALinkIsFollowedOnlyWithinItsLeaf(t *testing.T) {
	const evidence = "synthetic evidence"
	for _, c := range []struct {
		link, target string
		escapes      bool
	}{
		{link: "provenance/raw.bin", target: "../../kept/raw.bin"},
		{link: "provenance", target: "../kept"},
		{link: "provenance/raw.bin", target: "../../../private/raw.bin", escapes: true},
		{link: "provenance/raw.bin", target: "ROOT/private/raw.bin", escapes: true},
		{link: "provenance", target: "../../private", escapes: true},
	} {
		root := synthetic.Write(t.TempDir(), text("private/raw.bin", evidence), text("leaf/kept/raw.bin", evidence))
		dir := synthetic.Write(filepath.Join(root, "leaf", tableFolder), synthetic.Table{}.WithEvidence([]byte(evidence))...)
		link := filepath.Join(dir, c.link)
		synthetic.Must(0, os.RemoveAll(link))
		synthetic.Must(0, os.Symlink(strings.Replace(c.target, "ROOT", root, 1), link))
		for name, fsys := range bothWays(filepath.Dir(dir)) {
			report := checkFS(t, fsys)
			if hasRule(report, "link") != c.escapes || report.Findings.Refuses() != c.escapes {
				t.Errorf("%s: a link to %s gives %v", name, c.target, report.Findings)
			}
		}
	}
}

func TestALoopOfLinksEnds(t *testing.T) {
	fsys := inMemory(".", synthetic.Table{}.Files()...)
	fsys[SidecarOf(TableName)] = &fstest.MapFile{Mode: fs.ModeSymlink, Data: []byte(SidecarOf(TableName))}
	if report := checkFS(t, fsys); !hasRule(report, "file") {
		t.Errorf("got %v", report.Findings)
	}
}

func TestAHuggingFaceCacheMayLinkToItsBlobs(t *testing.T) {
	repo := t.TempDir()
	dir := filepath.Join(repo, "snapshots", "revision")
	synthetic.Must(0, os.MkdirAll(dir, 0o755))
	for _, file := range (synthetic.Table{}).Files() {
		stored := "blobs/" + file.SHA256.String()
		synthetic.Write(repo, blob.File{Blob: file.Blob, Name: stored})
		synthetic.Must(0, os.Symlink("../../"+stored, filepath.Join(dir, file.Name)))
	}
	if report := checkFS(t, os.DirFS(dir)); report.Findings.Refuses() {
		t.Errorf("got %v", report.Findings)
	}
}

func TestWhatCountsAsARun(t *testing.T) {
	files := []blob.File{text(resultName, syntheticResult), text("other.log", ""), text("renamed.bin", "PAR1")}
	dir := synthetic.Write(t.TempDir(), append(files, text(admission.ManifestName, "{}"))...)
	for name, want := range map[string]string{
		".": resultName, admission.ManifestName: resultName, "other.log": "other.log", "renamed.bin": "", "absent": "",
	} {
		if got, isRun := FindRun(filepath.Join(dir, name)); isRun != (want != "") || (isRun && filepath.Base(got) != want) {
			t.Errorf("%s gives %s and %v, want %q", name, got, isRun, want)
		}
	}
}
