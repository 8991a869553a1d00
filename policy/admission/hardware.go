package admission

import (
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
)

// Cited is an attestation that a submission cites.
type Cited struct {
	ID digest.Digest
	events.Attest
}

// value is null to a policy where nothing is cited.
func (c *Cited) value() any {
	if c == nil {
		return nil
	}
	return document.Merge(document.ObjectOf(c.Machine), document.Object{"id": c.ID.String(), "system": c.System})
}

// labels are the names that the files give their GPUs.
func (r *Report) labels(registry hardware.Registry) (labels []string) {
	if r.Run == nil {
		return Texts(r.Identity["system"])
	}
	for _, card := range r.Run.Cards {
		labels = append(labels, registry.Model(card))
	}
	return Texts(document.List(labels))
}

// Fits reports whether the submission can have been measured on a machine. Any fits a run that names no GPU.
func (r *Report) Fits(registry hardware.Registry, machine events.Machine) bool {
	labels := r.labels(registry)
	if r.Run != nil && len(labels) == 0 {
		return !r.Run.OnCPU || len(machine.GPUs) == 0
	}
	return len(labels) > 0 && !slices.ContainsFunc(labels, func(label string) bool { return registry.Fit(label, machine.GPUs) != hardware.Fits })
}

func (r *Report) checkHardware(registry hardware.Registry, cited *Cited) {
	if len(r.Identity) == 0 {
		return
	}
	var cards []events.Card
	if cited != nil {
		r.cited, cards = cited.ID, cited.Machine.GPUs
		for _, label := range r.labels(registry) {
			if registry.Fit(label, cards) == hardware.Contradicts {
				r.add(r.inTable("attestation-fits", "system", "it is labelled %s, and the attestation of %s that it cites has %s", label, cited.System, registry.Describe(cards)),
					`cite the machine that measured it with --attestation; "fpm hardware attest" records one`)
			}
		}
	}
	findings := registry.Findings(cards)
	if r.Run != nil {
		findings = append(findings, r.judgeRun(registry, cards)...)
	}
	for _, finding := range findings {
		if finding.File = r.Files[0].Name; !slices.Contains(r.Findings, finding) {
			r.Findings = append(r.Findings, finding)
		}
	}
}
