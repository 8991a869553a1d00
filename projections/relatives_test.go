package projections_test

import (
	"testing"

	"example.com/fpm/events"
	"example.com/fpm/policy/ledger"
)

func TestReproductionsAreEachOtherOrganisationsNewest(t *testing.T) {
	withArchive(t, func(a *archive) {
		own := a.submit("lab-a", made{seed: 1})
		a.submit("lab-a", made{seed: 2})
		a.submit("lab-c", made{seed: 3})
		for seed := range 40 { // more than a configuration keeps
			a.submit("lab-b", made{seed: 100 + seed})
		}
		a.withdraw("lab-b", events.BanNone, a.about(43))
		var numbers []ledger.Number
		for _, v := range a.Reproductions(a.Submission(own), a.size()) {
			numbers = append(numbers, v.Number)
		}
		same(t, "the reproductions", numbers, "[42 3]")
	})
}

func TestAResultFarFromTheMedianIsNoted(t *testing.T) {
	withArchive(t, func(a *archive) {
		usual := a.submit("lab-a", made{seed: 1, pace: 1000})
		a.submit("lab-b", made{seed: 2, pace: 1100})
		slow := a.submit("lab-c", made{seed: 3, pace: 2200})
		same(t, "one that is near one of two", rulesOf(a.view(usual, a.size()).Findings), "[]")
		same(t, "one that is far from both", rulesOf(a.view(slow, a.size()).Findings), "[far-from-others]")
	})
}

func TestReviewersAreWarnedOfRejectionsAndDisputes(t *testing.T) {
	withArchive(t, func(a *archive) {
		first := a.submit("lab-a", made{seed: 1})
		a.do("reviewer", events.Predicate{Review: &events.Review{Reason: "noisy"}}, a.about(first))
		second := a.submit("lab-b", made{seed: 1})
		a.do("reviewer", events.Predicate{Dispute: &events.Dispute{Reason: "odd", Rows: events.RowList{2}}}, a.about(second))
		same(t, "the warnings", a.view(second, a.size()).Warnings(), "[disputed other-claim rejected-before]")
	})
}
