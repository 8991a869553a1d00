package hardware

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"example.com/fpm/events"
)

// Findings says what is odd about cards. Equal cards are named once.
func (r Registry) Findings(cards []events.Card) (findings []events.Finding) {
	add := func(severity events.Severity, rule, message string) {
		finding := events.Finding{Severity: severity, Rule: rule, Message: message}
		if !slices.Contains(findings, finding) {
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
		if spec := r.Of(card); spec != nil && hasOtherMemory(card, spec) {
			message := fmt.Sprintf("%s: it reports %d MiB, and the model has %g GB", spec.ID, *card.MemoryMiB, spec.MemoryGB)
			add(events.Note, "gpu-memory", message)
		}
	}
	return findings
}

func hasOtherMemory(card events.Card, spec *events.Spec) bool {
	// Vendors count in GB or GiB as they please, and keep some memory back.
	const tolerance, mibPerGiB = 0.15, 1024
	if spec.MemoryGB > 0 && card.MemoryMiB != nil {
		return math.Abs(float64(*card.MemoryMiB)/mibPerGiB/spec.MemoryGB-1) > tolerance
	}
	return false
}

// Complete adds what the model tells of a card, and the two reliable signs of overclocking: a power limit above the
// default, and a memory clock above the model's. The top core clock and the rated TDP are no such signs.
func (r Registry) Complete(card *events.Card) {
	limit, usual := Value(card.PowerLimit), Value(card.DefaultPowerLimit)
	if usual > 0 && limit > usual && !isLaptop(*card) {
		sign := fmt.Sprintf("the power limit is %g W, above its default of %g W", limit, usual)
		card.Overclock = append(card.Overclock, sign)
	}
	spec := r.Of(*card)
	if spec == nil {
		return
	}
	const clockMargin = 1.01
	clock := float64(Value(card.MaxMemClock))
	if spec.MemoryClock > 0 && clock > clockMargin*spec.MemoryClock {
		sign := fmt.Sprintf("the peak memory clock is %g MHz, above the model's %g MHz", clock, spec.MemoryClock)
		card.Overclock = append(card.Overclock, sign)
	}
	card.MemoryType = cmp.Or(card.MemoryType, Known(spec.MemoryType))
}

// isLaptop reports whether a card is one whose power limit may lie above its default as it is sold.
func isLaptop(card events.Card) bool {
	name := strings.ToLower(Value(card.Name) + pciName(Value(card.PCIID)))
	return strings.Contains(name, "laptop") || strings.Contains(name, "mobile") || strings.Contains(name, "max-q")
}
