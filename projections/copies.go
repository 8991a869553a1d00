package projections

import (
	"slices"

	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/trace"
	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
)

// These records find the tables that share rows with one. The fold writes the first two. The others come from the
// tables' bytes, which the fold never opens: the server adds them, and keeps count of how far it has come.
var (
	bySketch   = kv.Scattered("sketches", numberList)
	dependants = kv.Scattered("dependants", numberList) // the submissions that declare one as their source

	samples     = &kv.Table{Name: "samples"} // the start of a table's trace, by number
	byKey       = kv.Scattered("trace-keys", numberList)
	byBannedKey = kv.Scattered("banned-keys", numberList)
	readBans    = kv.Scattered("read-bans", kv.Bool) // whether all the keys of a banned table are in, by number
	progresses  = kv.Scattered("copy-progress", func(c *kv.Codec, p *progress) {
		kv.Int(c, &p.Tables)
		kv.Int(c, &p.Bans)
		numberList(c, &p.Unreadable)
		numberList(c, &p.RecentBans)
		kv.Int(c, &p.OlderBans)
	})
)

// progress says how far the records that come from bytes are up to date.
type progress struct {
	Tables     ledger.Number   // every submission up to this one has been read
	Bans       int64           // and every ban up to this index
	Unreadable []ledger.Number // the tables that were damaged when they were read
	RecentBans []ledger.Number // the newest banned tables, which are compared with every new one
	OlderBans  int64           // how many more there are, which only their keys find
}

const (
	indexedOfSketch = 4 // how many of the hashes in a sketch the fold indexes
	// SampleRows is how much of each table's trace is kept.
	SampleRows = 128
	// BannedSampleRows is how much of a banned table's trace is kept.
	BannedSampleRows = 8192

	// These bound the work for one table, however many others are like it.
	maxPerKey       = 64
	maxPerBannedKey = 1024
	maxRecentBans   = 128
	maxCandidates   = 64
)

func (s *State) progress() progress {
	p, _ := progresses.Get(s.tx, onlyKey)
	return p
}

// addToList adds a number to those under a key, unless there are too many.
func (s *State) addToList(index *kv.Records[[]ledger.Number], key int64, n ledger.Number, most int) {
	numbers, _ := index.Get(s.tx, kv.Number(key))
	if len(numbers) < most && !slices.Contains(numbers, n) {
		index.Put(s.tx, kv.Number(key), append(numbers, n))
	}
}

// putSketch records what a submit event says of where its measurements come from.
func (s *State) putSketch(n ledger.Number, sketch []byte) {
	hashes := trace.SketchHashes(sketch)
	s.PutSketchHashes(n, hashes[:min(len(hashes), indexedOfSketch)])
	source := s.Submission(n).Source
	if source != 0 {
		dependants.Put(s.tx, kv.Number(int64(source)), append(s.Dependants(source), n))
	}
}

// PutSketchHashes lets a table be found by hashes of its sketch, which is all there is of one that cannot be read.
func (s *State) PutSketchHashes(n ledger.Number, hashes []uint64) {
	for _, hash := range hashes {
		s.addToList(bySketch, int64(hash), n, maxPerKey)
	}
}

// WithSketchHashes lists the tables that are indexed under any of the hashes.
func (s *State) WithSketchHashes(hashes []uint64) []ledger.Number {
	votes := votes{}
	for _, hash := range hashes {
		votes.add(s, bySketch, int64(hash))
	}
	return votes.best()
}

// Dependants lists the submissions that declare one as their source, by any relation.
func (s *State) Dependants(n ledger.Number) []ledger.Number {
	numbers, _ := dependants.Get(s.tx, kv.Number(int64(n)))
	return numbers
}

// IdentityOf returns the identity of a submission that is not a bare digest.
func (s *State) IdentityOf(n ledger.Number) document.Object {
	key := listings.Need(s.tx, kv.Number(int64(n))).Identity
	identity, _ := document.ParseObject(s.tx.Get(identities, key[:]))
	return identity
}

