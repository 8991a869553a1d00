package main

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/policy/admission"
)

// verdict is the result of check and of prepare.
type verdict struct {
	OK       bool               `json:"ok"`
	Tables   []checkedTable     `json:"tables"`
	Findings admission.Findings `json:"findings"`
}

type checkedTable struct {
	Path     string             `json:"path"`
	SHA256   digest.Digest      `json:"sha256,omitzero"`
	Policies []events.PolicyRef `json:"policies"`
}

// add takes in the report on the table or the run at path.
func (v *verdict) add(path string, report *admission.Report) {
	var sha256 digest.Digest
	if file := report.Main(); file.Blob != nil {
		sha256 = file.SHA256
	}
	v.addTable(path, sha256, report.Facts.Policies)
	v.addFindings(dataset.Locate(report.Findings, filepath.Dir(path))...)
}

func (v *verdict) addTable(path string, sha256 digest.Digest, policies []events.PolicyRef) {
	v.Tables = append(v.Tables, checkedTable{Path: path, SHA256: sha256, Policies: policies})
}

func (v *verdict) addFindings(findings ...events.Finding) {
	v.Findings = append(v.Findings, explainFindings(findings)...)
}

// describeRules names all that the tables were held to.
func (v *verdict) describeRules() string {
	const always = "the rules for every table"
	var names []string
	for _, table := range v.Tables {
		for _, policy := range table.Policies {
			if !slices.Contains(names, policy.Name) {
				names = append(names, policy.Name)
			}
		}
	}
	if len(names) == 0 {
		return always
	}
	return always + " and the policy " + strings.Join(names, ", ")
}

// refusal counts the errors, and passes on the first hint among them.
func (v *verdict) refusal() error {
	total, hint := 0, ""
	for _, finding := range v.Findings {
		if finding.Severity != events.Error {
			continue
		}
		total++
		if hint == "" {
			hint = finding.Hint
		}
	}
	return fault.Refused.Errorf("refused, with %s, under %s", count(total, "error"), v.describeRules()).
		Hintf("%s", cmp.Or(hint, "correct the files and try again"))
}

// reportVerdict prints every finding, and fails if one is an error. Otherwise it says that the tables have passed.
func (a *app) reportVerdict(v *verdict, passed string) error {
	v.OK = !v.Findings.Refuses()
	a.out.result(v, func() { a.printVerdict(v, passed) })
	if !v.OK {
		return v.refusal()
	}
	return nil
}

func (a *app) printVerdict(v *verdict, passed string) {
	a.printFindings("", v.Findings)
	if v.OK {
		a.out.line("%s %s under %s", count(len(v.Tables), "table"), passed, v.describeRules())
	}
}
