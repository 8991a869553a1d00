// Package hardware reads the reports of GPU tools, and knows what each model of GPU can do.
package hardware

import (
	"cmp"
	_ "embed"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"example.com/fpm/events"
)

//go:embed data/gpus.tsv
var specFile string

var builtin = sync.OnceValue(func() (specs []events.Spec) {
	sources := map[string]string{}
	for line := range strings.Lines(specFile) {
		if words := strings.Fields(line); words[0] == "#" && len(words[1]) == 1 {
			sources[words[1]] = strings.Join(words[2:], " ")
		}
		c := strings.Split(strings.TrimRight(line, "\r\n"), "\t")
		if line[0] == '#' || c[0] == "id" {
			continue
		}
		number := func(i int) float64 { value, _ := strconv.ParseFloat(c[i], 64); return value }
		spec := events.Spec{
			ID: c[0], Name: c[1], Family: c[2], PCIIDs: strings.Split(c[3], ","), MemoryGB: number(4), MemoryType: c[5], Bandwidth: number(6),
			BF16: number(7), FP8: number(8), FP4: number(9), TDP: number(10), BoostClock: number(11), MemoryClock: number(12), Sources: c[13],
		}
		for _, letter := range slices.Sorted(maps.Keys(sources)) {
			if slices.Contains(strings.FieldsFunc(c[13], func(r rune) bool { return !unicode.IsLetter(r) }), letter) {
				spec.Sources += "; " + letter + " is " + sources[letter]
			}
		}
		specs = append(specs, spec)
	}
	return specs
})

// Registry is the specs that an archive's admins have added. They stand before the built-in ones, which it also has.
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

// words splits a name, and leaves out those words that tell no model from another.
func words(name string) []string {
	all := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return slices.DeleteFunc(all, func(word string) bool {
		return slices.Contains([]string{"nvidia", "amd", "geforce", "radeon", "instinct", "tesla", "graphics"}, word)
	})
}

// Named returns the spec with an id or a whole name, or nil. A part of a name never matches: an A1000 is no A100.
func (r Registry) Named(name string) *events.Spec {
	wanted := words(name)
	return r.find(func(spec events.Spec) bool {
		plainName, _, _ := strings.Cut(spec.Name, " (")
		return len(wanted) > 0 && slices.ContainsFunc([]string{spec.ID, spec.Name, plainName}, func(own string) bool { return slices.Equal(words(own), wanted) })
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
	knownLabel := labelled != nil || r.find(func(spec events.Spec) bool { return shareNumber(numbers, modelNumbers(spec.ID)) }) != nil
	contradicted := 0
	for _, card := range cards {
		spec, name := r.Of(card), cmp.Or(pciName(Value(card.PCIID)), Value(card.Name))
		if spec != nil {
			name = spec.Name
		}
		switch {
		case labelled != nil && spec != nil && labelled.ID == spec.ID, (labelled == nil || spec == nil) && shareNumber(numbers, modelNumbers(name)):
			return Fits
		case knownLabel && len(modelNumbers(name)) > 0:
			contradicted++
		}
	}
	if knownLabel && contradicted == len(cards) {
		return Contradicts
	}
	return Unknown
}

// Value returns the zero value for what is unknown.
func Value[T any](known *T) (value T) {
	if known != nil {
		value = *known
	}
	return value
}

// Known returns nil for the zero value.
func Known[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
