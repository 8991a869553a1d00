// Package synthetic makes FPM tables for tests and benchmarks. Their latencies come from a formula; nothing is measured.
package synthetic

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/store/blob"
)

// Notice marks a document as synthetic.
const Notice = "Synthetic test data. The latencies come from a formula; nothing was measured."

// Table describes a table with its collector's sidecar. The zero value is a valid one.
type Table struct {
	Seed    uint64 // different seeds give different measurements
	Rows    int    // 60 if unset
	Columns document.Object
	Sidecar document.Object
}

// Remove takes a column or a field out, as its value in Columns or Sidecar.
var Remove = &struct{ byte }{}

// PerRow is a value in Columns that gives each row its own. It is handed the usual one.
type PerRow func(row int, usual any) any

// At changes one row of a column.
func At(row int, value any) PerRow {
	return func(r int, usual any) any {
		if r == row {
			return value
		}
		return usual
	}
}

func (t Table) usualColumns() document.Object {
	random := rand.New(rand.NewPCG(t.Seed, 1))
	noise := make([]float64, t.rows())
	for i := range noise {
		noise[i] = 1 + random.Float64()/100
	}
	batch := func(row int) int64 { return 1 << (row / 2 % 6) }
	tokens := func(row int) int64 { return 128 * int64(1+row/12) * batch(row) }
	byPhase := func(prefill, decode func(row int) any) PerRow {
		return func(row int, _ any) any {
			if row%2 == 0 {
				return prefill(row)
			}
			return decode(row)
		}
	}
	fixed := func(value any) func(int) any { return func(int) any { return value } }
	someTokens := func(row int) any { return tokens(row) }
	return document.Object{
		"model_path": "synthetic/model", "system": "h100_sxm", "backend": "vllm", "backend_version": "0.31.0",
		"weight_quantization": "bfloat16", "gemm_quant_mode": "bfloat16", "moe_quant_mode": "bfloat16", "fmha_quant_mode": "bfloat16",
		"comm_quant_mode": "half", "kv_cache_dtype": "bfloat16", "fmha_resolution": "explicit", "parallel_strategy": "pure_tp",
		"tp": int64(1), "pp": int64(1), "dp": int64(1), "moe_tp": int64(1), "moe_ep": int64(1), "cp": int64(1),
		"moe_backend": "auto", "attention_backend": "auto", "enable_wideep": false, "enable_eplb": false,
		"model_config_sha256": fmt.Sprintf("%064x", 1), "execution_profile": "full", "engram_residency": "none", "input_modality": "text",
		"measurement_policy": "synthetic_v1", "timing_boundary": "formula", "state_protocol": "none",
		"measurement_repeats": int64(10), "warmup_repeats": int64(5), "partition_policy": "balanced_v1",
		"cell_id":              byPhase(fixed("cell-prefill"), fixed("cell-decode")),
		"collector_attempt_id": byPhase(fixed(t.Job("prefill")), fixed(t.Job("decode"))),
		"workload_kind":        byPhase(fixed("prefill"), fixed("decode")),
		"total_prefill_tokens": byPhase(someTokens, fixed(int64(0))),
		"total_kv_read_tokens": byPhase(fixed(int64(0)), someTokens),
		"batch_size":           PerRow(func(row int, _ any) any { return batch(row) }),
		"latency_ms":           PerRow(func(row int, _ any) any { return (5 + float64(tokens(row))/500) * noise[row] }),
	}
}

// Job is the collector job of a phase.
func (t Table) Job(phase string) string { return fmt.Sprintf("%s-%d", phase, t.Seed) }

func (t Table) rows() int {
	if t.Rows == 0 {
		return 60
	}
	return max(t.Rows, 0)
}

func valueAt(column any, row int, usual any) any {
	if perRow, varies := column.(PerRow); varies {
		return perRow(row, usual)
	}
	return column
}

// Files returns the table and its sidecar.
func (t Table) Files() []blob.File {
	usual := t.usualColumns()
	columns := Merge(usual, t.Columns)
	cell := func(name string, row int) any { return valueAt(columns[name], row, valueAt(usual[name], row, nil)) }
	var fields []table.Field
	first := document.Object{}
	for _, name := range slices.Sorted(maps.Keys(columns)) {
		first[name] = ""
		if t.rows() > 0 {
			first[name] = cell(name, 0)
		}
		fields = append(fields, table.Field{Name: name, Kind: table.KindOf(first[name])})
	}
	parquet := blob.FromBytes(Must(table.Write(fields, t.rows(), func(row, i int) any { return cell(fields[i].Name, row) })))
	sidecar := document.Object{
		"schema_name": "aic_fpm_forward_perf", "schema_version": int64(7), "coordinate_system": "iteration_totals_balanced_v1",
		"parquet_sha256": parquet.SHA256.String(), "row_count": int64(t.rows()), "model_paths": []any{first["model_path"]},
		"collector_attempt_ids": []any{t.Job("decode"), t.Job("prefill")}, "synthetic": Notice,
	}
	for _, name := range []string{"system", "backend", "backend_version", "measurement_policy", "measurement_repeats", "warmup_repeats"} {
		sidecar[name] = first[name]
	}
	return []blob.File{
		{Blob: parquet, Name: "fpm_forward_perf.parquet", Role: events.RoleTable},
		{Blob: blob.FromBytes(document.Format(Merge(sidecar, t.Sidecar))), Name: "fpm_forward_perf.metadata.json", Role: events.RoleSidecar},
	}
}

// Merge returns a copy of base with the changes, leaving out what they Remove.
func Merge(base, changes document.Object) document.Object {
	merged := document.Merge(base, changes)
	maps.DeleteFunc(merged, func(_ string, value any) bool { marker, _ := value.(*struct{ byte }); return marker == Remove })
	return merged
}

// Write puts files into a folder, and returns it.
func Write(dir string, files ...blob.File) string {
	for _, file := range files {
		path := filepath.Join(dir, file.Name)
		Must(0, os.MkdirAll(filepath.Dir(path), 0o755))
		Must(0, os.WriteFile(path, Must(file.Bytes(file.Size)), 0o644))
	}
	return dir
}

// Must is for steps that only a broken test machine can fail.
func Must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// WithEvidence is Files with one supporting file.
func (t Table) WithEvidence(evidence []byte) []blob.File {
	file := blob.File{Blob: blob.FromBytes(evidence), Name: "provenance/raw.bin", Role: "raw"}
	t.Sidecar = document.Object{"supporting_files": []any{document.Object{"path": "data/m/s/b/v/p/fpm/" + file.Name, "role": file.Role, "sha256": file.SHA256.String()}}}
	return append(t.Files(), file)
}

// Bytes are random, and the same each time.
func Bytes(n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
}
