package catalog_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

func TestParseRef(t *testing.T) {
	whole := digest.Of(nil)
	for text, want := range map[string]catalog.Ref{
		" SHA256:E3B0C442\n": "e3b0c442",
		"e3b0c4429":          "e3b0c4429",
		whole.String():       catalog.Ref(whole.String()),
	} {
		got, err := catalog.ParseRef(text)
		if err != nil || got != want || !got.Matches(whole) || got.Matches(digest.Digest{}) {
			t.Errorf("%q gives %q, %v; want %q, which matches one digest", text, got, err, want)
		}
	}
	for _, text := range []string{"", "e3b0c44", "e3b0x442", whole.String() + "0"} {
		if _, err := catalog.ParseRef(text); !fault.Is(err, fault.Usage) {
			t.Errorf("%q gives %v, want a usage error", text, err)
		}
	}
}

func TestATimeCoversTheWholeOfItsLastUnit(t *testing.T) {
	for text, want := range map[string]string{
		"2027-01-31":                "2027-01-31T23:59:59.999Z",
		"2027-01-31 12:00z":         "2027-01-31T12:00:59.999Z",
		"2027-01-31T12:00:05+01:00": "2027-01-31T11:00:05.999Z",
		"2027-01-31T12:00:05.250Z":  "2027-01-31T12:00:05.250Z",
	} {
		at, err := catalog.ParseMoment(text)
		if err != nil || at.Time == nil {
			t.Fatalf("%q gives %+v, %v", text, at, err)
		}
		if got := catalog.FormatTime(*at.Time); got != want {
			t.Errorf("%q is %s, want %s", text, got, want)
		}
	}
	if at, err := catalog.ParseMoment(" 12 "); err != nil || at.Size == nil || *at.Size != 12 {
		t.Errorf("a size gives %+v, %v", at, err)
	}
	for _, text := range []string{"", "-1", "2027-01-31T12:00:00", time.Kitchen} {
		if _, err := catalog.ParseMoment(text); err == nil {
			t.Errorf("%q is taken for a moment", text)
		}
	}
}

// claims reads synthetic claims, one for each letter.
func claims(letters string) (all []catalog.Claim) {
	byLetter := map[rune]catalog.Claim{
		's': {Status: ledger.Submitted},
		'r': {Status: ledger.Reviewed},
		'c': {Status: ledger.Reviewed, Current: true},
		'w': {Status: ledger.Withdrawn},
		'b': {Status: ledger.Withdrawn, BansTable: true},
	}
	for _, letter := range letters {
		all = append(all, byLetter[letter])
	}
	return all
}

func TestWhichClaimsADigestMeans(t *testing.T) {
	intents := []catalog.Intent{catalog.ToRead, catalog.ToChange, catalog.ToReinstate}
	for letters, want := range map[string][3][]int{
		"":     {},
		"w":    {{0}, {0}, {0}},
		"ss":   {{0, 1}, {0, 1}, {1}},
		"srr":  {{1}, {0, 1, 2}, {2}},
		"rcw":  {{1}, {0, 1}, {2}},
		"wsw":  {{1}, {1}, {0, 2}},
		"ww":   {{1}, {1}, {0, 1}},
		"bwbw": {{2}, {2}, {0, 2}},
	} {
		all := claims(letters)
		var places []int
		for i := range all {
			places = append(places, i)
		}
		for i, intent := range intents {
			got := catalog.Choose(places, intent, func(place int) catalog.Claim { return all[place] })
			if !slices.Equal(got, want[i]) {
				t.Errorf("of %q, intent %d chooses %v, want %v", letters, intent, got, want[i])
			}
		}
	}
}

