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
	r.oneOf("schema_name", "aic_fpm_forward_perf", "fpm_forward_perf")
	r.oneOf("schema_version", int64(6), int64(7), int64(8))
	r.oneOf("coordinate_system", "iteration_totals_balanced_v1")
	if r.Sidecar["admission"] != nil {
		r.oneOf("admission", "serving", "development")
	}
	if r.Table == nil {
		return // the digest of a broken file says nothing more
	}
	r.matches("parquet_sha256", r.Main().SHA256.String())
	r.matches("row_count", int64(r.Table.Rows))
	for _, field := range []string{"system", "backend", "backend_version", "measurement_policy"} {
		r.matches(field, r.Identity[field])
	}
	policy := document.As[string](r.Sidecar, "measurement_policy")
	if strings.TrimSpace(policy) == "" && r.Identity["measurement_policy"] == nil {
		r.mustBe("measurement_policy", "non-empty text", "name the way the latencies were measured")
	}
	r.matchesIfPresent("warmup_repeats", r.Identity["warmup_repeats"])
	r.matchesIfPresent("measurement_repeats", r.Identity["measurement_repeats"])
	if r.sound {
		r.matchesIfPresent("model_paths", []any{r.Identity["model_path"]})
		r.checkSelector()
		r.checkOriginLists()
	}
}

func (r *Report) oneOf(field string, allowed ...any) {
	if !slices.Contains(allowed, r.Sidecar[field]) {
		r.mustBe(field, "one of "+document.Show(allowed), "use the sidecar that the collector wrote for this table")
	}
}

// mustBe refuses a field of the sidecar that does not have the form it needs.
func (r *Report) mustBe(field, form, hint string) {
	r.add(r.inSidecar("sidecar-schema", field, "it is %s, and must be %s", document.Describe(r.Sidecar, field), form), hint)
}

const sidecarHint = "use the sidecar that was written with this table; if the table was changed, write its sidecar again"

// matches compares a field with what the table gives, unless the table gives nothing.
func (r *Report) matches(field string, want any) {
	if want == nil || document.Equal(r.Sidecar[field], want) {
		return
	}
	finding := r.inSidecar("sidecar-matches-table", field, "it is %s, and the table has %s",
		document.Describe(r.Sidecar, field), document.Show(want))
	r.add(finding, sidecarHint)
}

func (r *Report) matchesIfPresent(field string, want any) {
	if _, present := r.Sidecar[field]; present {
		r.matches(field, want)
	}
}

func (r *Report) checkSelector() {
	const field = "configuration_selector"
	selector, isObject := r.Sidecar[field].(document.Object)
	if !isObject && r.Sidecar[field] != nil {
		r.mustBe(field, "an object", sidecarHint)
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
		listed, inRows := Texts(r.Sidecar[field]), Texts(r.Table.Distinct(column))
		if !slices.Equal(listed, inRows) {
			finding := r.inSidecar("sidecar-lists", field, "it lists %s, and the rows have %s",
				document.Show(listed), document.Show(inRows))
			r.warn(finding, sidecarHint)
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
