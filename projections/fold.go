package projections

import (
	"errors"
	"fmt"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/store/merkle"
)

// Decide asks what a new event would change if it were logged next, at the given time.
func (s *State) Decide(event *events.Event, time int64) (ledger.Change, error) {
	return s.decide(event, ledger.Position{Index: s.Tree.Size(), Time: time, IsNew: true})
}

func (s *State) decide(event *events.Event, at ledger.Position) (ledger.Change, error) {
	if index, found := s.IndexOf(event.ID); found {
		return ledger.Change{Repeats: &index}, nil
	}
	return ledger.Decide(s, event, at)
}

// Replay folds in the next entry of a log, which is a fault in the log unless the rules accept it.
func (s *State) Replay(entry merkle.Entry, event *events.Event) error {
	if due := s.Tree.Size(); entry.Index != due {
		return Violation(entry, fmt.Errorf("it stands where event %d is due", due))
	}
	if entry.Leaf.Time < s.EarliestTime(event) {
		return Violation(entry, errors.New("its time is before that of the event ahead of it"))
	}
	change, err := s.decide(event, ledger.Position{Index: entry.Index, Time: entry.Leaf.Time})
	if err != nil {
		return Violation(entry, err)
	}
	if change.Repeats != nil {
		return Violation(entry, fmt.Errorf("it repeats event %d", *change.Repeats))
	}
	s.Record(event, entry.Leaf, change)
	return nil
}

// EarliestTime is the earliest time at which the event could be logged next.
func (s *State) EarliestTime(event *events.Event) int64 {
	return ledger.EarliestTime(s.Archive(), event, s.Tree.Size(), s.Time())
}

// Violation reports an entry that should not be in the log.
func Violation(entry merkle.Entry, cause error) error {
	return fault.Integrity.
		Errorf("event %d (%s) should not be in the log: %v", entry.Index, entry.Leaf.Event.Short(), cause).
		Hintf("if a newer fpm wrote the archive, upgrade; " +
			"otherwise do not trust it from this event on, and tell its operator")
}

// Record logs an event with the change that Decide gave for it.
func (s *State) Record(event *events.Event, leaf merkle.Leaf, change ledger.Change) {
	entry := logged{Index: s.Tree.Size()}
	// These change submissions only as a consequence, so their ids name none.
	isGovernance := len(change.Members) > 0 || event.Upgrade != nil || event.Confirm != nil
	if len(change.Submissions) > 0 && !isGovernance {
		entry.Submission = change.Submissions[0].Number
	}
	loggedEvents.Put(s.tx, event.ID[:], entry)
	s.Tree.Append(leaf)
	s.summary.Time = leaf.Time
	change.Apply(&recorder{State: s, event: event, index: entry.Index, time: leaf.Time})
	s.recordGovernance(event, entry.Index)
	if event.Submit != nil {
		s.putListing(change.Submissions[0], event, leaf.Time)
	}
	s.updateIndex(change.Submissions, event)
	s.recordEnding(entry.Index, leaf.Time, change.Submissions)
	summaries.Put(s.tx, onlyKey, s.summary)
}

// putSubmission stores a submission as the event at an index made it or left it.
func (s *State) putSubmission(after *ledger.Submission, index int64) {
	n := after.Number
	var before ledger.Standing
	if after.Index == index {
		s.addToLookups(after)
	} else {
		before = s.Submission(n).Standing
		earlier.Put(s.tx, kv.Number(index, int64(n)), before)
	}
	submissions.Put(s.tx, kv.Number(int64(n)), *after)
	if after.Standing.Ban == events.BanMeasurements {
		s.summary.LastBan = index
	}
	s.updateCurrent(after, before.Current)
	for _, key := range rejectionKeys(before, n) {
		rejections.Delete(s.tx, key)
	}
	for _, key := range rejectionKeys(after.Standing, n) {
		rejections.Put(s.tx, key, true)
	}
}

// addToLookups lets a new submission be found by its table, its parent and its measurements.
func (s *State) addToLookups(added *ledger.Submission) {
	n := added.Number
	byTable.Put(s.tx, added.Table[:], append(s.WithTable(added.Table), n))
	if added.Relation == events.Derived {
		derived.Put(s.tx, kv.Number(int64(added.Source)), append(s.DerivedFrom(added.Source), n))
	}
	if !added.IsBare() {
		byMeasurements.Put(s.tx, added.Fingerprint[:], append(s.WithMeasurements(added.Fingerprint), n))
	}
}

func (s *State) updateCurrent(after *ledger.Submission, wasCurrent bool) {
	if after.Standing.Current == wasCurrent {
		return
	}
	for _, key := range after.Configuration {
		switch {
		case after.Standing.Current:
			current.Put(s.tx, key[:], after.Number)
		case s.Current(key) == after.Number: // else the same event has given the key to a successor
			current.Delete(s.tx, key[:])
		}
	}
}

// rejectionKeys lists the entries that a submission has in rejections.
func rejectionKeys(standing ledger.Standing, n ledger.Number) (keys [][]byte) {
	if standing.Status != ledger.Rejected {
		return nil
	}
	for _, verdict := range standing.Verdicts {
		if !verdict.Approve {
			member := digest.Of([]byte(verdict.Member))
			keys = append(keys, append(member[:], kv.Number(int64(n))...))
		}
	}
	return keys
}
