package hardware

import (
	"cmp"
	_ "embed"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/fpm/events"
)

//go:embed data/pci.tsv
var pciFile string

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
		return len(word) < 2 || !strings.ContainsAny(word, "0123456789") || strings.HasSuffix(word, "gb") ||
			slices.ContainsFunc([]string{"hbm", "sxm", "gddr"}, func(prefix string) bool { return strings.HasPrefix(word, prefix) })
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
		if _, name, found := strings.Cut(line, "["); found && strings.HasPrefix(line, vendor) && slices.ContainsFunc(modelNumbers(name), func(n string) bool { return slices.Contains(numbers, n) }) {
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
		return "10de"
	} else if has("amd", "radeon", "instinct") {
		return amdVendor
	}
	return id[:4]
}

// Findings says what is odd about cards. Equal cards are named once.
func (r Registry) Findings(cards []events.Card) (findings []events.Finding) {
	add := func(severity events.Severity, rule, message string) {
		if finding := (events.Finding{Severity: severity, Rule: rule, Message: message}); !slices.Contains(findings, finding) {
			findings = append(findings, finding)
		}
	}
	for _, card := range cards {
		if contradiction := r.Contradiction(card); contradiction != "" {
			add(events.Warning, "gpu-name-contradicts-pci-id", contradiction)
			continue
		}
		for _, sign := range card.Overclock {
			add(events.Note, "overclock", r.Model(card)+": "+sign)
		}
		// Vendors count in GB or GiB as they please, and keep some memory back.
		if spec := r.Of(card); spec != nil && spec.MemoryGB > 0 && card.MemoryMiB != nil && math.Abs(float64(*card.MemoryMiB)/1024/spec.MemoryGB-1) > 0.15 {
			add(events.Note, "gpu-memory", fmt.Sprintf("%s: it reports %d MiB, and the model has %g GB", spec.ID, *card.MemoryMiB, spec.MemoryGB))
		}
	}
	return findings
}

// Complete adds what the model tells of a card, and the two signs of overclocking that hold up. The top of the core's
// clock table says nothing, and neither does the rated TDP.
func (r Registry) Complete(card *events.Card) {
	limit, usual, name := Value(card.PowerLimit), Value(card.DefaultPowerLimit), strings.ToLower(Value(card.Name)+pciName(Value(card.PCIID)))
	laptop := strings.Contains(name, "laptop") || strings.Contains(name, "mobile") || strings.Contains(name, "max-q")
	if usual > 0 && limit > usual && !laptop {
		card.Overclock = append(card.Overclock, fmt.Sprintf("the power limit is %g W, above its default of %g W", limit, usual))
	}
	spec := r.Of(*card)
	if spec == nil {
		return
	}
	if clock := float64(Value(card.MaxMemClock)); spec.MemoryClock > 0 && clock > 1.01*spec.MemoryClock {
		card.Overclock = append(card.Overclock, fmt.Sprintf("the peak memory clock is %g MHz, above the model's %g MHz", clock, spec.MemoryClock))
	}
	card.MemoryType = cmp.Or(card.MemoryType, Known(spec.MemoryType))
}
