package admission

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/store/blob"
)

// ReadObject reads a file that holds a JSON object.
func ReadObject(file *blob.Blob) (document.Object, error) {
	data, err := file.Bytes(document.MaxSize)
	if err != nil {
		return nil, err
	}
	if table.IsLFSPointer(data) {
		return nil, errors.New(`it is a Git LFS pointer; fetch the real file with "git lfs pull"`)
	}
	return document.ParseObject(data)
}

func (r *Report) sidecarFile() blob.File {
	file, _ := r.File(events.RoleSidecar)
	return file
}

func (r *Report) readSidecar() {
	var err error
	r.Sidecar, err = ReadObject(r.sidecarFile().Blob)
	if err != nil {
		r.add(r.inSidecar("sidecar-json", "", "%v", err),
			"correct the sidecar, or copy it again from the collector; bulky data belongs in an evidence file")
	}
}

func (r *Report) checkSidecar() {
	oneOf := func(field string, allowed ...any) {
		if !slices.Contains(allowed, r.Sidecar[field]) {
			r.add(r.inSidecar("sidecar-schema", field, "it is %s, and must be one of %s", document.Describe(r.Sidecar, field), document.Show(allowed)),
				"use the sidecar that the collector wrote for this table")
		}
	}
	oneOf("schema_name", "aic_fpm_forward_perf", "fpm_forward_perf")
	oneOf("schema_version", int64(6), int64(7), int64(8))
	oneOf("coordinate_system", "iteration_totals_balanced_v1")
	if r.Sidecar["admission"] != nil {
		oneOf("admission", "serving", "development")
	}
	if r.Table == nil {
		return // the digest of a broken file says nothing more
	}
	r.matches("parquet_sha256", r.Main().SHA256.String(), true)
	r.matches("row_count", int64(r.Table.Rows), true)
	for _, field := range []string{"system", "backend", "backend_version", "measurement_policy"} {
		r.matches(field, r.Identity[field], true)
	}
	if policy, _ := r.Sidecar["measurement_policy"].(string); strings.TrimSpace(policy) == "" && r.Identity["measurement_policy"] == nil {
		r.add(r.inSidecar("sidecar-schema", "measurement_policy", "it is %s, and must be non-empty text", document.Describe(r.Sidecar, "measurement_policy")),
			"name the way the latencies were measured")
	}
	r.matches("warmup_repeats", r.Identity["warmup_repeats"], false)
	r.matches("measurement_repeats", r.Identity["measurement_repeats"], false)
	if r.sound {
		r.matches("model_paths", []any{r.Identity["model_path"]}, false)
		r.checkSelector()
		r.checkOriginLists()
	}
}

const sidecarHint = "use the sidecar that was written with this table; if the table was changed, write its sidecar again"

// matches compares a field with what the table gives, unless the table gives nothing.
func (r *Report) matches(field string, want any, required bool) {
	got, present := r.Sidecar[field]
	if want != nil && (present || required) && !document.Equal(got, want) {
		r.add(r.inSidecar("sidecar-matches-table", field, "it is %s, and the table has %s", document.Describe(r.Sidecar, field), document.Show(want)), sidecarHint)
	}
}

func (r *Report) checkSelector() {
	const field = "configuration_selector"
	selector, isObject := r.Sidecar[field].(document.Object)
	if !isObject && r.Sidecar[field] != nil {
		r.add(r.inSidecar("sidecar-schema", field, "it is %s, and must be an object", document.Describe(r.Sidecar, field)), sidecarHint)
	}
	for _, name := range slices.Sorted(maps.Keys(selector)) {
		c := r.Table.Column(name)
		if c != nil && (!c.IsUniform() || !document.Equal(selector[name], c.Value(0))) {
			r.add(r.inSidecar("sidecar-matches-table", field+"."+name, "it is %s, and the table has %s",
				document.Show(selector[name]), document.Show(c.Value(0))), sidecarHint)
		}
	}
}

func (r *Report) checkOriginLists() {
	for _, pair := range OriginLists {
		field, column := pair[0], pair[1]
		if _, present := r.Sidecar[field]; !present || r.Table.Column(column) == nil {
			continue
		}
		if listed, inRows := Texts(r.Sidecar[field]), Texts(r.Table.Distinct(column)); !slices.Equal(listed, inRows) {
			r.warn(r.inSidecar("sidecar-lists", field, "it lists %s, and the rows have %s", document.Show(listed), document.Show(inRows)), sidecarHint)
		}
	}
}

// Texts returns the distinct non-empty strings among the values and in any lists among them, sorted.
func Texts(values ...any) []string {
	texts := []string{}
	for _, value := range values {
		if text, _ := value.(string); text != "" {
			texts = append(texts, text)
		} else if list, ok := value.([]any); ok {
			texts = append(texts, Texts(list...)...)
		}
	}
	slices.Sort(texts)
	return slices.Compact(texts)
}
