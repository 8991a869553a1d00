package dataset

import (
	"path/filepath"
	"strings"
	"testing"

	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest/synthetic"
)

func TestSplitKeepsEveryRow(t *testing.T) {
	vary := func(values ...any) synthetic.PerRow {
		return func(row int, _ any) any { return values[row%len(values)] }
	}
	dir := synthetic.Write(t.TempDir(), synthetic.Table{Columns: document.Object{
		"model_path": vary("a/one", "a/two", "a/two"), "kv_cache_dtype": vary("fp8", "fp8", "bfloat16"), "empty": nil, "note": vary("x", nil),
	}}.Files()...)
	path := filepath.Join(dir, TableName)
	parent := Check(path)
	if err := parent.Findings.Err(); err == nil || !strings.Contains(parent.Findings[0].Hint, "fpm split") {
		t.Fatal(parent.Findings)
	}
	parts := synthetic.Must(Split(path, filepath.Join(dir, "split")))
	if len(parts) != 3 {
		t.Fatal(parts)
	}
	for i, part := range parts {
		report := Check(filepath.Join(part.Path, TableName))
		if len(report.Findings) > 0 || report.Table.Rows != 20 || !strings.Contains(string(report.Facts.Origin), parent.Main().SHA256.String()) {
			t.Fatalf("%s: %v, %s", part.Path, report.Findings, report.Facts.Origin)
		}
		for row := range 20 {
			if got, want := report.Table.Row(row), parent.Table.Row(3*row+i); !document.Equal(got, want) {
				t.Fatalf("got %v, want %v", got, want)
			}
		}
	}
	if again := synthetic.Must(Split(path, filepath.Join(dir, "split"))); again[0].SHA256 != parts[0].SHA256 {
		t.Error("a second run gives other bytes")
	}
}
