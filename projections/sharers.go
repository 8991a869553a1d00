package projections

import (
	"maps"
	"slices"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/trace"
	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
)

// votes counts the keys that each table has in common with one.
type votes map[ledger.Number]int

func (v votes) add(s *State, index *kv.Records[[]ledger.Number], key int64) {
	numbers, _ := index.Get(s.tx, kv.Number(key))
	for _, n := range numbers {
		v[n]++
	}
}

func (s *State) vote(index *kv.Records[[]ledger.Number], keys []trace.Key) votes {
	v := votes{}
	for _, key := range keys {
		v.add(s, index, int64(key))
	}
	return v
}

// best lists the tables with the most votes.
func (v votes) best() (best []ledger.Number) {
	byVotes := map[int][]ledger.Number{}
	for n, count := range v {
		byVotes[count] = append(byVotes[count], n)
	}
	for _, count := range slices.Backward(slices.Sorted(maps.Keys(byVotes))) {
		slices.Sort(byVotes[count])
		best = append(best, byVotes[count]...)
		if len(best) >= maxCandidates {
			return best[:maxCandidates]
		}
	}
	return best
}

// Candidates lists the tables, banned or not, that may have half of their rows in one, or the reverse.
func (s *State) Candidates(t trace.Trace) []ledger.Number {
	exact, pairs := t.Probes()
	return distinct(s.vote(byKey, exact).best(), s.vote(byKey, pairs).best())
}

func distinct(lists ...[]ledger.Number) []ledger.Number {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

// Sharers lists the tables that are worth comparing in full with one. It takes the start of that table's trace, the
// number of its rows and its smallest row hashes. Its work does not grow with the archive.
func (s *State) Sharers(t trace.Trace, rows int64, smallest []uint64) (sharers []ledger.Number) {
	p := s.progress()
	candidates := distinct(s.Candidates(t), p.RecentBans)
	var byRows votes
	var probedRows int
	if len(p.RecentBans) > 0 {
		rowKeys := t.BannedRowProbes()
		byRows = s.vote(byBannedKey, rowKeys)
		probedRows = len(rowKeys)
		candidates = distinct(candidates, byRows.best())
	}
	if p.OlderBans > 0 {
		candidates = distinct(candidates, s.vote(byBannedKey, t.BannedPairProbes()).best())
	}
	const largeShare = 8 // a very large table is compared in full if it has more than 1 in this many probed rows
	for _, n := range candidates {
		other := s.Submission(n)
		// The sample of a very large table may have none of the rows in common.
		isLarge := other.Rows > BannedSampleRows && other.Standing.Ban == events.BanMeasurements
		if (isLarge && byRows[n] > probedRows/largeShare) || s.Resembles(t, rows, other) {
			sharers = append(sharers, n)
		}
	}
	unread := slices.DeleteFunc(s.WithSketchHashes(smallest), s.HasSample)
	return append(sharers, unread...)
}

// Resembles compares the start of a trace, of a table with so many rows, with another table's sample.
func (s *State) Resembles(t trace.Trace, rows int64, other ledger.Submission) bool {
	sample := s.Sample(other.Number)
	bothWhole := int64(len(t)) == rows && int64(len(sample)) == other.Rows
	return trace.Resembles(t, sample, bothWhole)
}
