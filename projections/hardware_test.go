package projections_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/policy/ledger"
)

func (a *archive) attest(lab, system string, cards ...events.Card) digest.Digest {
	a.t.Helper()
	attest := &events.Attest{System: system, Machine: events.Machine{GPUs: cards}}
	return a.do(lab, events.Predicate{Attest: attest}, attest.Subjects()...).ID
}

func card(serial int, driver string) events.Card {
	return events.Card{Device: new(hash("synthetic card", serial)), Driver: &driver}
}

func TestASystemKeepsItsHistory(t *testing.T) {
	withArchive(t, func(a *archive) {
		a.attest("lab-a", "rig", card(1, "580"))
		a.attest("lab-a", "spare", card(2, "580"))
		a.attest("lab-a", "rig", card(1, "590"))
		a.attest("lab-b", "rig", card(3, "580"))
		isLabA := func(m ledger.Member) bool { return m.Name == "lab-a" }
		same(t, "the latest", a.Systems(isLabA, false), "[6 7]")
		same(t, "the history", a.Systems(isLabA, true), "[5 6 7]")
		first, second := a.Attested(5, nil), a.Attested(7, nil)
		if first.Latest || first.Changes != nil || !second.Latest || !strings.Contains(fmt.Sprint(second.Changes), "590") {
			t.Errorf("the first is %+v, and the second %+v", first, second)
		}
	})
}

func TestASharedCardIsNotedOnlyOnceItIsShared(t *testing.T) {
	withArchive(t, func(a *archive) {
		n := a.submit("lab-a", made{seed: 1, attestation: a.attest("lab-a", "rig", card(1, "580"))})
		alone := a.size()
		a.attest("lab-b", "rented", card(1, "580"))
		same(t, "the system that it cites", a.view(n, alone).Hardware.System, "rig")
		same(t, "before", rulesOf(a.view(n, alone).Findings), "[]")
		same(t, "after", rulesOf(a.view(n, a.size()).Findings), "[shared-card]")
	})
}

func TestARevokedKeysAttestationStopsCounting(t *testing.T) {
	withArchive(t, func(a *archive) {
		n := a.submit("lab-a", made{seed: 1, attestation: a.attest("lab-a", "rig", card(1, "580"))})
		trusted := a.size()
		revocation := &events.KeyChange{Member: "lab-a", From: 5, Reason: "stolen"}
		a.do("admin", events.Predicate{Key: revocation}, events.KeySubjects(events.PublicKey("lab-a"))...)
		same(t, "what waits for an admin", a.Suspended(), "[5]")
		same(t, "the latest", a.Systems(func(ledger.Member) bool { return true }, false), "[]")
		same(t, "the system before", a.view(n, trusted).Hardware.System, "rig")
		same(t, "the system after", a.view(n, a.size()).Hardware.System, "")
		if rules := rulesOf(a.Attested(5, nil).Findings); !slices.Contains(rules, "revoked-key") {
			t.Errorf("its findings are %v", rules)
		}
	})
}

func TestSpecsAreKeptForEverySize(t *testing.T) {
	withArchive(t, func(a *archive) {
		for _, watts := range []float64{300, 350} {
			spec := &events.Spec{ID: "synthetic", Name: "Synthetic", Sources: "made up", TDP: watts}
			a.do("admin", events.Predicate{Spec: spec}, spec.Subjects()...)
		}
		for size, want := range map[int64]string{5: "[]", 6: "[300]", 7: "[350]"} {
			var watts []float64
			for _, spec := range a.SpecsAt(size) {
				watts = append(watts, spec.TDP)
			}
			same(t, fmt.Sprint("at size ", size), watts, want)
		}
	})
}