func TestBestClaimAlwaysComesToOne(t *testing.T) {
	submitted := catalog.Submission{Status: ledger.Submitted}
	reviewed := catalog.Submission{Status: ledger.Reviewed}
	current := catalog.Submission{Status: ledger.Reviewed, Current: true}
	redacted := catalog.Submission{Status: ledger.Reviewed, Current: true, Files: []catalog.File{{Redacted: true}}}
	ended := catalog.Submission{Status: ledger.Withdrawn, Ban: events.BanNone}
	banned := catalog.Submission{Status: ledger.Withdrawn, Ban: events.BanBytes}
	superseded := catalog.Submission{Status: ledger.Superseded, Ban: events.BanBytes, Successor: "0a"}
	for name, test := range map[string]struct {
		claims [2]catalog.Submission
		want   int
	}{
		"the oldest live one":      {claims: [2]catalog.Submission{submitted, submitted}, want: 0},
		"the newest ended one":     {claims: [2]catalog.Submission{ended, ended}, want: 1},
		"reviewed before live":     {claims: [2]catalog.Submission{submitted, reviewed}, want: 1},
		"current before reviewed":  {claims: [2]catalog.Submission{reviewed, current}, want: 1},
		"whole before current":     {claims: [2]catalog.Submission{redacted, reviewed}, want: 1},
		"a ban before none":        {claims: [2]catalog.Submission{banned, ended}, want: 0},
		"a successor before a ban": {claims: [2]catalog.Submission{superseded, banned}, want: 0},
	} {
		if got := catalog.BestClaim([]*catalog.Submission{&test.claims[0], &test.claims[1]}); got != &test.claims[test.want] {
			t.Errorf("%s: claim %d is not chosen", name, test.want)
		}
	}
	if got := catalog.BestClaim(nil); got != nil {
		t.Errorf("of no claims it chooses %+v", got)
	}
}

func TestFilesAreFoundByRole(t *testing.T) {
	v := &catalog.Submission{Kind: events.RoleRun, Files: []catalog.File{
		{Name: "log", Role: "raw"}, {Name: "result", Role: events.RoleRun},
	}}
	if got := v.MainFile().Name; got != "result" {
		t.Errorf("the main file is %q", got)
	}
	if file, found := v.File(events.RoleSidecar); found {
		t.Errorf("a run has the sidecar %+v", file)
	}
	bare := &catalog.Submission{Kind: events.RoleTable, SHA256: digest.Of(nil)}
	if bare.MainFile() != (catalog.File{}) || bare.Subject().Name != events.AboutTable {
		t.Errorf("a bare digest has the file %+v and the subject %+v", bare.MainFile(), bare.Subject())
	}
}

func TestStandingAndFitness(t *testing.T) {
	imported := []catalog.Review{{Approve: true, Admission: events.Serving, Imported: true}}
	for _, test := range []struct {
		catalog.Submission
		standing, unfit string
	}{
		{
			Submission: catalog.Submission{Status: ledger.Submitted, Disputed: true, Borrowed: true},
			standing:   "submitted, disputed and borrowed", unfit: "not reviewed yet",
		},
		{
			Submission: catalog.Submission{Status: ledger.Reviewed, Admission: events.Serving, Current: true, Reviews: imported},
			standing:   "reviewed for serving (imported), current",
		},
		{
			Submission: catalog.Submission{Status: ledger.Reviewed, Admission: events.Serving, Files: []catalog.File{{Redacted: true}}},
			standing:   "reviewed for serving, not current", unfit: "have been redacted",
		},
		{
			Submission: catalog.Submission{Status: ledger.Withdrawn, Ban: events.BanBytes, Reason: "wrong"},
			standing:   "withdrawn, ban: bytes", unfit: "is withdrawn: wrong",
		},
		{
			Submission: catalog.Submission{Status: ledger.Superseded, Successor: "0123456789abcdef", Reason: "old"},
			standing:   "superseded, successor 0123456789ab", unfit: "is superseded: old",
		},
	} {
		if got := test.Standing(); got != test.standing {
			t.Errorf("the standing is %q, want %q", got, test.standing)
		}
		err := test.Unfit()
		if (err == nil) != (test.unfit == "") || (err != nil && !strings.Contains(err.Error(), test.unfit)) {
			t.Errorf("%s: Unfit gives %v, want %q", test.standing, err, test.unfit)
		}
	}
}

func TestBriefCutsOnlyWhatIsVeryLarge(t *testing.T) {
	small := (&catalog.Submission{Findings: make([]events.Finding, 20)}).Brief()
	large := (&catalog.Submission{Findings: make([]events.Finding, 2000), BadRows: events.RowList{1}}).Brief()
	if len(small.Findings) != 20 || len(large.Findings) != 10 || large.BadRows != nil {
		t.Errorf("%d and %d findings are left, and the rows %v", len(small.Findings), len(large.Findings), large.BadRows)
	}
}

func TestEachWarningIsListedOnce(t *testing.T) {
	v := &catalog.Submission{Findings: []events.Finding{
		{Rule: "b", Severity: events.Warning}, {Rule: "c", Severity: events.Note},
		{Rule: "a", Severity: events.Warning}, {Rule: "b", Severity: events.Warning},
	}}
	if got := v.Warnings(); !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("got %v", got)
	}
}
