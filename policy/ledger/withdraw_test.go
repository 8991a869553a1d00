package ledger_test

import (
	"errors"
	"strings"
	"testing"

	"example.com/fpm/events"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/store/merkle"
)

// replay folds an event in as if an earlier release had logged it.
func (a *archive) replay(event *events.Event) error {
	if _, err := event.Encode(); err != nil {
		return err
	}
	return a.state.Replay(merkle.Entry{Index: a.state.Tree.Size(), Leaf: merkle.Leaf{Event: event.ID, Time: a.now}}, event)
}

func (a *archive) upgrade() *events.Event {
	predicate := events.Predicate{Upgrade: &events.Upgrade{Rules: ledger.Version}}
	return a.draft("admin", predicate, events.About(events.AboutArchive, a.state.Archive().ID))
}

func (a *archive) withdrawRows(by string, rows events.RowList, numbers ...int) *events.Event {
	event := a.withdraw(by, events.BanMeasurements, a.about(numbers...)...)
	event.Withdraw.Rows = rows
	return event
}

func (a *archive) derive(parent, table int) error {
	event := a.submission("lab-a", table, 0)
	event.Submit.Source = events.Source{Relation: events.Derived, Submission: a.about(parent)[0].Digest.SHA256}
	return a.send(event)
}

func (a *archive) standing(n int) ledger.Standing {
	return a.state.Submission(ledger.Number(n)).Standing
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Fatalf("got %v, want a refusal with %q", err, word)
		}
	}
}

func TestOnlyAnIndependentReviewerWeakensAnothersWithdrawal(t *testing.T) {
	for _, upgraded := range []bool{false, true} {
		withArchive(t, 1, func(a *archive) {
			if upgraded {
				must(t, a.send(a.upgrade()))
			}
			must(t, a.submit("lab-a", 0, 0), a.send(a.review("r1", 1, "serving")), a.send(a.withdrawRows("r1", nil, 1)))
			refused(t, a.send(a.withdrawRows("lab-a", events.RowList{1}, 1)), "may not weaken")
			refused(t, a.send(a.withdrawRows("colleague", events.RowList{1}, 1)), "may not weaken")
			must(t, a.send(a.withdrawRows("r2", events.RowList{1, 2}, 1)))
			refused(t, a.send(a.withdrawRows("lab-a", events.RowList{2, 3}, 1)), "may not weaken")
		})
	}
}

func TestBanningMoreDoesNotMakeAWithdrawalTheLabsOwn(t *testing.T) {
	withArchive(t, 1, func(a *archive) {
		must(t, a.submit("lab-a", 0, 0), a.send(a.review("r1", 1, "serving")), a.send(a.withdrawRows("r1", events.RowList{1, 2}, 1)))
		reason := a.standing(1).Reason
		if err := a.send(a.withdrawRows("lab-a", nil, 1)); !errors.Is(err, ledger.ErrNeedsUpgrade) {
			t.Fatalf("before the upgrade: %v", err)
		}
		must(t, a.send(a.upgrade()), a.send(a.withdrawRows("lab-a", nil, 1)))
		if got := a.standing(1); got.Reason != reason || got.BadRows != nil {
			t.Errorf("it has the reason %q and the bad rows %v", got.Reason, got.BadRows)
		}
		refused(t, a.send(a.withdrawRows("lab-a", events.RowList{3}, 1)), "may not weaken")
	})
}

func TestAReviewerTakesOverALabsWithdrawal(t *testing.T) {
	withArchive(t, 1, func(a *archive) {
		must(t, a.send(a.upgrade()), a.submit("lab-a", 0, 0), a.send(a.review("r1", 1, "serving")))
		must(t, a.send(a.withdrawRows("lab-a", nil, 1)), a.send(a.withdrawRows("r1", nil, 1)))
		refused(t, a.send(a.withdrawRows("lab-a", events.RowList{1}, 1)), "may not weaken")
		refused(t, a.send(a.withdrawRows("r2", nil, 1)), "was withdrawn")
	})
}

func TestAnEventReplaysUnderTheRulesOfItsTime(t *testing.T) {
	withArchive(t, 1, func(a *archive) {
		must(t, a.submit("lab-a", 0, 0), a.send(a.review("r1", 1, "serving")), a.send(a.withdrawRows("r1", nil, 1)))
		must(t, a.replay(a.withdrawRows("lab-a", events.RowList{1}, 1)))
		must(t, a.send(a.withdrawRows("r1", nil, 1)), a.send(a.upgrade()))
		refused(t, a.replay(a.withdrawRows("lab-a", events.RowList{1}, 1)), "should not be in the log")
	})
}

func TestABanNamesEachLiveDescendantUntilItIsIncludedOrSpared(t *testing.T) {
	withArchive(t, 1, func(a *archive) {
		must(t, a.submit("lab-a", 0, 0), a.derive(1, 2), a.derive(2, 4), a.derive(1, 6))
		must(t, a.send(a.withdraw("lab-a", events.BanNone, a.about(2)...)))
		grandchild, child := a.about(3)[0].Digest.SHA256.String(), a.about(4)[0].Digest.SHA256.String()
		refused(t, a.send(a.withdrawRows("r1", nil, 1)), grandchild, child)

		sparing := func(numbers ...int64) *events.Event {
			event := a.withdrawRows("r1", nil, 1, 4)
			event.Withdraw.Spared = events.Select(numbers)
			return event
		}
		refused(t, a.send(sparing(3)), "version 2")
		must(t, a.send(a.upgrade()))
		refused(t, a.send(sparing(3, 4)), "cannot be spared")
		must(t, a.send(sparing(3)))
		if got := a.standing(3); got.Status != ledger.Submitted || len(got.SparedFrom) != 2 {
			t.Errorf("the grandchild is %s, and spared from %v", got.Status, got.SparedFrom)
		}
	})
}

func TestCopiesBesideBadRowsLoseOnlyTheirBytes(t *testing.T) {
	withArchive(t, 1, func(a *archive) {
		must(t, a.send(a.upgrade()), a.submit("lab-a", 0, 0), a.derive(1, 2))
		must(t, a.send(a.withdrawRows("r1", events.RowList{2}, 1, 2)))
		if got := a.standing(2); got.Ban != events.BanBytes || got.BadRows != nil {
			t.Errorf("the copy has the ban %s and the bad rows %v", got.Ban, got.BadRows)
		}
	})
}
