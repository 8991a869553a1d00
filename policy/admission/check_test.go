package admission_test

import (
	"bytes"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

type object = map[string]any

func h100(name string) []blob.File {
	read := func(file, role string) blob.File {
		return blob.File{Blob: blob.FromBytes(synthetic.Must(os.ReadFile("../../examples/h100/" + name + "/" + file))), Name: file, Role: role}
	}
	return []blob.File{read("fpm_forward_perf.parquet", events.RoleTable), read("fpm_forward_perf.metadata.json", events.RoleSidecar)}
}

func edited(files []blob.File, i int, edit func([]byte) []byte) []blob.File {
	files = slices.Clone(files)
	files[i].Blob = blob.FromBytes(edit(bytes.Clone(synthetic.Must(files[i].Bytes(math.MaxInt64)))))
	return files
}

func TestRealTables(t *testing.T) {
	sound, flawed := admission.Check(h100("dense-8b")), admission.Check(h100("dense-8b-host-timer"))
	if len(sound.Findings)+len(flawed.Findings) > 0 {
		t.Fatal(sound.Findings, flawed.Findings)
	}
	if rows := sound.Facts.Rows; rows.Prefill != 26 || rows.Decode != 34 || sound.Table.Column("latency_ms").Float(0) != 6.377936124801636 {
		t.Errorf("rows %v, first latency %v", rows, sound.Table.Column("latency_ms").Value(0))
	}
	if flawed.Identity["timing_boundary"] != "host_clock_with_logits_copy" {
		t.Errorf("identity %v", flawed.Identity)
	}
	if sound.Facts.Configuration != flawed.Facts.Configuration || sound.Facts.Fingerprint == flawed.Facts.Fingerprint {
		t.Error("they are two measurements of one configuration")
	}
}

func TestFingerprintIgnoresLabelsEncodingAndOrder(t *testing.T) {
	original := admission.Check(h100("dense-8b"))
	columns := object{"system": "h200_sxm"}
	for _, name := range []string{"workload_kind", "batch_size", "total_prefill_tokens", "total_kv_read_tokens", "latency_ms"} {
		columns[name] = synthetic.PerRow(func(row int, _ any) any {
			value := original.Table.Column(name).Value(row * 7 % 60)
			if latency, ok := value.(float64); ok {
				return float64(float32(latency))
			}
			return value
		})
	}
	disguised := admission.Check(synthetic.Table{Columns: columns}.Files())
	if disguised.Facts.Fingerprint != original.Facts.Fingerprint || !bytes.Equal(disguised.Facts.Sketch, original.Facts.Sketch) {
		t.Errorf("the disguise works: %v", disguised.Findings)
	}
	if len(original.Facts.Sketch) != 16*8 || admission.Check(h100("dense-8b-rerun")).Facts.Fingerprint == original.Facts.Fingerprint {
		t.Error("an honest rerun counts as a copy, or the sketch is short")
	}
}

func TestValidForms(t *testing.T) {
	usual := admission.Check(synthetic.Table{}.Files()).Facts.Configuration
	remove := synthetic.Remove
	for name, c := range map[string]struct {
		table             synthetic.Table
		sameConfiguration bool
	}{
		"schema 6": {synthetic.Table{Sidecar: object{"schema_version": 6, "schema_name": "fpm_forward_perf"},
			Columns: object{"model_config_sha256": remove, "execution_profile": remove, "engram_residency": remove, "input_modality": remove}}, false},
		"schema 8":       {synthetic.Table{Sidecar: object{"schema_version": 8}, Columns: object{"power_w": 700.0}}, true},
		"dcp of 1":       {synthetic.Table{Columns: object{"dcp": int64(1)}}, true},
		"dcp of 2":       {synthetic.Table{Columns: object{"dcp": int64(2)}}, false},
		"another timer":  {synthetic.Table{Columns: object{"timing_boundary": "other", "measurement_policy": "any text", "cell_id": "any"}}, true},
		"unknown things": {synthetic.Table{Columns: object{"note": synthetic.At(3, "x")}, Sidecar: object{"note": object{}}}, true},
		"many rows":      {synthetic.Table{Rows: 30_000}, true},
	} {
		if r := admission.Check(c.table.Files()); len(r.Findings) > 0 || (r.Facts.Configuration == usual) != c.sameConfiguration {
			t.Errorf("%s: findings %v, same configuration: %v", name, r.Findings, r.Facts.Configuration == usual)
		}
	}
	windows := edited(h100("dense-8b"), 1, func(b []byte) []byte {
		return append([]byte("\ufeff"), bytes.ReplaceAll(b, []byte("\n"), []byte("\r\n"))...)
	})
	if findings := admission.Check(windows).Findings; len(findings) > 0 {
		t.Errorf("BOM and CRLF: %v", findings)
	}
}

func TestDefects(t *testing.T) {
	column := func(name string, value any) []blob.File { return synthetic.Table{Columns: object{name: value}}.Files() }
	sidecar := func(name string, value any) []blob.File { return synthetic.Table{Sidecar: object{name: value}}.Files() }
	evidence := func(path string) []blob.File {
		return sidecar("supporting_files", []any{object{"path": path, "sha256": strings.Repeat("0", 64)}})
	}
	measured := h100("dense-8b")
	for want, files := range map[string][]blob.File{
		"row 8: latency_ms: it is 0,":                       column("latency_ms", synthetic.At(7, 0.0)),
		"row 8: latency_ms: it is NaN":                      column("latency_ms", synthetic.At(7, math.NaN())),
		"row 8: latency_ms: it is +Inf":                     column("latency_ms", synthetic.At(7, math.Inf(1))),
		"row 8: latency_ms: it is null":                     column("latency_ms", synthetic.At(7, nil)),
		"latency_ms: the column's type is text":             column("latency_ms", "fast"),
		"row 2: batch_size: it is 0":                        column("batch_size", synthetic.At(1, int64(0))),
		"row 2: total_kv_read_tokens: it is 4294967296":     column("total_kv_read_tokens", synthetic.At(1, int64(1<<32))),
		"row 2: total_prefill_tokens: a decode row has 4":   column("total_prefill_tokens", synthetic.At(1, int64(4))),
		"row 1: total_prefill_tokens: a prefill row has 0":  column("total_prefill_tokens", synthetic.At(0, int64(0))),
		"row 14: duplicate row key: row 2":                  column("total_kv_read_tokens", synthetic.At(13, int64(128))),
		`row 3: workload_kind: it is "mixed"`:               column("workload_kind", synthetic.At(2, "mixed")),
		"row 60: tp: the table mixes configurations":        column("tp", synthetic.At(59, int64(2))),
		"row 5: timing_boundary: the table mixes":           column("timing_boundary", synthetic.At(4, nil)),
		"cell_id: the column is missing":                    column("cell_id", synthetic.Remove),
		`cell_id: it is ""`:                                 column("cell_id", ""),
		"must be non-empty UTF-8 text":                      column("gemm_quant_mode", "\xff"),
		"execution_profile: the column is missing":          column("execution_profile", synthetic.Remove),
		"enable_eplb: the column's type is text":            column("enable_eplb", "false"),
		"the table has no rows":                             synthetic.Table{Rows: -1}.Files(),
		"row_count: it is 59, and the table has 60":         sidecar("row_count", 59),
		`row_count: it is "60"`:                             sidecar("row_count", "60"),
		"schema_version: it is 5":                           sidecar("schema_version", 5),
		"schema_name: it is []":                             sidecar("schema_name", []any{}),
		"system: it is missing":                             sidecar("system", synthetic.Remove),
		"configuration_selector.pp: it is true":             sidecar("configuration_selector", object{"pp": true}),
		"outside the table's leaf":                          evidence("elsewhere/LICENSE"),
		`no "." or ".."`:                                    evidence("data/m/s/b/v/p/fpm/../../LICENSE"),
		"the evidence file provenance/LICENSE is missing":   evidence("data/m/s/b/v/p/fpm/provenance/LICENSE"),
		"parquet_sha256: it is":                             {measured[0], h100("dense-8b-rerun")[1]},
		"the sidecar does not list this file":               {measured[0], measured[1], {Blob: measured[1].Blob, Name: "extra", Role: "note"}},
		"truncated":                                         edited(measured, 0, func(b []byte) []byte { return b[:len(b)/2] }),
		"damaged":                                           edited(measured, 0, func(b []byte) []byte { copy(b[4:], bytes.Repeat([]byte{0xff}, 40)); return b }),
		"Git LFS pointer":                                   edited(measured, 0, func([]byte) []byte { return []byte("version https://git-lfs.github.com/spec/v1\n") }),
		`not valid JSON at line 2: duplicate key "backend"`: edited(measured, 1, func(b []byte) []byte { return append([]byte(`{"backend":1,`), b[1:]...) }),
		"nest deeper":                                       edited(measured, 1, func([]byte) []byte { return bytes.Repeat([]byte("["), 5000) }),
		`"Backend" is spelt differently`:                    edited(measured, 1, func(b []byte) []byte { return bytes.Replace(b, []byte(`"backend"`), []byte(`"Backend"`), 1) }),
	} {
		if err := admission.Check(files).Findings.Err(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestEveryFaultIsNamedAtOnce(t *testing.T) {
	files := synthetic.Table{Columns: object{"latency_ms": -1.0, "partition_policy": "ragged"}, Sidecar: object{"row_count": 1}}.Files()
	var rules []string
	for _, finding := range admission.Check(files).Findings {
		rules = append(rules, finding.Rule)
	}
	if want := []string{"partition-policy", "latency", "sidecar-matches-table"}; !slices.Equal(rules, want) {
		t.Errorf("got %v, want %v", rules, want)
	}
}

func TestCoverage(t *testing.T) {
	points := func(rows int) table.Points { return admission.Check(synthetic.Table{Rows: rows}.Files()).Points }
	if got := table.Coverage(points(60), points(48)); got != (events.Coverage{Kept: 48, Lost: 12}) {
		t.Errorf("narrower: %+v", got)
	}
	if got := table.Coverage(points(48), points(60)); got != (events.Coverage{Kept: 48, Added: 12}) {
		t.Errorf("wider: %+v", got)
	}
}

func TestAChangedByteInATableIsAlwaysRefused(t *testing.T) {
	measured := h100("dense-8b")
	for offset := 0; offset < int(measured[0].Size); offset += 7 {
		if !admission.Check(edited(measured, 0, func(b []byte) []byte { b[offset] ^= 0x55; return b })).Findings.Refuses() {
			t.Errorf("a change at byte %d is admitted", offset)
		}
	}
}