// Sample returns the start of a table's trace, or nil if the table has not been read.
func (s *State) Sample(n ledger.Number) trace.Trace {
	encoded := s.tx.Get(samples, kv.Number(int64(n)))
	if encoded == nil {
		return nil
	}
	sample, err := trace.Parse(encoded)
	if err != nil {
		kv.Damaged("a table's sample is malformed")
	}
	return sample
}

// HasSample reports whether Sample would return one.
func (s *State) HasSample(n ledger.Number) bool { return s.tx.Get(samples, kv.Number(int64(n))) != nil }

// PutTrace indexes a submission's table. A run has an empty trace.
func (s *State) PutTrace(n ledger.Number, t trace.Trace) {
	if len(t) > 0 && !s.HasSample(n) {
		s.tx.Put(samples, kv.Number(int64(n)), t.Sample(SampleRows).Bytes())
		for _, key := range t.Keys() {
			s.addToList(byKey, int64(key), n, maxPerKey)
		}
	}
	if s.progress().Tables == n-1 {
		s.MarkTablesRead(n, nil)
	}
}

// TablesRead returns the number up to which every table has been read, and those of them that were damaged.
func (s *State) TablesRead() (upTo ledger.Number, unreadable []ledger.Number) {
	p := s.progress()
	return p.Tables, slices.DeleteFunc(p.Unreadable, s.HasSample)
}

// MarkTablesRead moves TablesRead on.
func (s *State) MarkTablesRead(upTo ledger.Number, unreadable []ledger.Number) {
	p := s.progress()
	p.Tables = max(p.Tables, upTo)
	p.Unreadable = append(p.Unreadable, unreadable...)
	progresses.Put(s.tx, onlyKey, p)
}

// LastBan is the index of the last event that banned measurements, or 0.
func (s *State) LastBan() int64 { return s.summary.LastBan }

// UnreadBans lists the banned tables whose rows are not in the index, and the index of the last ban.
// That is 0 if the index is up to date.
func (s *State) UnreadBans() (unread []ledger.Number, upTo int64) {
	read := s.progress().Bans
	if read == s.summary.LastBan {
		return nil, 0
	}
	for n, own := range s.slots(0, s.Archive().Submissions) {
		if !own.has(isBanned) || own.changed() <= read || own.facets() == 0 {
			continue
		}
		if done, _ := readBans.Get(s.tx, kv.Number(int64(n))); !done {
			unread = append(unread, n)
		}
	}
	return unread, s.summary.LastBan
}

// PutBannedKeys adds some of the keys of a banned table.
func (s *State) PutBannedKeys(n ledger.Number, keys []trace.Key) {
	for _, key := range keys {
		s.addToList(byBannedKey, int64(key), n, maxPerBannedKey)
	}
}

// PutBannedTrace marks a banned table as read. Call it once PutBannedKeys has had all the table's keys.
func (s *State) PutBannedTrace(n ledger.Number, t trace.Trace) {
	s.PutTrace(n, t)
	s.tx.Put(samples, kv.Number(int64(n)), t.Sample(BannedSampleRows).Bytes())
	readBans.Put(s.tx, kv.Number(int64(n)), true)
	p := s.progress()
	p.RecentBans = append(p.RecentBans, n)
	if len(p.RecentBans) > maxRecentBans {
		p.RecentBans = p.RecentBans[1:]
		p.OlderBans++
	}
	progresses.Put(s.tx, onlyKey, p)
}

// MarkBansRead notes that every ban up to an index, which UnreadBans gave, has been read.
func (s *State) MarkBansRead(upTo int64) {
	p := s.progress()
	p.Bans = upTo
	progresses.Put(s.tx, onlyKey, p)
}

// LiveSince lists the live submissions that were made or changed at an index or later.
func (s *State) LiveSince(index int64) (live []ledger.Number) {
	if index >= s.Tree.Size() {
		return nil
	}
	for n, own := range s.slots(0, s.Archive().Submissions) {
		if own.changed() >= index && own.status().IsLive() {
			live = append(live, n)
		}
	}
	return live
}
