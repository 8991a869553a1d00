package conformance

import (
	"cmp"
	"encoding/csv"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest/synthetic"
)

// unpack returns the folder that an archive of the corpus holds.
func unpack(t *testing.T, name string) string {
	w := workplace{T: t, dir: t.TempDir()}
	w.run("tar", "xzf", shared(t, "corpus/"+name+".tar.gz"))
	return w.path(name)
}

func readTSV(t *testing.T, path string) (rows []map[string]string) {
	reader := csv.NewReader(strings.NewReader(string(synthetic.Must(os.ReadFile(path)))))
	reader.Comma, reader.LazyQuotes = '\t', true
	lines := synthetic.Must(reader.ReadAll())
	for _, line := range lines[1:] {
		row := map[string]string{}
		for i, name := range lines[0] {
			row[name] = line[i]
		}
		rows = append(rows, row)
	}
	if len(rows) == 0 {
		t.Fatalf("%s has no rows", path)
	}
	return rows
}

func readJSON(path string) document.Object {
	return synthetic.Must(document.ParseObject(synthetic.Must(os.ReadFile(path))))
}

// firstError returns the rule of the first error among a command's findings, and all of them as text.
func firstError(stdout string) (rule, all string) {
	var result struct {
		Findings []events.Finding `json:"findings"`
	}
	_ = json.Unmarshal([]byte(stdout), &result)
	for _, finding := range result.Findings {
		if finding.Severity == events.Error {
			rule, all = cmp.Or(rule, finding.Rule), all+finding.String()+"\n"
		}
	}
	return rule, all
}

// Each case is checked, imported, and taken through submit and review as far as its defect allows.
// reasons.tsv pins the rule that refuses each one first, so that none is refused by accident.
func TestCorpus(t *testing.T) {
	cases, reasons := unpack(t, "cases"), map[string]string{}
	for _, row := range readTSV(t, "reasons.tsv") {
		reasons[row["case"]] = row["rule"]
	}
	template := newWorkplace(t)
	template.fpm("policy", "set", "glm53flash", "--key", "admin")
	for _, c := range readTSV(t, shared(t, "corpus/expected.tsv")) {
		t.Run(c["case"], func(t *testing.T) {
			t.Parallel()
			w, dir := workplace{T: t, dir: t.TempDir()}, filepath.Join(cases, c["case"])
			sources := filepath.Join(dir, "sources.json")
			code, stdout, stderr := w.try(binary, "check", dir, "--policy", "glm53flash", "--sources", sources, "--json")
			rule, errors := firstError(stdout)
			if want, decided := map[string]int{"accept": 0, "reject": 1}[c["want"]]; code > 1 || (decided && code != want) || rule != reasons[c["case"]] {
				t.Fatalf("check: exit code %d by the rule %q; want %s by %q\n%s%s", code, rule, c["want"], reasons[c["case"]], errors, stderr)
			}
			w.run("cp", "-R", template.dir+"/.", ".")
			before := w.fpm("log")
			if got, _, stderr := w.try(binary, "import", dir, "--sources", sources, "--key", "admin"); got != code {
				t.Fatalf("import: exit code %d, want %d\n%s", got, code, stderr)
			}
			switch {
			case code == 0:
				w.exportForTheReference()
			case w.fpm("log") != before:
				t.Fatal("a refused import wrote to the log")
			case c["stage"] != "dataset":
				w.submitAndReview(dir, c["stage"] == "table")
			}
		})
	}
}

// submitAndReview expects the submission to fail for a defect of the table, and otherwise the review.
func (w workplace) submitAndReview(checkout string, tableDefect bool) {
	leaf := synthetic.Must(filepath.Glob(filepath.Join(checkout, "data/*/*/*/*/*/manifest.json")))[0]
	code, stdout, stderr := w.try(binary, "submit", filepath.Dir(leaf), "--key", "lab", "--json")
	if want := map[bool]int{true: 1}[tableDefect]; code != want {
		w.Fatalf("submit: exit code %d, want %d\n%s", code, want, stderr)
	}
	table := document.As[string](synthetic.Must(document.ParseObject([]byte(stdout))), "sha256")
	sources := readJSON(filepath.Join(checkout, "sources.json"))
	record := document.As[document.Object](sources, "reviewed", table)
	// The lists decide these cases, or the manifests disagree with a record that the files allow.
	if tableDefect || record == nil || document.Lookup(sources, "withdrawn", table) != nil || strings.Contains(w.Name(), "review-pinned") {
		return
	}
	synthetic.Must(0, os.WriteFile(w.path("record.json"), document.Format(record), 0o644))
	if code, _, stderr := w.try(binary, "review", table, "--approve", "--record", "record.json", "--key", "reviewer"); code != 1 {
		w.Errorf("review: exit code %d, want 1\n%s", code, stderr)
	}
}

