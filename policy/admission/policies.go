package admission

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/policy/rules"
	"example.com/fpm/store/blob"
)

// Policies is the policies that a check considers, sorted by name.
type Policies struct {
	All []*rules.Policy
	// Outright applies each of them to every table, whatever it says that it governs.
	Outright bool
	// Registry is the archive's GPU specs, and Cited the attestation that the submission cites, if any.
	Registry hardware.Registry
	Cited    *Cited
	// Proceed, if set, ends a long check early by its error. The findings are then no verdict.
	Proceed func() error
}

// Governing returns the policies that apply to the submission.
func (r *Report) Governing(policies Policies) []*rules.Policy { return r.Kind().governing(r, policies) }

// Under adds the verdict of each policy that governs the submission, and returns the report.
func (r *Report) Under(policies Policies) *Report {
	r.checkHardware(policies.Registry, policies.Cited)
	for _, p := range r.Governing(policies) {
		r.Facts.Policies = append(r.Facts.Policies, events.PolicyRef{Name: p.Name, SHA256: p.SHA256})
		if len(r.Identity) > 0 && r.Sidecar != nil { // or else it is refused already, and the rules have nothing to see
			r.apply(p, policies)
		}
	}
	return r
}

func (r *Report) apply(p *rules.Policy, policies Policies) {
	run, unreadable := r.Begin(p, policies.Cited)
	run.While(policies.Proceed)
	r.policyRuns = append(r.policyRuns, run)
	r.Findings = append(r.Findings, unreadable...)
	if reason, withdrawn := p.Withdrawal(r.Main().SHA256); withdrawn {
		finding := r.inMain("withdrawn", "", "its digest is withdrawn: %s", reason)
		finding.Policy = p.Name
		r.add(finding, "measure again and submit the new table")
	}
	r.Findings = r.Findings.judge(run.Check(rules.Table), run.CheckRows(r.Table))
	if p.Slot == nil || r.Findings.Refuses() {
		return
	}
	slot, err := run.Value(p.Slot)
	if err != nil {
		r.Findings = append(r.Findings, policyProblem(p, "slot", r.Main().Name, err))
	}
	r.Facts.Slots = append(r.Facts.Slots, digest.Of(canonical([]any{p.Name, slot})))
}

func policyProblem(p *rules.Policy, rule, file string, cause error) events.Finding {
	finding := Problem(rule, file, "%v", cause)
	finding.Policy = p.Name
	return finding
}

// Begin gives a policy the variables of the table stage. The findings are for evidence that it cannot read.
func (r *Report) Begin(p *rules.Policy, cited *Cited) (run *rules.Run, unreadable Findings) {
	run = p.Begin()
	tableName, sidecarName := r.Main().Name, r.sidecarFile().Name
	run.Give("attestation", rules.Document{File: tableName, Value: cited.value()})
	run.Give("identity", rules.Document{File: tableName, Value: r.Identity})
	run.Give("table", rules.Document{File: tableName, Value: r.tableVariable()})
	run.Give("sidecar", rules.Document{File: sidecarName, Value: r.Sidecar})
	run.Give("evidence", rules.Document{File: sidecarName, Value: r.evidenceVariable()})
	for name, role := range p.Documents {
		file, found := withRole(r.EvidenceFiles(), role)
		if !found {
			run.Withhold(name, fmt.Errorf("no supporting file has the role %s", role))
			continue
		}
		value, err := readEvidence(file)
		if err != nil {
			run.Withhold(name, err)
			unreadable = append(unreadable, policyProblem(p, "evidence-format", file.Name, err))
			continue
		}
		run.Give(name, rules.Document{File: file.Name, Value: value})
	}
	slices.SortFunc(unreadable, func(a, b events.Finding) int { return cmp.Compare(a.File, b.File) })
	return run, unreadable
}

func (r *Report) tableVariable() document.Object {
	columns := make([]any, len(r.Table.Columns))
	for i, c := range r.Table.Columns {
		columns[i] = c.Name
	}
	evidenceLeaf := r.Leaf()
	if len(r.Evidence) > 0 { // all of it lies in one leaf
		evidenceLeaf = PlainPath(r.Evidence[0].Leaf)
	}
	return document.Object{
		"sha256":        r.Main().SHA256.String(),
		"size":          r.Main().Size,
		"rows":          int64(r.Table.Rows),
		"phase_rows":    r.phaseRows(),
		"columns":       columns,
		"leaf":          r.Leaf(),
		"evidence_leaf": evidenceLeaf,
	}
}

// evidenceVariable lists, by role, the declared files that are there.
func (r *Report) evidenceVariable() document.Object {
	byRole := document.Object{}
	files := r.EvidenceFiles()
	for _, e := range r.Evidence {
		if file, found := withName(files, e.Name); found {
			entry := document.Object{"name": e.Name, "path": e.Path, "sha256": file.SHA256.String(), "size": file.Size}
			byRole[e.Role] = append(document.As[[]any](byRole, e.Role), entry)
		}
	}
	return byRole
}

// readEvidence reads YAML where the name says so, and otherwise JSON.
func readEvidence(file blob.File) (document.Object, error) {
	if extension := strings.ToLower(path.Ext(file.Name)); extension != ".yaml" && extension != ".yml" {
		return ReadObject(file.Blob)
	}
	data, err := file.Bytes(blob.MaxInMemory)
	if err != nil {
		return nil, err
	}
	var value any
	if err := document.DecodeYAML(data, &value); err != nil {
		return nil, err
	}
	object, isObject := document.FromYAML(value).(document.Object)
	if !isObject {
		return nil, errors.New("it must hold a YAML mapping")
	}
	return object, nil
}

// IsGoverned reports whether a policy has judged the submission.
func (r *Report) IsGoverned() bool { return len(r.Facts.Policies) > 0 }

// AsHistory readies a table that is kept only as the past of an imported dataset. No policy judges it, and what
// today's rules have against its content becomes a warning. Its files must still be whole.
func (r *Report) AsHistory() *Report {
	for i, finding := range r.Findings {
		if !slices.Contains(rulesForHistory, finding.Rule) && finding.Field != "parquet_sha256" {
			r.Findings[i].Severity = events.Warning
		}
	}
	if !r.Findings.Refuses() && !r.sound {
		// Its rows give no configuration or fingerprint, so its own digest stands for both.
		r.Facts = events.Facts{
			Configuration: r.Main().SHA256,
			Fingerprint:   r.Main().SHA256,
			Identity:      []byte("{}"),
			Origin:        canonical(r.origin()),
			Sketch:        []byte{},
		}
	}
	return r
}

// rulesForHistory hold for a past table too: its files are whole, and have no secret.
var rulesForHistory = []string{
	"file", "link", "parquet", "sidecar-json",
	"evidence-path", "evidence-missing", "evidence-digest", "evidence-undeclared", PrivateRule,
}
