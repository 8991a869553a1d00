// Package hardware reads the reports of GPU tools, and knows what each model of GPU can do.
package hardware

import (
	"cmp"
	"slices"
	"strings"

	"example.com/fpm/events"
)

// Registry is the specs that an archive's admins have added. Its methods see the built-in specs too, after these.
type Registry []events.Spec

// All lists every spec, each id once.
func (r Registry) All() []events.Spec {
	all := slices.Clone(r)
	for _, spec := range builtin() {
		if !slices.ContainsFunc(r, func(added events.Spec) bool { return added.ID == spec.ID }) {
			all = append(all, spec)
		}
	}
	return all
}

func (r Registry) find(match func(events.Spec) bool) *events.Spec {
	all := r.All()
	if i := slices.IndexFunc(all, match); i >= 0 {
		return &all[i]
	}
	return nil
}

// Named returns the spec with an id or a whole name, or nil. A part of a name never matches: an A1000 is no A100.
func (r Registry) Named(name string) *events.Spec {
	wanted := words(name)
	if len(wanted) == 0 {
		return nil
	}
	isWanted := func(own string) bool { return slices.Equal(words(own), wanted) }
	return r.find(func(spec events.Spec) bool {
		plainName, _, _ := strings.Cut(spec.Name, " (")
		return isWanted(spec.ID) || isWanted(spec.Name) || isWanted(plainName)
	})
}

func (r Registry) identified(pciID string) *events.Spec {
	return r.find(func(spec events.Spec) bool { return slices.Contains(spec.PCIIDs, pciID) })
}

// Of returns a card's model, or nil. Its PCI id counts for more than its name.
func (r Registry) Of(card events.Card) *events.Spec {
	byID := r.identified(Value(card.PCIID))
	if byID != nil || r.Contradiction(card) != "" {
		return byID
	}
	return r.Named(Value(card.Name))
}

// Model names a card's model as well as can be done.
func (r Registry) Model(card events.Card) string {
	if spec := r.Of(card); spec != nil {
		return spec.ID
	}
	return cmp.Or(Value(card.Name), Value(card.PCIID))
}

// Fit is how cards compare with the label that a measurement gives its GPU.
type Fit int

// The fits.
const (
	Unknown Fit = iota
	Fits
	Contradicts
)

// Fit compares a label, such as h200_sxm or a card's name, with the cards of a machine. One card that fits is enough.
func (r Registry) Fit(label string, cards []events.Card) Fit {
	labelled, numbers := r.Named(label), modelNumbers(label)
	numbered := 0 // the cards whose model number is known
	for _, card := range cards {
		spec := r.Of(card)
		name := cmp.Or(pciName(Value(card.PCIID)), Value(card.Name))
		if spec != nil {
			name = spec.Name
		}
		own := modelNumbers(name)
		fits := shareNumber(numbers, own)
		if labelled != nil && spec != nil {
			fits = labelled.ID == spec.ID
		}
		if fits {
			return Fits
		}
		if len(own) > 0 {
			numbered++
		}
	}
	if numbered == len(cards) && (labelled != nil || r.hasNumber(numbers)) {
		return Contradicts
	}
	return Unknown
}

// hasNumber reports whether any spec has one of these model numbers.
func (r Registry) hasNumber(numbers []string) bool {
	return r.find(func(spec events.Spec) bool { return shareNumber(numbers, modelNumbers(spec.ID)) }) != nil
}
