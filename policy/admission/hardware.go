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

// Fits reports whether the submission can have been measured on a machine. Any fits a run that names no GPU.
func (r *Report) Fits(registry hardware.Registry, machine events.Machine) bool {
	labels := r.Kind().gpuLabels(r, registry)
	if len(labels) == 0 {
		return r.Kind().fitsUnlabelled(r, machine)
	}
	for _, label := range labels {
		if registry.Fit(label, machine.GPUs) != hardware.Fits {
			return false
		}
	}
	return true
}

func (r *Report) checkHardware(registry hardware.Registry, cited *Cited) {
	if len(r.Identity) == 0 {
		return // refused already
	}
	var cards []events.Card
	if cited != nil {
		r.cited = cited.ID
		cards = cited.Machine.GPUs
		r.checkLabelsFit(registry, cited)
	}
	findings := append(registry.Findings(cards), r.Kind().checkOnHardware(r, registry, cards)...)
	for _, finding := range findings {
		finding.File = r.Main().Name
		if !slices.Contains(r.Findings, finding) {
			r.Findings = append(r.Findings, finding)
		}
	}
}

func (r *Report) checkLabelsFit(registry hardware.Registry, cited *Cited) {
	cards := cited.Machine.GPUs
	for _, label := range r.Kind().gpuLabels(r, registry) {
		if registry.Fit(label, cards) != hardware.Contradicts {
			continue
		}
		finding := r.inMain("attestation-fits", "system", "it is labelled %s, and the attestation of %s that it cites has %s",
			label, cited.System, registry.Describe(cards))
		r.add(finding, `cite the machine that measured it with --attestation; "fpm hardware attest" records one`)
	}
}
