package dataset

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest/synthetic"
)

func TestStripCleansAWholeBundle(t *testing.T) {
	const untouched = "loss: NaN\r\n{\"b\": 1,  \"a\": 2}\r\n"
	bundle := map[string]string{ // synthetic
		resultName:         `{"run_id": "r", "model_id": "/home/alice/llama-8b", "duration": 10, "completed": 1, "host": "gpu-017"}`,
		"summary.md":       "# Measured on gpu-017\nby alice@example.com\n",
		"requests.jsonl":   `{"headers": [["X-Api-Key", "opensesame"]]}` + "\n" + `{"n": 2}` + "\n",
		"192.168.7.9.log":  "started",
		"untouched.ndjson": untouched,
	}
	dir, digests := t.TempDir(), document.Object{}
	for name, content := range bundle {
		digests[name] = digest.Of([]byte(content)).String()
	}
	bundle["manifest.json"] = string(document.Format(document.Object{"files": digests, "signed_by": "alice@example.com"}))
	for name, content := range bundle {
		synthetic.Must(0, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	result := filepath.Join(dir, resultName)
	if !CheckRun(result, false).Findings.Refuses() {
		t.Fatal("the bundle passes as it is")
	}
	report := CheckRun(result, true)
	if len(report.Findings) > 0 || len(report.Files) != len(bundle) {
		t.Fatalf("%d files, with %v", len(report.Files), report.Findings)
	}
	var all string
	for _, file := range report.Files {
		all += file.Name + "\n" + string(synthetic.Must(file.Bytes(document.MaxSize)))
	}
	for _, private := range []string{"alice", "gpu-017", "opensesame", "192.168"} {
		if strings.Contains(all, private) {
			t.Errorf("%s is still in\n%s", private, all)
		}
	}
	for _, kept := range []string{untouched, "# Measured on [removed]\n", "]]}\n{\"n\": 2}\n", "/llama-8b"} {
		if !strings.Contains(all, kept) {
			t.Errorf("%q is no longer in\n%s", kept, all)
		}
	}
}
