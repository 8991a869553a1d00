package hardware_test

import (
	"slices"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/formats/hardware"
)

var builtin hardware.Registry

// card is synthetic, as all the cards here are.
func card(name, pciID string) events.Card {
	return events.Card{Name: hardware.Known(name), PCIID: hardware.Known(pciID)}
}

func TestEachBuiltinSpecIsFoundByItsNamesAndIDs(t *testing.T) {
	for _, spec := range builtin.All() {
		cards := []events.Card{card(spec.ID, ""), card(spec.Name, "")}
		for _, id := range spec.PCIIDs {
			cards = append(cards, card(spec.Name, id))
		}
		for _, c := range cards {
			if got := builtin.Model(c); got != spec.ID || builtin.Contradiction(c) != "" {
				t.Errorf("%s with the id %q is taken for %s", *c.Name, hardware.Value(c.PCIID), got)
			}
		}
		if spec.Sources == "" {
			t.Errorf("%s has no source", spec.ID)
		}
	}
}

func TestAnAddedSpecReplacesABuiltinOne(t *testing.T) {
	added := hardware.Registry{{ID: "h200_sxm", Name: "NVIDIA H200", TDP: 1}}
	if tdp := hardware.Value(added.Named("h200")).TDP; tdp != 1 || len(added.All()) != len(builtin.All()) {
		t.Errorf("a TDP of %v, and %d specs", tdp, len(added.All()))
	}
}

func TestNameAgainstPCIID(t *testing.T) {
	for _, c := range []struct {
		name, id, model string
		contradicts     bool
	}{
		{name: "NVIDIA H200", id: "10de:2330", model: "h100_sxm", contradicts: true},
		{name: "NVIDIA GeForce RTX 4090", id: "10de:1c82", model: "NVIDIA GeForce RTX 4090", contradicts: true},
		{name: "NVIDIA H200", id: "10de:fffe", model: "h200_sxm"},
		{name: "NVIDIA Graphics Device", id: "10de:2335", model: "h200_sxm"},
		{name: "NVIDIA RTX A1000", model: "NVIDIA RTX A1000"},
		{id: "10de:fffe", model: "10de:fffe"},
	} {
		model, contradiction := builtin.Model(card(c.name, c.id)), builtin.Contradiction(card(c.name, c.id))
		if model != c.model || (contradiction != "") != c.contradicts {
			t.Errorf("%q with %q: the model is %s, with the contradiction %q", c.name, c.id, model, contradiction)
		}
	}
}

func TestFit(t *testing.T) {
	h100, h200 := card("", "10de:2330"), card("NVIDIA H200", "")
	for _, c := range []struct {
		label string
		cards []events.Card
		want  hardware.Fit
	}{
		{label: "h100_sxm", cards: []events.Card{h200, h100}, want: hardware.Fits},
		{label: "h100", cards: []events.Card{h100}, want: hardware.Fits},
		{label: "h100_pcie", cards: []events.Card{h100}, want: hardware.Contradicts},
		{label: "h100", cards: []events.Card{h200}, want: hardware.Contradicts},
		{label: "h100_sxm", want: hardware.Contradicts},
		{label: "h100_sxm", cards: []events.Card{h200, card("Graphics Device", "")}, want: hardware.Unknown},
		{label: "z999", cards: []events.Card{h100}, want: hardware.Unknown},
	} {
		if got := builtin.Fit(c.label, c.cards); got != c.want {
			t.Errorf("%s on %s: got %v, want %v", c.label, builtin.Describe(c.cards), got, c.want)
		}
	}
}

func TestFindings(t *testing.T) {
	const h200 = "NVIDIA H200"
	for name, c := range map[string]struct {
		card events.Card
		want []string
	}{
		"as sold":        {card: events.Card{Name: new(h200), MemoryMiB: new(int64(143771)), MaxMemClock: new(int64(3201))}},
		"more power":     {card: events.Card{Name: new(h200), PowerLimit: new(750.0), DefaultPowerLimit: new(700.0)}, want: []string{"overclock"}},
		"a laptop":       {card: events.Card{Name: new("RTX 4090 Laptop GPU"), PowerLimit: new(150.0), DefaultPowerLimit: new(80.0)}},
		"faster memory":  {card: events.Card{Name: new(h200), MaxMemClock: new(int64(3300))}, want: []string{"overclock"}},
		"less memory":    {card: events.Card{Name: new(h200), MemoryMiB: new(int64(81559))}, want: []string{"gpu-memory"}},
		"another's name": {card: card(h200, "10de:2330"), want: []string{"gpu-name-contradicts-pci-id"}},
	} {
		builtin.Complete(&c.card)
		var rules []string
		for _, finding := range builtin.Findings([]events.Card{c.card, c.card}) {
			rules = append(rules, finding.Rule)
		}
		if !slices.Equal(rules, c.want) {
			t.Errorf("%s: got %v, want %v", name, rules, c.want)
		}
	}
}

func TestChanges(t *testing.T) {
	unit := func(name, device, driver string, idle int64) events.Card {
		return events.Card{Name: &name, Device: new(digest.Of([]byte(device))), Driver: &driver, IdleSMClock: &idle}
	}
	before := events.Machine{GPUs: []events.Card{unit("NVIDIA H200", "a", "1", 300), unit("NVIDIA H200", "b", "1", 310)}}
	after := events.Machine{GPUs: []events.Card{unit("NVIDIA H200", "b", "2", 320), unit("NVIDIA L4", "c", "2", 330)}}
	want := []string{`GPU 0: driver was "1", and is "2"`, "GPU 1 is new: NVIDIA L4", "a GPU is gone: NVIDIA H200"}
	if got := hardware.Changes(before, after); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := hardware.Differences(append(before.GPUs, after.GPUs[0])); !slices.Equal(got, []string{"driver"}) {
		t.Errorf("the cards differ in %v", got)
	}
	if got := builtin.Describe(append(after.GPUs, before.GPUs[0], events.Card{})); got != "2 × h200_sxm, 1 × l4, 1 × unknown GPU" {
		t.Errorf("described as %s", got)
	}
}
