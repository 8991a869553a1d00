package admission

import (
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
)

// maxOriginValues keeps an event small. The files have the full lists.
const maxOriginValues = 256

// ParentField is where a sidecar names the table that its own was cut from.
const ParentField = "parent_parquet_sha256"

// DerivedField is where a derived table's sidecar names its parent's submission.
const DerivedField = "derived_from_submission"

func (r *Report) configuration() digest.Digest {
	key := document.Object{}
	for _, spec := range schema {
		if spec.use == configuration {
			if key[spec.name] = r.Identity[spec.name]; key[spec.name] == nil {
				key[spec.name] = spec.implied
			}
		}
	}
	return digest.Of(canonical(key))
}

func (r *Report) deriveFacts() {
	r.Facts = events.Facts{
		Configuration: r.configuration(), Identity: canonical(r.Identity), Origin: canonical(r.origin()),
		SchemaVersion: r.schemaVersion(),
	}
	r.Facts.Fingerprint, r.Facts.Sketch = r.Points.Identify()
	r.Facts.Pace = pace(len(r.Points), func(i int) float64 { return r.Points[i].Latency })
	r.Facts.Work = digest.Of(canonical([]any{r.Labels(), r.Points.Grid()}))
	for _, point := range r.Points {
		if point.Prefill {
			r.Facts.Rows.Prefill++
		} else {
			r.Facts.Rows.Decode++
		}
	}
}

// Labels is the same for two tables that claim to have measured the same thing in the same way.
func (r *Report) Labels() digest.Digest {
	text := func(column string) string { return document.As[string](r.Identity, column) }
	return digest.Of(canonical([]any{r.configuration(), text("timing_boundary"), text("measurement_policy"), text("state_protocol")}))
}

// pace is near the geometric mean of times in milliseconds, as nanoseconds. The bits of a float are near its logarithm,
// and unlike math.Log their mean is the same on every processor.
func pace(n int, time func(int) float64) int64 {
	var sum uint64
	for i := range n {
		sum += uint64(math.Float32bits(float32(min(time(i), 1e9))))
	}
	return int64(float64(math.Float32frombits(uint32(sum/uint64(max(n, 1))))) * 1e6)
}

// origin gathers the things by which a table may later be recalled.
func (r *Report) origin() map[string][]string {
	var images []any
	for field, value := range r.Sidecar {
		if field == "image" || strings.HasSuffix(field, "_image") {
			images = append(images, value)
		}
	}
	origin := map[string][]string{
		"jobs":                Texts(r.Sidecar["collector_attempt_ids"], r.jobs()),
		"collector_revisions": Texts(r.Sidecar["aic_revision"], document.Lookup(r.Sidecar, "producer_provenance", "aic_revision")),
		"model_revisions":     Texts(r.Sidecar["model_revision"]),
		"parents":             Texts(r.Sidecar[ParentField]),
		"images":              Texts(images...),
	}
	for name, values := range origin {
		values = slices.DeleteFunc(values, func(v string) bool { return len(v) > 256 || !utf8.ValidString(v) })
		origin[name] = values[:min(len(values), maxOriginValues)]
	}
	return origin
}

// canonical gives the RFC 8785 form of an object of valid text, integers and booleans under ASCII keys.
func canonical(value any) []byte {
	text, _ := json.Marshal(value, json.Deterministic(true))
	return text
}

func (r *Report) jobs() []any {
	if r.Table == nil {
		return nil
	}
	return r.Table.Distinct(jobColumn)
}
