package projections_test

import (
	"fmt"
	"strings"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/store/merkle"
)

func TestASubmissionCanBeSeenAsItStoodAtEverySize(t *testing.T) {
	withArchive(t, func(a *archive) {
		old := a.submit("lab-a", made{seed: 1})
		a.approve(old)
		successor := a.submit("lab-a", made{seed: 2})
		a.approve(successor)
		supersession := a.supersede(old, successor)

		if _, existed := a.SubmissionAt(old, 5); existed {
			t.Error("it is there before its submit event")
		}
		for size, want := range map[int64]string{
			6:  "submitted",
			7:  "reviewed for serving, current",
			9:  "reviewed for serving, current",
			10: "superseded, successor " + a.Submission(successor).ID.String()[:12],
		} {
			same(t, fmt.Sprint("at size ", size), a.view(old, size).Standing(), want)
		}
		same(t, "the successor before", a.view(successor, 9).Standing(), "reviewed for serving, not current")
		same(t, "the current one", a.Current(hash("", "")), "2")
		same(t, "the history", a.History(a.Submission(old)), "[5 6 9]")
		same(t, "what the supersession touched", a.Touched(supersession.ID), "[1 2]")
		same(t, "what a submission touched", a.Touched(a.Submission(successor).ID), "[2]")
		same(t, "the counts", []ledger.Number{a.MadeBy(5), a.MadeBy(6), a.MadeBy(7), a.MadeBy(8)}, "[0 1 1 2]")
		same(t, "what is live since the supersession", a.LiveSince(9), "[2]")
	})
}

func TestEndingsAreNewestFirstAndKeepTheirOwnMoment(t *testing.T) {
	withArchive(t, func(a *archive) {
		first, second := a.submit("lab-a", made{seed: 1}), a.submit("lab-a", made{seed: 2})
		a.withdraw("lab-a", events.BanNone, a.about(first), a.about(second))
		a.do("admin", events.Predicate{Reinstate: &events.Reinstate{Reason: "a mistake"}}, a.about(first))
		a.withdraw("reviewer", events.BanBytes, events.About(events.AboutTable, tableDigest(3)))
		var got []string
		for _, e := range a.Endings() {
			got = append(got, fmt.Sprintf("event %d ends %d: %d is %s", e.Index, e.Count, e.First.Number, e.First.Status))
		}
		same(t, "the endings", strings.Join(got, "; "), "event 9 ends 1: 3 is withdrawn; event 7 ends 2: 1 is withdrawn")
	})
}

func TestReplayRefusesWhatShouldNotBeInALog(t *testing.T) {
	withArchive(t, func(a *archive) {
		n := a.submit("lab-a", made{seed: 1})
		rejection := events.Predicate{Review: &events.Review{Reason: "no"}}
		refused := func(entry merkle.Entry, event *events.Event, want string) {
			t.Helper()
			size := a.size()
			err := a.Replay(entry, event)
			if !fault.Is(err, fault.Integrity) || !strings.Contains(err.Error(), want) || a.size() != size {
				t.Errorf("got %v, want an integrity error with %q and nothing folded", err, want)
			}
		}
		byLab := a.draft("lab-b", rejection, a.about(n))
		refused(a.entryOf(byLab), byLab, "should not be in the log")

		event := a.draft("reviewer", rejection, a.about(n))
		misplaced, early := a.entryOf(event), a.entryOf(event)
		misplaced.Index++
		early.Leaf.Time -= 2 * events.Lifetime.Milliseconds() // before it was signed
		refused(misplaced, event, "event 6 is due")
		refused(early, event, "its time is before")
		if err := a.Replay(a.entryOf(event), event); err != nil {
			t.Fatal(err)
		}
		refused(a.entryOf(event), event, "repeats event 6")
		same(t, "the reviewer's rejections", a.RejectedBy("reviewer"), "[1]")
	})
}

func TestPoliciesAreKeptForEverySize(t *testing.T) {
	withArchive(t, func(a *archive) {
		set := func(source []byte, subject []byte) {
			policy := &events.Policy{Name: "synthetic", Source: source}
			a.do("admin", events.Predicate{Policy: policy}, events.About(events.AboutPolicy, digest.Of(subject)))
		}
		set([]byte("one"), []byte("one"))
		set([]byte("two"), []byte("two"))
		set(nil, []byte("two"))
		for size, want := range map[int64]string{5: "[]", 6: "[one]", 7: "[two]", 8: "[]"} {
			var sources []string
			for _, policy := range a.PoliciesAt(size) {
				sources = append(sources, string(policy.Source))
			}
			same(t, fmt.Sprint("at size ", size), sources, want)
		}
	})
}

func TestAuthorityIsAMembersOwnEventsAndThoseOfAdmins(t *testing.T) {
	withArchive(t, func(a *archive) {
		a.submit("lab-b", made{seed: 1})
		a.enrol("second", events.Admin)
		settings := &events.Settings{Access: events.Public}
		a.do("admin", events.Predicate{Settings: settings}, events.About(events.AboutArchive, a.Archive().ID))
		same(t, "lab-b's authority", a.Authority("lab-b"), "[0 2 6 7]")
		same(t, "the last change", a.LastGovernance(), "7")
		same(t, "lab-b's bytes", a.Stored("lab-b"), "200")
	})
}

func TestARedactionShowsAtEverySize(t *testing.T) {
	withArchive(t, func(a *archive) {
		n := a.submit("lab-a", made{seed: 1})
		a.withdraw("reviewer", events.BanBytes, a.about(n))
		sidecar := hash(events.RoleSidecar, 1)
		a.do("admin", events.Predicate{Redact: &events.Redact{Reason: "private"}}, events.About(events.AboutFile, sidecar))
		before := a.view(n, 6)
		if !before.IsRedacted(sidecar) || before.MainFile().Redacted || !a.Redacted()[sidecar] {
			t.Errorf("the files are %+v, want only the sidecar redacted", before.Files)
		}
	})
}
