// Package projections folds events into bbolt and answers questions from the result: the catalog, the REVIEWED and
// WITHDRAWN sets and the members. All of it can be thrown away and folded again from the log.
package projections

import (
	"slices"
	"sort"

	"example.com/fpm/digest"
	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/store"
)

// State is the projections within one transaction. It implements ledger.State.
type State struct {
	Tree    *store.Tree
	tx      *kv.Tx
	summary summary

	// These cache what the transaction has read.
	members   map[string]ledger.Member // by folded name
	citations map[citationKey]citation
}

// Open reads the projections that tx holds.
func Open(tx *kv.Tx) *State {
	s := &State{tx: tx, Tree: store.OpenTree(tx), members: map[string]ledger.Member{}}
	s.summary, _ = summaries.Get(tx, onlyKey)
	return s
}

// Time is the log's time at its last event, in Unix milliseconds.
func (s *State) Time() int64 { return s.summary.Time }

// Archive implements ledger.State.
func (s *State) Archive() ledger.Archive { return s.summary.Archive }

// Root implements ledger.State.
func (s *State) Root(size int64) (digest.Digest, bool) { return s.Tree.Root(size) }

// Submission implements ledger.State.
func (s *State) Submission(n ledger.Number) ledger.Submission {
	return submissions.Need(s.tx, kv.Number(int64(n)))
}

// IndexOf finds an event in the log.
func (s *State) IndexOf(id digest.Digest) (int64, bool) {
	event, found := loggedEvents.Get(s.tx, id[:])
	return event.Index, found
}

// NumberOf implements ledger.State.
func (s *State) NumberOf(id digest.Digest) (ledger.Number, bool) {
	event, _ := loggedEvents.Get(s.tx, id[:])
	return event.Submission, event.Submission != 0 && s.Submission(event.Submission).ID == id
}

// WithTable implements ledger.State.
func (s *State) WithTable(table digest.Digest) []ledger.Number {
	numbers, _ := byTable.Get(s.tx, table[:])
	return numbers
}

// WithMeasurements implements ledger.State.
func (s *State) WithMeasurements(fingerprint digest.Digest) []ledger.Number {
	numbers, _ := byMeasurements.Get(s.tx, fingerprint[:])
	return numbers
}

// DerivedFrom implements ledger.State.
func (s *State) DerivedFrom(n ledger.Number) []ledger.Number {
	numbers, _ := derived.Get(s.tx, kv.Number(int64(n)))
	return numbers
}

// Touched lists the submissions that an event made or changed.
func (s *State) Touched(id digest.Digest) (numbers []ledger.Number) {
	event, _ := loggedEvents.Get(s.tx, id[:])
	for key := range earlier.Scan(s.tx, kv.Number(event.Index)) {
		numbers = append(numbers, lastNumber(key))
	}
	for n := s.MadeBy(event.Index) + 1; n <= s.MadeBy(event.Index+1); n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

// MadeBy counts the submissions that the log had at a size.
func (s *State) MadeBy(size int64) ledger.Number {
	all := s.Archive().Submissions
	if size >= s.Tree.Size() {
		return all
	}
	isLater := func(i int) bool { return s.Submission(ledger.Number(i+1)).Index >= size }
	return ledger.Number(sort.Search(int(all), isLater))
}

// Current implements ledger.State.
func (s *State) Current(key digest.Digest) ledger.Number {
	n, _ := current.Get(s.tx, key[:])
	return n
}

// RejectedBy implements ledger.State.
func (s *State) RejectedBy(member string) []ledger.Number {
	var numbers []ledger.Number
	prefix := digest.Of([]byte(member))
	for key := range rejections.Scan(s.tx, prefix[:]) {
		numbers = append(numbers, lastNumber(key))
	}
	return numbers
}

// SubmissionAt returns a submission as it stood when the log had the given size, if it had been made by then.
func (s *State) SubmissionAt(n ledger.Number, size int64) (ledger.Submission, bool) {
	submission := s.Submission(n)
	if submission.Index >= size {
		return submission, false
	}
	for submission.Standing.Changed >= size {
		submission.Standing = earlier.Need(s.tx, kv.Number(submission.Standing.Changed, int64(n)))
	}
	return submission, true
}

// History lists the indexes of the events that made and changed a submission, oldest first.
func (s *State) History(submission ledger.Submission) []int64 {
	index := submission.Standing.Changed
	indexes := []int64{index}
	for index != submission.Index {
		index = earlier.Need(s.tx, kv.Number(index, int64(submission.Number))).Changed
		indexes = append(indexes, index)
	}
	slices.Reverse(indexes)
	return indexes
}
