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
