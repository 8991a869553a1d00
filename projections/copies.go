package projections

import (
	"cmp"
	"maps"
	"slices"

	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
)

// Two indexes find the tables that share rows with a new one. A few of every table's row hashes come from its sketch.
// All the rows of a banned table come from its bytes, which the fold never opens: the service adds them when it can.
var (
	bySketch    = kv.Scattered("sketches", kv.ListOf(kv.Int[ledger.Number]))
	byBannedRow = kv.Scattered("banned-rows", kv.ListOf(kv.Int[ledger.Number]))
	readBans    = kv.Scattered("read-bans", kv.Bool)
	readUpTo    = kv.Scattered("read-up-to", kv.Int[int64]) // every ban up to this index has been read
)

const (
	indexedOfSketch = 4
	// maxSharers bounds a list where thousands of tables have one row in common.
	maxSharers = 32
)

func (s *State) addSharer(index *kv.Records[[]ledger.Number], hash []byte, n ledger.Number) {
	if numbers, _ := index.Get(s.tx, hash); len(numbers) < maxSharers && !slices.Contains(numbers, n) {
		index.Put(s.tx, hash, append(numbers, n))
	}
}

func (s *State) putSketch(n ledger.Number, sketch []byte) {
	for hash := range slices.Chunk(sketch[:min(len(sketch), 8*indexedOfSketch)], 8) {
		s.addSharer(bySketch, hash, n)
	}
}

// UnreadBans lists the banned tables whose rows are not in the index, and the index of the last ban.
func (s *State) UnreadBans() (unread []ledger.Number, upTo int64) {
	read, _ := readUpTo.Get(s.tx, onlyKey)
	if read == s.summary.LastBan {
		return nil, 0
	}
	for n, own := range s.slots(0, s.Archive().Submissions) {
		if own.has(isBanned) && own.changed() > read && own.facets() != 0 {
			if done, _ := readBans.Get(s.tx, kv.Number(int64(n))); !done {
				unread = append(unread, n)
			}
		}
	}
	return unread, s.summary.LastBan
}

// PutBannedRows adds row hashes of a banned table. last says that there are no more.
func (s *State) PutBannedRows(n ledger.Number, hashes []uint64, last bool) {
	for _, hash := range hashes {
		s.addSharer(byBannedRow, kv.Number(int64(hash)), n)
	}
	if last {
		readBans.Put(s.tx, kv.Number(int64(n)), true)
	}
}

// MarkBansRead takes the index that UnreadBans gave.
func (s *State) MarkBansRead(upTo int64) { readUpTo.Put(s.tx, onlyKey, upTo) }

// Sharers lists the tables that may share many rows with one, given its smallest row hashes in order.
// A single row in common is chance.
func (s *State) Sharers(smallest []uint64) (sharers []ledger.Submission) {
	const ofSketch, most = 16, 64
	hits := map[ledger.Number]int{}
	for i, hash := range smallest {
		var banned, sketched []ledger.Number
		if s.summary.LastBan > 0 {
			banned, _ = byBannedRow.Get(s.tx, kv.Number(int64(hash)))
		}
		if i < ofSketch {
			sketched, _ = bySketch.Get(s.tx, kv.Number(int64(hash)))
		}
		for _, n := range slices.Compact(slices.Sorted(slices.Values(append(banned, sketched...)))) {
			hits[n]++
		}
	}
	for _, n := range slices.SortedFunc(maps.Keys(hits), func(a, b ledger.Number) int { return cmp.Or(hits[b]-hits[a], int(a-b)) }) {
		if hits[n] >= min(2, len(smallest)) && len(sharers) < most {
			sharers = append(sharers, s.Submission(n))
		}
	}
	return sharers
}
