package projections

import (
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// Resolve finds the submission that a REF names, as it stood at a size of the log.
// The id of an event about a submission names that submission.
func (s *State) Resolve(ref catalog.Ref, size int64, intent catalog.Intent) (ledger.Submission, bool, error) {
	var candidates []ledger.Submission
	for _, event := range matching(s.tx, loggedEvents, ref) {
		if event.Submission != 0 && event.Index < size {
			submission, _ := s.SubmissionAt(event.Submission, size)
			candidates = append(candidates, submission)
		}
	}
	for _, numbers := range matching(s.tx, byTable, ref) {
		candidates = append(candidates, choose(s.allAt(numbers, size), intent)...)
	}
	slices.SortFunc(candidates, func(a, b ledger.Submission) int { return int(a.Number - b.Number) })
	switch candidates = slices.CompactFunc(candidates, func(a, b ledger.Submission) bool { return a.Number == b.Number }); len(candidates) {
	case 0:
		return ledger.Submission{}, false, nil
	case 1:
		return candidates[0], true, nil
	}
	var list strings.Builder
	for _, c := range candidates[:min(len(candidates), 20)] {
		fmt.Fprintf(&list, "\n  %s  %s  table %s  %s", c.Subject().Digest.SHA256, c.Standing.Status, c.Table.Short(), c.Submitter)
	}
	return ledger.Submission{}, false, fault.Refused.Errorf("%s is ambiguous: it matches %d submissions:%s", ref, len(candidates), &list).
		Hintf("name one of them by its id")
}

// Claims describes every submission of a table, oldest first.
func (s *State) Claims(table digest.Digest) (views []*catalog.Submission) {
	for _, n := range s.WithTable(table) {
		views = append(views, s.View(s.Submission(n), s.Tree.Size()))
	}
	return views
}

func (s *State) allAt(numbers []ledger.Number, size int64) []ledger.Submission {
	var all []ledger.Submission
	for _, n := range numbers {
		if submission, made := s.SubmissionAt(n, size); made {
			all = append(all, submission)
		}
	}
	return all
}

func choose(claims []ledger.Submission, intent catalog.Intent) []ledger.Submission {
	where := func(keep func(ledger.Standing) bool) []ledger.Submission {
		return slices.DeleteFunc(slices.Clone(claims), func(c ledger.Submission) bool { return !keep(c.Standing) })
	}
	live := where(func(s ledger.Standing) bool { return s.Status.IsLive() })
	banning := where(ledger.Standing.BansTable)
	last := claims[max(0, len(claims)-1):]
	var preferences [][]ledger.Submission
	switch intent {
	case catalog.ToRead:
		reviewed := where(func(s ledger.Standing) bool { return s.Status == ledger.Reviewed })
		preferences = append(preferences, where(func(s ledger.Standing) bool { return s.Current }),
			reviewed[:min(1, len(reviewed))], live, banning[max(0, len(banning)-1):])
	case catalog.ToChange:
		preferences = append(preferences, live, banning[max(0, len(banning)-1):])
	case catalog.ToReinstate:
		preferences = append(preferences, banning, where(func(s ledger.Standing) bool { return !s.Status.IsLive() }))
	}
	for _, preferred := range preferences {
		if len(preferred) > 0 {
			return preferred
		}
	}
	return last
}

// FindEvents returns the indexes of the events whose ids the REF matches.
func (s *State) FindEvents(ref catalog.Ref) []int64 {
	var indexes []int64
	for _, event := range matching(s.tx, loggedEvents, ref) {
		indexes = append(indexes, event.Index)
	}
	return indexes
}

// matching returns the records whose keys, which are digests, the REF matches.
func matching[T any](tx *kv.Tx, table *kv.Records[T], ref catalog.Ref) (found []T) {
	prefix, _ := hex.DecodeString(string(ref[:len(ref)&^1]))
	if len(prefix) == len(digest.Digest{}) {
		if record, ok := table.Get(tx, prefix); ok {
			found = append(found, record)
		}
		return found
	}
	for key, record := range table.Scan(tx, prefix) {
		if ref.Matches(digest.Digest(key)) {
			found = append(found, record)
		}
	}
	return found
}
