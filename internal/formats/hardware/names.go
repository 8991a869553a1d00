package hardware

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"example.com/fpm/events"
)

//go:embed data/pci.tsv
var pciFile string

// PCI vendor ids.
const (
	nvidiaVendor = "10de"
	amdVendor    = "1002"
)

// brandWords tell no model from another.
var brandWords = []string{"nvidia", "amd", "geforce", "radeon", "instinct", "tesla", "graphics"}

// pciName returns what pci.ids calls a device, or nothing.
func pciName(id string) string {
	_, rest, found := strings.Cut(pciFile, "\n"+id+"\t")
	if !found {
		return ""
	}
	name, _, _ := strings.Cut(rest, "\n")
	return strings.TrimSpace(name)
}

// modelNumbers returns the words of a name that have digits, but for those about memory and sockets.
func modelNumbers(name string) []string {
	return slices.DeleteFunc(words(name), func(word string) bool {
		isMemory := strings.HasSuffix(word, "gb") || strings.HasPrefix(word, "hbm") || strings.HasPrefix(word, "gddr")
		isSocket := strings.HasPrefix(word, "sxm")
		return len(word) < 2 || !strings.ContainsAny(word, "0123456789") || isMemory || isSocket
	})
}

// shareNumber allows letters after a number, as pci.ids has H100L for the H100 NVL.
func shareNumber(numbers, others []string) bool {
	return slices.ContainsFunc(numbers, func(number string) bool {
		return slices.ContainsFunc(others, func(other string) bool {
			rest, starts := strings.CutPrefix(other, number)
			return starts && !strings.ContainsAny(rest, "0123456789")
		})
	})
}

// Contradiction says how a card's name disagrees with its PCI id. Both must be known: unknown is not false.
func (r Registry) Contradiction(card events.Card) string {
	name, id := Value(card.Name), Value(card.PCIID)
	named, identified := r.Named(name), r.identified(id)
	actual, numbers := pciName(id), modelNumbers(name)
	switch {
	case named != nil && slices.Contains(named.PCIIDs, id):
		return ""
	case named != nil && identified != nil:
		actual = identified.Name
	case actual == "" || shareNumber(numbers, modelNumbers(actual)) || !isListed(vendorOf(name, id), numbers):
		return ""
	}
	return fmt.Sprintf("the card is named %q, and its PCI id %s is that of %q", name, id, actual)
}

// isListed reports whether pci.ids gives any id of a vendor to one of these model numbers.
func isListed(vendor string, numbers []string) bool {
	for line := range strings.Lines(pciFile) {
		_, name, found := strings.Cut(line, "[")
		if !found || !strings.HasPrefix(line, vendor) {
			continue
		}
		if slices.ContainsFunc(modelNumbers(name), func(n string) bool { return slices.Contains(numbers, n) }) {
			return true
		}
	}
	return false
}

// vendorOf goes by the name where that tells, since two vendors use some of the same numbers.
func vendorOf(name, id string) string {
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(name), word) })
	}
	if has("nvidia", "geforce", "rtx", "tesla", "quadro") {
		return nvidiaVendor
	}
	if has("amd", "radeon", "instinct") {
		return amdVendor
	}
	return id[:idDigits]
}

// words splits a name, and leaves out those words that tell no model from another.
func words(name string) []string {
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	all := strings.FieldsFunc(strings.ToLower(name), isSeparator)
	return slices.DeleteFunc(all, func(word string) bool { return slices.Contains(brandWords, word) })
}
