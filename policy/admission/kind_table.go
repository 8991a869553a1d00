package admission

import (
	"slices"
	"unicode/utf8"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/policy/privacy"
	"example.com/fpm/policy/rules"
	"example.com/fpm/store/blob"
)

// tableKind is an FPM table: a Parquet file, its JSON sidecar, and the evidence that the sidecar declares.
type tableKind struct{}

func (tableKind) Name() string    { return events.RoleTable }
func (tableKind) Roles() []string { return []string{events.RoleTable, events.RoleSidecar} }
func (tableKind) HasRows() bool   { return true }

func (k tableKind) check(r *Report, find func(Evidence) *blob.Blob) {
	r.readSidecar()
	var badEntries Findings
	r.Evidence, badEntries = DeclaredEvidence(r.Sidecar, r.sidecarFile().Name)
	if find != nil {
		r.collectEvidence(find)
	}
	var err error
	r.Table, err = table.Read(r.Main().Blob)
	if err != nil {
		r.add(r.inMain("parquet", "", "%v", err), fault.From(err, fault.Refused).Hint)
	} else {
		r.checkTable()
	}
	if r.Sidecar != nil {
		r.checkSidecar()
		r.Findings = append(r.Findings, badEntries...)
		r.checkEvidence()
	}
	if r.sound && r.Sidecar != nil {
		r.deriveFacts()
		r.checkCurves()
		r.checkRounding()
	}
	k.checkPrivacy(r)
}

func (tableKind) readNumbers(r *Report) {
	r.Table, _ = table.Read(r.Main().Blob)
	if r.Table != nil {
		r.checkTable()
	}
}

func (tableKind) checkPrivacy(r *Report) {
	var inTable privacy.Scanner
	var err error
	if r.Table != nil { // or else it is refused already
		err = scanTable(&inTable, r.Table, r.Main().Blob)
	}
	r.addLeaks(r.Main(), &inTable, err)

	var inSidecar privacy.Scanner
	if r.Sidecar != nil {
		inSidecar.Value(r.Sidecar)
		r.addLeaks(r.sidecarFile(), &inSidecar, nil)
	} else {
		r.searchFile(r.sidecarFile(), &inSidecar)
	}

	for _, file := range r.EvidenceFiles() {
		r.searchFile(file, &privacy.Scanner{})
	}
}

// addLeak refuses only secrets, until AsNew: a table's files are kept byte for byte, and may be public already.
func (tableKind) addLeak(r *Report, finding events.Finding, leak privacy.Kind) {
	if leak.IsSecret() {
		r.add(finding, secretHint)
		return
	}
	r.warnOfIdentifying(finding, leak)
}

// governing goes by every name that the files give their model.
func (tableKind) governing(r *Report, policies Policies) []*rules.Policy {
	if policies.Outright || len(policies.All) == 0 {
		return policies.All
	}
	models := Texts(r.Sidecar["model_paths"], document.Lookup(r.Sidecar, "configuration_selector", "model_path"))
	if r.Table != nil {
		models = append(models, Texts(r.Table.Distinct("model_path"))...)
	}
	importPolicy := document.As[string](r.Sidecar, "import_policy")
	return slices.DeleteFunc(slices.Clone(policies.All), func(p *rules.Policy) bool {
		return !p.Selects(models, importPolicy)
	})
}

func (tableKind) gpuLabels(r *Report, _ hardware.Registry) []string {
	return Texts(r.Identity["system"])
}

func (tableKind) fitsUnlabelled(*Report, events.Machine) bool { return false }

func (tableKind) checkOnHardware(*Report, hardware.Registry, []events.Card) []events.Finding {
	return nil
}

func (tableKind) draftRecord(r *Report) document.Object {
	return document.Object{
		"backend":    r.Identity["backend"],
		"system":     r.Identity["system"],
		"tp":         r.Identity["tp"],
		"precision":  r.Identity["weight_quantization"],
		"phase_rows": r.phaseRows(),
		"jobs":       jobsByPhase(r.Table),
	}
}

func jobsByPhase(t *table.Table) document.Object {
	jobs := document.Object{}
	job, phase := t.Column(jobColumn), t.Column(phaseColumn)
	if job == nil {
		return jobs
	}
	groups, _ := t.Groups(phase, job)
	for _, group := range groups {
		id, _ := job.Value(group.First).(string)
		if id == "" || !utf8.ValidString(id) {
			continue
		}
		name := phase.Text(group.First)
		jobs[name] = append(document.As[[]any](jobs, name), id)
	}
	return jobs
}
