package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/store/blob"
)

// runBundle is an example run with a manifest and a synthetic log.
func runBundle() []blob.File {
	result := blob.FromBytes(synthetic.Must(os.ReadFile("../../examples/runs/h100.json")))
	log := blob.FromBytes([]byte("synthetic log\n"))
	manifest := document.Object{"files": document.Object{"result.json": result.SHA256.String(), "log.txt": log.SHA256.String()}}
	return []blob.File{
		{Blob: result, Name: "result.json"},
		{Blob: blob.FromBytes(document.Format(manifest)), Name: "manifest.json"},
		{Blob: log, Name: "log.txt"},
	}
}

func TestVerifyNamesEveryChangedOrMissingFile(t *testing.T) {
	w := newWorld(t)
	for kind, files := range map[string][]blob.File{
		"table": synthetic.Table{Seed: 1}.WithEvidence([]byte("synthetic evidence")),
		"run":   runBundle(),
	} {
		dir, ref := synthetic.Write(filepath.Join(w.Root, kind), files...), files[0].SHA256.String()
		w.expect(0, "submit", dir)
		w.expect(0, "review", ref, "--approve", "--key", "reviewer-1", "--yes")
		w.expect(0, "prove", ref, "-o", "proof")
		for _, verify := range [][]string{{"verify", dir}, {"verify", dir, "--proof", "proof", "--archive-id", w.id()}} {
			w.expect(0, verify...)
			for _, file := range files[1:] {
				path := filepath.Join(dir, file.Name)
				flip(path, 0.5)
				if shown, refusal := w.both(1, verify...); !strings.Contains(refusal, path) || strings.Contains(shown, "VERIFIED") {
					t.Errorf("%v, with %s changed: %s%s", verify, file.Name, shown, refusal)
				}
				synthetic.Must(0, os.Remove(path))
				if refusal := w.expect(1, verify...); !strings.Contains(refusal, path) {
					t.Errorf("%v, without %s: %s", verify, file.Name, refusal)
				}
				synthetic.Write(dir, file)
			}
		}
	}
}
