package admission

import "example.com/fpm/internal/formats/table"

// The schema versions that fpm admits.
const (
	oldestSchema    = 6
	schemaWithPower = 8
	newestSchema    = 8
)

// Columns that rules name.
const (
	phaseColumn   = "workload_kind"
	batchColumn   = "batch_size"
	prefillColumn = "total_prefill_tokens"
	kvColumn      = "total_kv_read_tokens"
	latencyColumn = "latency_ms"
	powerColumn   = "power_w"
	jobColumn     = "collector_attempt_id"
)

// use is what a column says: something of one row, or of the whole table.
type use int

const (
	perRow        use = iota
	identity          // the same in every row
	configuration     // identity, and part of the row key
)

// column is what the FPM schemas say of one column.
type column struct {
	name    string
	kind    table.Kind
	use     use
	since   int64 // the schema from which every row needs a value; 0 for an optional column
	implied any   // what a table without the column means by that
	zeroOK  bool  // an empty text or a zero is a value
}

// accepts reports whether a table may store the column as this kind.
func (c column) accepts(kind table.Kind) bool {
	return kind == c.kind || kind == table.Null || (c.kind == table.Number && kind == table.Integer)
}

// rule names the findings about the column's values.
func (c column) rule() string {
	switch {
	case c.name == latencyColumn:
		return "latency"
	case c.use == perRow && c.kind == table.Integer:
		return "coordinate"
	}
	return "values"
}

var schema = []column{
	{name: "cell_id", kind: table.Text, since: 6},
	{name: "model_path", kind: table.Text, use: configuration, since: 6},
	{name: "system", kind: table.Text, use: configuration, since: 6},
	{name: "backend", kind: table.Text, use: configuration, since: 6},
	{name: "backend_version", kind: table.Text, use: configuration, since: 6},
	{name: "weight_quantization", kind: table.Text, use: configuration, since: 6},
	{name: "gemm_quant_mode", kind: table.Text, use: configuration, since: 6},
	{name: "moe_quant_mode", kind: table.Text, use: configuration, since: 6},
	{name: "fmha_quant_mode", kind: table.Text, use: configuration, since: 6},
	{name: "comm_quant_mode", kind: table.Text, use: configuration, since: 6},
	{name: "kv_cache_dtype", kind: table.Text, use: configuration, since: 6},
	{name: "tp", kind: table.Integer, use: configuration, since: 6},
	{name: "pp", kind: table.Integer, use: configuration, since: 6},
	{name: "dp", kind: table.Integer, use: configuration, since: 6},
	{name: "moe_tp", kind: table.Integer, use: configuration, since: 6},
	{name: "moe_ep", kind: table.Integer, use: configuration, since: 6},
	{name: "cp", kind: table.Integer, use: configuration, since: 6},
	{name: "dcp", kind: table.Integer, use: configuration, implied: int64(1)},
	{name: "moe_backend", kind: table.Text, use: configuration, since: 6},
	{name: "attention_backend", kind: table.Text, use: configuration, since: 6},
	{name: "enable_wideep", kind: table.Boolean, use: configuration, since: 6},
	{name: "enable_eplb", kind: table.Boolean, use: configuration, since: 6},
	{name: "model_config_sha256", kind: table.Text, use: configuration, since: 7, implied: "", zeroOK: true},
	{name: "execution_profile", kind: table.Text, use: configuration, since: 7, implied: "full"},
	{name: "engram_residency", kind: table.Text, use: configuration, since: 7, implied: "none"},
	{name: "input_modality", kind: table.Text, use: configuration, since: 7, implied: "text"},
	{name: "partition_policy", kind: table.Text, since: 6},
	{name: phaseColumn, kind: table.Text, since: 6},
	{name: batchColumn, kind: table.Integer, since: 6},
	{name: prefillColumn, kind: table.Integer, since: 6, zeroOK: true},
	{name: kvColumn, kind: table.Integer, since: 6, zeroOK: true},
	{name: latencyColumn, kind: table.Number, since: 6},
	{name: powerColumn, kind: table.Number},

	{name: "fmha_resolution", kind: table.Text, use: identity, zeroOK: true},
	{name: "parallel_strategy", kind: table.Text, use: identity, zeroOK: true},
	{name: "measurement_policy", kind: table.Text, use: identity},
	{name: "measurement_repeats", kind: table.Integer, use: identity},
	{name: "warmup_repeats", kind: table.Integer, use: identity, zeroOK: true},
	{name: "timing_boundary", kind: table.Text, use: identity, zeroOK: true},
	{name: "state_protocol", kind: table.Text, use: identity, zeroOK: true},
	{name: "sglang_allocator_max_split_size_mb", kind: table.Integer, use: identity, zeroOK: true},
	{name: "sglang_allocator_policy_sha256", kind: table.Text, use: identity, zeroOK: true},
}

// OriginLists pairs each list in a sidecar with the column whose values it names.
var OriginLists = [][2]string{
	{"collector_attempt_ids", jobColumn},
	{"runtime_run_ids", "runtime_run_id"},
	{"runtime_grid_digests", "runtime_grid_digest"},
	{"source_plan_sha256", "source_plan_sha256"},
}

// IdentityColumns returns the columns of t that must have one value throughout.
func IdentityColumns(t *table.Table) []*table.Column {
	var columns []*table.Column
	for _, spec := range schema {
		if c := t.Column(spec.name); c != nil && spec.use != perRow && c.Kind == spec.kind {
			columns = append(columns, c)
		}
	}
	return columns
}
