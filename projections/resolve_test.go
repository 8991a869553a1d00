package projections_test

import (
	"testing"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

func TestResolve(t *testing.T) {
	withArchive(t, func(a *archive) {
		first, second := a.submit("lab-a", made{seed: 1}), a.submit("lab-b", made{seed: 1})
		unreviewed := a.size()
		review := a.approve(second)
		table := tableDigest(1).String()
		for name, test := range map[string]struct {
			ref       string
			size      int64
			intent    catalog.Intent
			want      ledger.Number
			ambiguous bool
		}{
			"an id":                         {ref: a.Submission(first).ID.String(), size: a.size(), want: first},
			"an odd number of digits":       {ref: a.Submission(first).ID.String()[:9], size: a.size(), want: first},
			"the id of a review":            {ref: review.ID.String(), size: a.size(), want: second},
			"a review before it was made":   {ref: review.ID.String(), size: unreviewed},
			"the id of genesis":             {ref: a.Archive().ID.String(), size: a.size()},
			"an unknown digest":             {ref: tableDigest(2).String(), size: a.size()},
			"a reviewed table":              {ref: table[:8], size: a.size(), want: second},
			"a table to change":             {ref: table, size: a.size(), intent: catalog.ToChange, ambiguous: true},
			"a table before its review":     {ref: table, size: unreviewed, ambiguous: true},
			"a table when it had one claim": {ref: table, size: unreviewed - 1, want: first},
			"a table before any claim":      {ref: table, size: unreviewed - 2},
		} {
			got, found, err := a.Resolve(catalog.Ref(test.ref), test.size, test.intent)
			if got.Number != test.want || found != (test.want != 0) || fault.Is(err, fault.Refused) != test.ambiguous {
				t.Errorf("%s gives submission %d, %v, %v; want %d", name, got.Number, found, err, test.want)
			}
		}
		same(t, "the index of the review", a.FindEvents(catalog.Ref(review.ID.Short())), "[7]")
		same(t, "the number of claims", len(a.Claims(tableDigest(1))), "2")
		same(t, "the other claims", a.view(first, a.size()).OtherClaims, "["+a.Submission(second).ID.String()+"]")
	})
}

func TestOnlyOneClaimGivesATableItsEntryInASet(t *testing.T) {
	withArchive(t, func(a *archive) {
		first, second := a.submit("lab-a", made{seed: 1}), a.submit("lab-b", made{seed: 1})
		a.approve(second)
		if source, has := a.SourceOf(a.Submission(first), a.size()); has {
			t.Errorf("the claim that is not reviewed gives %+v", source)
		}
		source, _ := a.SourceOf(a.Submission(second), a.size())
		want := projections.Source{Table: tableDigest(1), Reviewed: true, Record: hash(events.RoleRecord, int(second))}
		if source != want {
			t.Errorf("the reviewed claim gives %+v, want %+v", source, want)
		}

		a.withdraw("reviewer", events.BanBytes, a.about(first), a.about(second))
		_, firstHas := a.SourceOf(a.Submission(first), a.size())
		source, _ = a.SourceOf(a.Submission(second), a.size())
		if firstHas || source != (projections.Source{Table: tableDigest(1), Reason: "synthetic cause"}) {
			t.Errorf("after the ban the first claim gives an entry: %v, and the second %+v", firstHas, source)
		}
	})
}
