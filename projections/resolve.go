package projections

import (
	"cmp"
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
		candidates = append(candidates, s.chooseClaims(numbers, size, intent)...)
	}
	slices.SortFunc(candidates, func(a, b ledger.Submission) int { return cmp.Compare(a.Number, b.Number) })
	candidates = slices.CompactFunc(candidates, func(a, b ledger.Submission) bool { return a.Number == b.Number })
	switch len(candidates) {
	case 0:
		return ledger.Submission{}, false, nil
	case 1:
		return candidates[0], true, nil
	default:
		return ledger.Submission{}, false, ambiguous(ref, candidates)
	}
}

func ambiguous(ref catalog.Ref, candidates []ledger.Submission) error {
	const mostListed = 20
	var list strings.Builder
	for _, c := range candidates[:min(len(candidates), mostListed)] {
		id := c.Subject().Digest.SHA256
		fmt.Fprintf(&list, "\n  %s  %s  table %s  %s", id, c.Standing.Status, c.Table.Short(), c.Submitter)
	}
	return fault.Refused.Errorf("%s is ambiguous: it matches %d submissions:%s", ref, len(candidates), &list).
		Hintf("name one of them by its id")
}

// Claims describes every submission of a table, oldest first.
func (s *State) Claims(table digest.Digest) (views []*catalog.Submission) {
	for _, n := range s.WithTable(table) {
		views = append(views, s.View(s.Submission(n), s.Tree.Size()))
	}
	return views
}

// chooseClaims returns those of a table's claims that its digest meant at a size of the log.
func (s *State) chooseClaims(numbers []ledger.Number, size int64, intent catalog.Intent) []ledger.Submission {
	var claims []ledger.Submission
	for _, n := range numbers {
		if submission, made := s.SubmissionAt(n, size); made {
			claims = append(claims, submission)
		}
	}
	return catalog.Choose(claims, intent, func(c ledger.Submission) catalog.Claim {
		return catalog.Claim{Status: c.Standing.Status, Current: c.Standing.Current, BansTable: c.Standing.BansTable()}
	})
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
	wholeBytes := ref[:len(ref)-len(ref)%2]
	prefix, _ := hex.DecodeString(string(wholeBytes))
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
