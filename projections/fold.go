package projections

import (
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
	change, err := s.decide(event, ledger.Position{Index: s.Tree.Size(), Time: entry.Leaf.Time})
	switch {
	case entry.Index != s.Tree.Size():
		err = fault.Integrity.Errorf("it stands where event %d is due", s.Tree.Size())
	case entry.Leaf.Time < s.EarliestTime(event):
		err = fault.Integrity.Errorf("its time is before that of the event ahead of it")
	case err == nil && change.Repeats != nil:
		err = fault.Integrity.Errorf("it repeats event %d", *change.Repeats)
	}
	if err != nil {
		return Violation(entry, err)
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
	return fault.Integrity.Errorf("event %d (%s) should not be in the log: %v", entry.Index, entry.Leaf.Event.Short(), cause).
		Hintf("if a newer fpm wrote the archive, upgrade; otherwise do not trust it from this event on, and tell its operator")
}

// Record logs an event with the change that Decide gave for it.
func (s *State) Record(event *events.Event, leaf merkle.Leaf, change ledger.Change) {
	entry := logged{Index: s.Tree.Size()}
	if len(change.Submissions) > 0 && len(change.Members) == 0 && event.Upgrade == nil && event.Confirm == nil {
		entry.Submission = change.Submissions[0].Number
	}
	loggedEvents.Put(s.tx, event.ID[:], entry)
	s.Tree.Append(leaf)
	s.summary.Archive, s.summary.Time = change.Archive, leaf.Time
	s.recordGovernance(event, entry.Index, change)
	s.recordHardware(event, leaf, entry.Index, change)
	for _, submission := range change.Submissions {
		s.putSubmission(submission, entry.Index)
	}
	if event.Submit != nil {
		s.putListing(change.Submissions[0], event, leaf.Time)
	}
	s.shelve(change.Submissions, event)
	s.recordEnding(entry.Index, leaf.Time, change.Submissions)
	summaries.Put(s.tx, onlyKey, s.summary)
}

func (s *State) putSubmission(after *ledger.Submission, index int64) {
	n := after.Number
	var before ledger.Standing
	if after.Index == index {
		byTable.Put(s.tx, after.Table[:], append(s.WithTable(after.Table), n))
		if after.Relation == events.Derived {
			derived.Put(s.tx, kv.Number(int64(after.Source)), append(s.DerivedFrom(after.Source), n))
		}
		if !after.IsBare() {
			byMeasurements.Put(s.tx, after.Fingerprint[:], append(s.WithMeasurements(after.Fingerprint), n))
		}
	} else {
		before = s.Submission(n).Standing
		earlier.Put(s.tx, kv.Number(index, int64(n)), before)
	}
	submissions.Put(s.tx, kv.Number(int64(n)), *after)
	if after.Standing.Ban == events.BanMeasurements {
		s.summary.LastBan = index
	}

	for _, key := range after.Configuration {
		if after.Standing.Current && !before.Current {
			current.Put(s.tx, key[:], n)
		} else if before.Current && !after.Standing.Current && s.Current(key) == n {
			current.Delete(s.tx, key[:])
		}
	}
	for _, key := range rejectionKeys(before, n) {
		rejections.Delete(s.tx, key)
	}
	for _, key := range rejectionKeys(after.Standing, n) {
		rejections.Put(s.tx, key, true)
	}
}

func rejectionKeys(standing ledger.Standing, n ledger.Number) (keys [][]byte) {
	for _, verdict := range standing.Verdicts {
		if !verdict.Approve && standing.Status == ledger.Rejected {
			member := digest.Of([]byte(verdict.Member))
			keys = append(keys, append(member[:], kv.Number(int64(n))...))
		}
	}
	return keys
}
