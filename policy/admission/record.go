package admission

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/rules"
)

// TierOf is the admission tier that a review record states, or else the sidecar, or else serving. record may be nil.
func (r *Report) TierOf(record document.Object) events.Tier {
	for _, object := range []document.Object{record, r.Sidecar} {
		if tier := events.Tier(document.As[string](object, "admission")); slices.Contains(events.Tiers, tier) {
			return tier
		}
	}
	return events.Serving
}

// DraftRecord writes the review record of an admitted submission, so that a reviewer types nothing.
func (r *Report) DraftRecord(tier events.Tier) (document.Object, error) {
	record := r.Kind().draftRecord(r)
	record["admission"] = string(tier)
	for _, run := range r.policyRuns {
		fields, err := run.Object(run.Record)
		if err != nil {
			return nil, fault.Refused.Errorf("the review record cannot be drafted: %v", err).Hintf("give one with --record")
		}
		maps.Copy(record, fields)
	}
	return record, nil
}

func (r *Report) phaseRows() document.Object {
	rows := document.Object{}
	if r.Table == nil {
		return rows
	}
	if phase := r.Table.Column(phaseColumn); phase != nil {
		groups, _ := r.Table.Groups(phase)
		for _, group := range groups {
			rows[fmt.Sprint(phase.Value(group.First))] = int64(group.Count)
		}
	}
	return rows
}

// CheckRecord says where a review record, which messages call name, disagrees with an admitted submission.
func (r *Report) CheckRecord(record document.Object, name string, tier events.Tier) Findings {
	findings := checkRecordPrivacy(record, name)
	disagree := func(field string, want any) {
		finding := Problem("record-matches-files", name, "it is %s, and the submission has %s",
			document.Describe(record, field), document.Show(want))
		finding.Field = field
		finding.Hint = "correct the record, or leave out --record to have it drafted"
		findings = append(findings, finding)
	}
	want := document.Object{
		"backend":    r.Identity["backend"],
		"system":     r.Identity["system"],
		"tp":         r.Identity["tp"],
		"phase_rows": r.phaseRows(),
	}
	for _, field := range slices.Sorted(maps.Keys(want)) {
		if got, present := record[field]; present && !document.Equal(got, want[field]) {
			disagree(field, want[field])
		}
	}
	weights := document.As[string](r.Identity, "weight_quantization")
	if got, present := record["precision"]; present && !r.allowsPrecision(got, weights) {
		disagree("precision", weights)
	}
	if got, present := record["admission"]; present && got != string(tier) {
		disagree("admission", tier)
	}
	if known := Texts(r.Sidecar["collector_attempt_ids"], r.jobs()); namesOtherJob(record, known) {
		disagree("jobs", known)
	}
	if id, present := record["snapshot_id"]; present && !IsSegment(id) {
		finding := Problem("record-snapshot-id", name, "it is %s, and must be usable as a folder's name", document.Show(id))
		finding.Field = "snapshot_id"
		finding.Hint = `use letters, digits, ".", "_" and "-"`
		findings = append(findings, finding)
	}
	for _, run := range r.policyRuns {
		giveRecord(run, record, name, tier)
		findings = findings.judge(run.Check(rules.Record))
	}
	return findings
}

// allowsPrecision lets a record leave out the variant, as in fp8 for fp8_block. A policy that drafts the field judges
// it too.
func (r *Report) allowsPrecision(stated any, weights string) bool {
	family, _, _ := strings.Cut(weights, "_")
	byPolicy := slices.ContainsFunc(r.policyRuns, func(run *rules.Run) bool { return run.Record.Has("precision") })
	return byPolicy || stated == weights || stated == family
}

// namesOtherJob reports whether the files name their jobs, which are sorted, and the record has one that they do not.
func namesOtherJob(record document.Object, known []string) bool {
	if len(known) == 0 {
		return false
	}
	for _, ofPhase := range document.As[document.Object](record, "jobs") {
		for _, job := range Texts(ofPhase) {
			if _, found := slices.BinarySearch(known, job); !found {
				return true
			}
		}
	}
	return false
}

func giveRecord(run *rules.Run, record document.Object, name string, tier events.Tier) {
	run.Give("record", rules.Document{File: name, Value: record})
	run.Give("tier", rules.Document{File: name, Value: string(tier)})
}
