package admission

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"example.com/fpm/events"
	"example.com/fpm/internal/document"
)

// Tier is the admission tier that a sidecar or a review record states; both default to serving.
func Tier(object document.Object) events.Tier {
	tier, _ := object["admission"].(string)
	return cmp.Or(events.Tier(tier), events.Serving)
}

// DraftRecord writes the review record of an admitted submission, so that a reviewer types nothing.
func (r *Report) DraftRecord(tier events.Tier) document.Object {
	record := document.Object{
		"backend": r.Identity["backend"], "system": r.Identity["system"], "tp": r.Identity["tp"],
		"precision": r.Identity["weight_quantization"], "phase_rows": r.phaseRows(), "admission": string(tier),
	}
	jobs := document.Object{}
	if job, phase := r.Table.Column(jobColumn), r.Table.Column(phaseColumn); job != nil {
		groups, _ := r.Table.Groups(phase, job)
		for _, group := range groups {
			if id, _ := job.Value(group.First).(string); id != "" && utf8.ValidString(id) {
				earlier, _ := jobs[phase.Text(group.First)].([]any)
				jobs[phase.Text(group.First)] = append(earlier, id)
			}
		}
	}
	record["jobs"] = jobs
	return record
}

func (r *Report) phaseRows() document.Object {
	rows := document.Object{"prefill": r.Facts.Rows.Prefill, "decode": r.Facts.Rows.Decode}
	maps.DeleteFunc(rows, func(_ string, count any) bool { return count == int64(0) })
	return rows
}

// CheckRecord says where a review record, which messages call name, disagrees with an admitted submission.
func (r *Report) CheckRecord(record document.Object, name string, tier events.Tier) (findings Findings) {
	disagree := func(field string, want any) {
		finding := Problem("record-matches-files", name, "it is %s, and the submission has %s", Describe(record, field), document.Show(want))
		finding.Field, finding.Hint = field, "correct the record, or leave out --record to have it drafted"
		findings = append(findings, finding)
	}
	want := document.Object{"backend": r.Identity["backend"], "system": r.Identity["system"], "tp": r.Identity["tp"], "phase_rows": r.phaseRows()}
	for _, field := range slices.Sorted(maps.Keys(want)) {
		if got, present := record[field]; present && !document.Equal(got, want[field]) {
			disagree(field, want[field])
		}
	}
	// Records name a precision without its variant: fp8 for fp8_block.
	weights, _ := r.Identity["weight_quantization"].(string)
	if got, present := record["precision"]; present && got != weights && got != strings.Split(weights, "_")[0] {
		disagree("precision", weights)
	}
	if got, present := record["admission"]; present && got != string(tier) {
		disagree("admission", tier)
	}
	jobs, _ := record["jobs"].(document.Object)
	known := Texts(r.Sidecar["collector_attempt_ids"], r.Table.Distinct(jobColumn))
	if len(known) > 0 && slices.ContainsFunc(Texts(slices.Collect(maps.Values(jobs))...), func(job string) bool {
		_, found := slices.BinarySearch(known, job)
		return !found
	}) {
		disagree("jobs", known)
	}
	return findings
}
