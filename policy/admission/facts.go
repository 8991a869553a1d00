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

// These limits keep an event small. The files have the full lists.
const (
	maxOriginValues = 256
	maxOriginLength = 256
)

// ParentField is where a sidecar names the table that its own was cut from.
const ParentField = "parent_parquet_sha256"

// DerivedField is where a derived table's sidecar names its parent's submission.
const DerivedField = "derived_from_submission"

func (r *Report) configuration() digest.Digest {
	key := document.Object{}
	for _, spec := range schema {
		if spec.use != configuration {
			continue
		}
		value := r.Identity[spec.name]
		if value == nil {
			value = spec.implied
		}
		key[spec.name] = value
	}
	return digest.Of(canonical(key))
}

func (r *Report) deriveFacts() {
	r.Facts = events.Facts{
		Configuration: r.configuration(),
		Identity:      canonical(r.Identity),
		Origin:        canonical(r.origin()),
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
	labels := []any{r.configuration(), text("timing_boundary"), text("measurement_policy"), text("state_protocol")}
	return digest.Of(canonical(labels))
}

// pace approximates the geometric mean of times in milliseconds, and gives it in nanoseconds. It takes the mean of the
// floats' bits, which are close to their logarithms. Unlike math.Log, that gives the same on every processor.
func pace(n int, time func(int) float64) int64 {
	const longest, nanosPerMilli = 1e9, 1e6
	var sum uint64
	for i := range n {
		sum += uint64(math.Float32bits(float32(min(time(i), longest))))
	}
	mean := math.Float32frombits(uint32(sum / uint64(max(n, 1))))
	return int64(float64(mean) * nanosPerMilli)
}

// origin gathers the things by which a table may later be recalled.
func (r *Report) origin() map[string][]string {
	var images []any
	for field, value := range r.Sidecar {
		if field == "image" || strings.HasSuffix(field, "_image") {
			images = append(images, value)
		}
	}
	producer := document.Lookup(r.Sidecar, "producer_provenance", "aic_revision")
	origin := map[string][]string{
		"jobs":                Texts(r.Sidecar["collector_attempt_ids"], r.jobs()),
		"collector_revisions": Texts(r.Sidecar["aic_revision"], producer),
		"model_revisions":     Texts(r.Sidecar["model_revision"]),
		"parents":             Texts(r.Sidecar[ParentField]),
		"images":              Texts(images...),
	}
	for name, values := range origin {
		values = slices.DeleteFunc(values, func(v string) bool { return len(v) > maxOriginLength || !utf8.ValidString(v) })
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
