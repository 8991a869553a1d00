package dataset

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

func TestSelectRows(t *testing.T) {
	rows := admission.Check(synthetic.Table{Rows: 12}.Files()).Table
	for selection, want := range map[string]events.RowList{
		"7, 3,10-12,11":                   {3, 7, 10, 11, 12},
		"batch_size == 2":                 {3, 4},
		`row["batch_size"] > 16 && tp==1`: {11, 12},
	} {
		if got, err := SelectRows(rows, selection); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s gives %v and %v, want %v", selection, got, err, want)
		}
	}
	for _, selection := range []string{"0", "13", "5-3", "3-", "no_such_column > 1", "latency_ms +", "1 / (tp - 1) > 0"} {
		if _, err := SelectRows(rows, selection); !fault.Is(err, fault.Usage) {
			t.Errorf("%s gives %v, want an error of usage", selection, err)
		}
	}
	if _, err := SelectRows(rows, "latency_ms < 0"); !fault.Is(err, fault.Refused) {
		t.Errorf("a condition that no row meets gives %v", err)
	}
}

func TestDeriveDropsRowsAndKeepsTheEvidence(t *testing.T) {
	parent := admission.Check(synthetic.Table{Rows: 4}.WithEvidence([]byte("raw")))
	id := strings.Repeat("ab", 32)
	derived, err := Derive(parent, id, events.RowList{1})
	if err != nil || derived.Findings.Refuses() {
		t.Fatalf("got %v and %+v", err, derived)
	}
	if derived.Table.Rows != 3 || !document.Equal(derived.Table.Row(0), parent.Table.Row(1)) {
		t.Errorf("it has %d rows, from %v on", derived.Table.Rows, derived.Table.Row(0))
	}
	if derived.Sidecar[admission.DerivedField] != id || !slices.Equal(derived.EvidenceFiles(), parent.EvidenceFiles()) {
		t.Errorf("its sidecar is %v, and its evidence %v", derived.Sidecar, derived.EvidenceFiles())
	}
	if _, err := Derive(parent, id, events.RowList{1, 2, 3, 4}); !fault.Is(err, fault.Refused) {
		t.Errorf("dropping every row gives %v", err)
	}
}

func TestPrepareKeepsWhatItIsNotGivenAnew(t *testing.T) {
	table := filepath.Join(synthetic.Write(t.TempDir(), synthetic.Table{}.Files()...), TableName)
	collectors := sidecarIn(Check(table)).SHA256
	evidence := func(role, content string) []blob.File {
		return []blob.File{{Blob: blob.FromBytes([]byte(content)), Name: "elsewhere/out.txt", Role: role}}
	}
	for _, p := range []Preparation{
		{Evidence: evidence("log", "first"), Claims: document.Object{"note": "synthetic"}},
		{Evidence: evidence("log", "second")},
		{Evidence: evidence("trace", "of the same name")},
	} {
		if report, err := Prepare(table, p); err != nil || report.Findings.Refuses() {
			t.Fatalf("got %v and %+v", err, report)
		}
	}
	report := Check(table)
	if report.Findings.Refuses() || report.Sidecar["note"] != "synthetic" || len(report.EvidenceFiles()) != 3 {
		t.Fatalf("got %v, with the sidecar %v", report.Findings, report.Sidecar)
	}
	if copied, found := report.File(collectorRole); !found || copied.SHA256 != collectors {
		t.Error("the collector's own sidecar is lost")
	}
	if log, found := report.File("log"); !found || log.SHA256 != text("", "second").SHA256 {
		t.Error("the log is not the one that was given last")
	}
}

func expectNames(t *testing.T, dir string, want ...string) {
	t.Helper()
	var got []string
	for _, entry := range synthetic.Must(os.ReadDir(dir)) {
		got = append(got, entry.Name())
	}
	if !slices.Equal(got, want) {
		t.Errorf("the folder has %q, want %q", got, want)
	}
}

func TestPrepareWritesNothingThatAdmissionRefuses(t *testing.T) {
	dir := synthetic.Write(t.TempDir(), synthetic.Table{}.Files()...)
	report, err := Prepare(filepath.Join(dir, TableName), Preparation{Claims: document.Object{"row_count": int64(1)}})
	if err != nil || !report.Findings.Refuses() {
		t.Errorf("a false claim gives %v and %+v", err, report)
	}
	expectNames(t, dir, SidecarOf(TableName), TableName)
}

func TestSaveWritesAllOrNothing(t *testing.T) {
	dir := synthetic.Write(t.TempDir(), text("held", "mine"))
	files := []blob.File{text("new/file", "new"), text("held", "theirs")}
	if err := Save(dir, files, false); !fault.Is(err, fault.Refused) {
		t.Errorf("replacing a file unasked gives %v", err)
	}
	expectNames(t, dir, "held")
	for _, overwrite := range []bool{true, false} { // the second time, nothing differs
		if err := Save(dir, files, overwrite); err != nil {
			t.Error(err)
		}
	}
	if held := string(synthetic.Must(os.ReadFile(filepath.Join(dir, "held")))); held != "theirs" {
		t.Errorf("the file holds %q", held)
	}
}

func TestSaveFollowsNoLinkOutOfItsFolder(t *testing.T) {
	dir, outside := t.TempDir(), t.TempDir()
	synthetic.Must(0, os.Symlink(outside, filepath.Join(dir, "link")))
	if err := Save(dir, []blob.File{text("link/file", "new")}, true); !fault.Is(err, fault.Refused) {
		t.Errorf("got %v, want a refusal", err)
	}
	expectNames(t, outside)
	expectNames(t, dir, "link")
}

func TestSplitRefusals(t *testing.T) {
	for want, table := range map[string]synthetic.Table{
		"nothing to split": {},
		"row_count":        {Sidecar: document.Object{"row_count": int64(1)}},
	} {
		dir := synthetic.Write(t.TempDir(), table.Files()...)
		if _, err := Split(filepath.Join(dir, TableName), filepath.Join(dir, "parts")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