// exportForTheReference has the Python reference, and fpm itself, check the archive's export.
func (w workplace) exportForTheReference() (verdict string) {
	w.fpm("export", "exported")
	synthetic.Must(0, os.WriteFile(w.path("sources.json"), []byte(w.fpm("sources", "--json")), 0o644))
	w.fpm("check", "exported", "--sources", "sources.json")
	w.fpm("audit", "--deep")
	return w.run(os.Getenv("FPM_PYTHON"), shared(w.T, "reference/check_dataset.py"), "exported", "sources.json")
}

func TestTheDatasetComesBackOut(t *testing.T) {
	dataset, w := unpack(t, "dataset"), newWorkplace(t)
	w.fpm("import", dataset, "--sources", filepath.Join(dataset, "sources.json"), "--key", "admin")
	if verdict := w.exportForTheReference(); !strings.Contains(verdict, "29 snapshots, 29 catalog records") {
		t.Error(verdict)
	}
	if !document.Equal(readJSON(w.path("sources.json")), readJSON(filepath.Join(dataset, "sources.json"))) {
		t.Error("the two lists are not those that were imported")
	}
	w.run("diff", "-r", filepath.Join(dataset, "data"), "exported/data")
}

// Each table of the dataset starts again as its collector wrote it.
func TestALabsWay(t *testing.T) {
	dataset, w := unpack(t, "dataset"), newWorkplace(t)
	w.fpm("policy", "set", "glm53flash", "--key", "admin")
	for _, folder := range synthetic.Must(filepath.Glob(filepath.Join(dataset, "data/*/*/*/*/*/fpm"))) {
		out, sidecar := t.TempDir(), readJSON(filepath.Join(folder, "fpm_forward_perf.metadata.json"))
		w.run("cp", filepath.Join(folder, "fpm_forward_perf.parquet"), out)
		args := []string{"prepare", out}
		for _, file := range document.As[[]any](sidecar, "supporting_files") {
			if role, path := document.As[string](file, "role"), filepath.Join(dataset, document.As[string](file, "path")); role == "source_metadata" {
				w.run("cp", path, filepath.Join(out, "fpm_forward_perf.metadata.json"))
			} else {
				args = append(args, "--evidence", role+"="+path)
			}
		}
		_, stdout, _ := w.try(binary, append(args, "--json")...)
		for _, finding := range document.As[[]any](synthetic.Must(document.ParseObject([]byte(stdout))), "findings") {
			field := document.As[string](finding, "field")
			if document.As[string](finding, "severity") != "error" {
				continue
			} else if document.As[string](finding, "rule") != "claim" {
				t.Fatalf("%s: prepare needs more than the claims: %v", folder, finding)
			}
			args = append(args, "--claim", field+"="+document.Show(sidecar[field]))
		}
		w.fpm(args...)
		w.fpm("submit", out, "--key", "lab")
		w.fpm("review", document.As[string](sidecar, "parquet_sha256"), "--approve", "--key", "reviewer")
	}
	if verdict := w.exportForTheReference(); !strings.Contains(verdict, "29 snapshots, 29 catalog records") {
		t.Error(verdict)
	}
}

func TestTheBuiltInPolicyHasTheRealWithdrawnDigests(t *testing.T) {
	w := workplace{T: t, dir: t.TempDir()}
	policy := w.fpm("policy", "show", "glm53flash", "--builtin")
	withdrawn := document.As[document.Object](readJSON(shared(t, "corpus/glm53flash-sources.json")), "withdrawn")
	for table := range withdrawn {
		if !strings.Contains(policy, "\n  "+table+":") {
			t.Errorf("%s is missing", table)
		}
	}
	if len(withdrawn) != 23 {
		t.Errorf("the list has %d digests", len(withdrawn))
	}
}

func TestHistoryIsKeptAndNeverServed(t *testing.T) {
	dir, w := filepath.Join(unpack(t, "cases"), "valid-history"), newWorkplace(t)
	for range 2 {
		w.fpm("import", dir, "--sources", filepath.Join(dir, "sources.json"), "--key", "admin")
	}
	var views []document.Object
	synthetic.Must(0, json.Unmarshal([]byte(w.fpm("list", "--json")), &views))
	if len(views) != 2 || views[1]["status"] != "superseded" || views[1]["successor"] != views[0]["id"] || views[1]["reason"] != "superseded: measured again" {
		t.Fatal(views)
	}
	w.fpm("get", views[1]["id"].(string), "--force", "-o", "old")
	if code, _, stderr := w.try(binary, "check", "old", "--key", "lab"); code != 1 {
		t.Errorf("a withdrawn table would be admitted: %s", stderr)
	}
}
