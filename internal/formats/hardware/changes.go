package hardware

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
)

// Changes says how a machine differs from what it was.
func Changes(before, after events.Machine) (changes []string) {
	compare := func(what string, was, is any) {
		for _, d := range document.Differences(document.ObjectOf(was), document.ObjectOf(is)) {
			if isOwnFact(d.Field) {
				changes = append(changes, fmt.Sprintf("%s: %s was %s, and is %s", what, d.Field, d.Got, d.Want))
			}
		}
	}
	if isSameHost(Value(before.Host.ID), Value(after.Host.ID)) {
		before.Host.ID = after.Host.ID // a new home or key is no change to the machine
	}
	if before.Host.OS != nil && after.Host.OS != nil {
		compare("host", before.Host, after.Host)
	}
	gone := slices.Clone(before.GPUs)
	for i, card := range after.GPUs {
		was := slices.IndexFunc(gone, func(old events.Card) bool { return Value(old.Device) == Value(card.Device) })
		if was < 0 {
			changes = append(changes, fmt.Sprintf("GPU %d is new: %s", i, Value(card.Name)))
			continue
		}
		compare(fmt.Sprint("GPU ", i), gone[was], card)
		gone = slices.Delete(gone, was, was+1)
	}
	for _, card := range gone {
		changes = append(changes, "a GPU is gone: "+Value(card.Name))
	}
	return changes
}

// isOwnFact leaves out idle clocks, which differ at every look, and signs, which follow from other fields.
func isOwnFact(field string) bool {
	return !strings.HasPrefix(field, "idle_") && field != "overclock_signs"
}

// Differences names the fields in which cards of one model differ.
func Differences(cards []events.Card) (fields []string) {
	first := document.ObjectOf(cards[0])
	for _, card := range cards[1:] {
		for _, d := range document.Differences(first, document.ObjectOf(card)) {
			if d.Field != "device" && isOwnFact(d.Field) {
				fields = append(fields, d.Field)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(fields)))
}

// Tuning says what is known of a card's overclocking. The reports have no clock offsets, so it never says "stock".
func Tuning(card events.Card) string {
	return cmp.Or(strings.Join(card.Overclock, "; "), "no overclock seen")
}

// Describe names a machine's cards, as in "8 × h100_sxm".
func (r Registry) Describe(cards []events.Card) string {
	counts := map[string]int{}
	for _, card := range cards {
		counts[cmp.Or(r.Model(card), "unknown GPU")]++
	}
	var parts []string
	for _, model := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprint(counts[model], " × ", model))
	}
	return cmp.Or(strings.Join(parts, ", "), "no GPU")
}
