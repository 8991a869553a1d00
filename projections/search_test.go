package projections_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"example.com/fpm/events"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

// fillCatalog makes 140 submissions, which is more than two chunks of the index. It reviews or withdraws some.
func (a *archive) fillCatalog() {
	random := rand.New(rand.NewPCG(5, 6))
	labs := []string{"lab-a", "lab-b"}
	for seed := range 140 {
		a.submit(labs[seed%2], made{seed: seed, model: fmt.Sprint("m", seed%3), system: fmt.Sprint("s", seed%4)})
		n := ledger.Number(1 + random.IntN(seed+1))
		status := a.Submission(n).Standing.Status
		switch {
		case status == ledger.Submitted:
			a.approve(n)
		case status == ledger.Reviewed && random.IntN(2) == 0:
			a.withdraw("reviewer", events.BanBytes, a.about(n))
		}
	}
}

func (a *archive) found(search projections.Search, after ledger.Number, size int64) (numbers []ledger.Number) {
	for hit := range a.Search(search, after, size) {
		numbers = append(numbers, hit.Number)
	}
	return numbers
}

// scanned selects submissions without the search index.
func (a *archive) scanned(size int64, matches func(*catalog.Submission) bool) (numbers []ledger.Number) {
	for n := range a.MadeBy(size) {
		if matches(a.view(n+1, size)) {
			numbers = append(numbers, n+1)
		}
	}
	return numbers
}

func TestTheIndexAgreesWithTheRecordsAtEverySize(t *testing.T) {
	withArchive(t, func(a *archive) {
		a.fillCatalog()
		for name, test := range map[string]struct {
			search  projections.Search
			matches func(*catalog.Submission) bool
		}{
			"all":     {matches: func(*catalog.Submission) bool { return true }},
			"current": {search: projections.Search{Current: true}, matches: func(v *catalog.Submission) bool { return v.Current }},
			"waiting": {
				search:  projections.Search{Waiting: true},
				matches: func(v *catalog.Submission) bool { return v.Status == ledger.Submitted },
			},
			"a member's withdrawn ones": {
				search: projections.Search{
					Facets:   projections.Facets{projections.FacetMember: "lab-b"},
					Statuses: []ledger.Status{ledger.Withdrawn, ledger.Withdrawn, "unknown"},
				},
				matches: func(v *catalog.Submission) bool { return v.Submitter == "lab-b" && v.Status == ledger.Withdrawn },
			},
		} {
			for size := a.size(); size > 0; size -= 23 {
				want := a.scanned(size, test.matches)
				if size == a.size() && len(want) == 0 {
					t.Errorf("%s: nothing matches, so nothing is tested", name)
				}
				same(t, fmt.Sprint(name, " at size ", size), a.found(test.search, 0, size), fmt.Sprint(want))
			}
		}
		a.withdraw("reviewer", events.BanBytes, events.About(events.AboutTable, tableDigest(-1)))
		same(t, "after 138, with a bare digest as 141", a.found(projections.Search{}, 138, a.size()), "[139 140]")
	})
}

// matching applies a filter as a listing does: to what its narrowed search finds.
func (a *archive) matching(filter *projections.Filter, statuses ...ledger.Status) (numbers []ledger.Number) {
	a.t.Helper()
	for _, n := range a.found(filter.Narrow(statuses), 0, a.size()) {
		matches, _, err := filter.Confirms(a.State, n, a.size())
		if err != nil {
			a.t.Fatal(err)
		}
		if matches {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

func TestNarrowingNeverChangesWhatAFilterSelects(t *testing.T) {
	withArchive(t, func(a *archive) {
		a.fillCatalog()
		for _, source := range []string{
			`current`,
			`identity.system == "s1" && status == "reviewed"`,
			`identity.system == "s1" && identity.system == "s2"`,
			`identity.model_path == "m0" && number > 70`,
			`submitter == "lab-a" || current`,
			`org == ""`,
			`findings.size() == 0 && files[0].role == kind && !disputed`,
		} {
			filter, err := projections.NewFilter(source)
			if err != nil {
				t.Fatal(err)
			}
			holds := func(v *catalog.Submission) bool {
				matches, _, _ := filter.Matches(v)
				return matches
			}
			same(t, source, a.matching(filter), fmt.Sprint(a.scanned(a.size(), holds)))
			withdrawn := a.scanned(a.size(), func(v *catalog.Submission) bool { return v.Status == ledger.Withdrawn && holds(v) })
			same(t, source+", if withdrawn", a.matching(filter, ledger.Withdrawn), fmt.Sprint(withdrawn))
		}
		same(t, "no filter", len(a.matching(nil)), "140")
	})
}

func TestAnOverviewCountsAllAndDescribesAPage(t *testing.T) {
	withArchive(t, func(a *archive) {
		a.fillCatalog()
		page := func(o projections.Overview) string {
			if len(o.Views) == 0 {
				return "empty"
			}
			return fmt.Sprintf("%d to %d of %d, older: %v", o.Views[0].Number, o.Views[len(o.Views)-1].Number, o.Total, o.Older)
		}
		for window, want := range map[projections.Window]string{
			{Last: 140}:             "140 to 91 of 140, older: true",
			{Last: 140, Before: 51}: "50 to 1 of 140, older: false",
			{After: 10, Last: 20}:   "20 to 11 of 10, older: false",
			{After: 20, Last: 10}:   "empty",
		} {
			same(t, fmt.Sprintf("%+v", window), page(a.Overview(projections.Search{}, window, a.size())), want)
		}
		search := projections.Search{Facets: projections.Facets{projections.FacetSystem: "s0"}}
		o := a.Overview(search, projections.Window{Last: 140}, a.size())
		same(t, "the choices", o.Choices, "[[m0 m1 m2] [s0] [] [] [lab-a]]")
		var totals []string
		current := 0
		for _, cell := range o.Cells {
			totals = append(totals, fmt.Sprint(cell.Model, ":", cell.Total))
			current += cell.Current
		}
		same(t, "the cells", totals, "[m0:12 m1:12 m2:11]")
		search.Current = true
		same(t, "the current ones", current, fmt.Sprint(len(a.found(search, 0, a.size()))))
	})
}
