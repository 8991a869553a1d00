package projections

import (
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
)

// The search index holds one slot of a few bytes for each submission, so that a search reads a submission's record only
// where its slot matches. Slots are stored in chunks of consecutive numbers.

// Facets are the texts that most searches go by. Many submissions share them.
type Facets [len(FacetPaths)]string

// FacetPaths are the facets as a filter names them.
var FacetPaths = [...]string{
	"identity.model_path", "identity.system", "identity.backend", "identity.weight_quantization", "submitter",
	"identity.backend_version", "identity.timing_boundary", "kind", "org",
}

// The facets that a catalog offers to choose from come first. Choices counts them.
const (
	FacetModel = iota
	FacetSystem
	FacetBackend
	FacetPrecision
	FacetMember
	Choices
)

// slot is a submission's entry in the search index.
type slot []byte

// The layout of a slot. It starts with 4 bytes for the ordinal of its facets, which is 0 for a bare digest.
const (
	changedAt    = 4 // 6 bytes: the index of the last change
	statusAt     = 10
	flagsAt      = 11
	slotSize     = 12
	changedShift = 16 // the index is read and written as 8 bytes, the status and the flags being the last two

	chunkSize = 64 // slots
)

// The flags of a slot.
const (
	isCurrent = 1 << iota
	isBanned
	isWaiting
)

var (
	searchIndex   = &kv.Table{Name: "shelf"}                    // chunks, by their number
	facetOrdinals = kv.Scattered("facet-ordinals", kv.Int[int]) // by the digest of what the facets are taken from
	facets        = kv.Ascending("facets", facetFields)         // by ordinal
)

func facetFields(c *kv.Codec, f *Facets) {
	for i := range f {
		kv.Text(c, &f[i])
	}
}

func (s slot) facets() int           { return int(binary.BigEndian.Uint32(s)) }
func (s slot) changed() int64        { return int64(binary.BigEndian.Uint64(s[changedAt:]) >> changedShift) }
func (s slot) status() ledger.Status { return ledger.Statuses[s[statusAt]] }
func (s slot) has(flag byte) bool    { return s[flagsAt]&flag != 0 }

func (s slot) setFacets(ordinal int) { binary.BigEndian.PutUint32(s, uint32(ordinal)) }

func (s slot) setStanding(standing ledger.Standing) {
	var flags byte
	if standing.Current {
		flags |= isCurrent
	}
	if standing.Ban == events.BanMeasurements {
		flags |= isBanned
	}
	if standing.Status == ledger.Submitted || len(standing.Votes) > 0 {
		flags |= isWaiting
	}
	binary.BigEndian.PutUint64(s[changedAt:], uint64(standing.Changed)<<changedShift)
	s[statusAt] = byte(slices.Index(ledger.Statuses, standing.Status))
	s[flagsAt] = flags
}

func chunkNumber(n ledger.Number) int64 { return int64(n) / chunkSize }

func slotIn(chunk []byte, n ledger.Number) slot { return chunk[n%chunkSize*slotSize:] }

// updateIndex sets the slots of the submissions that an event changed. It writes a chunk once for neighbours in it.
func (s *State) updateIndex(changed []*ledger.Submission, event *events.Event) {
	var chunk []byte
	for i, submission := range changed {
		number := chunkNumber(submission.Number)
		if chunk == nil {
			chunk = make([]byte, chunkSize*slotSize)
			copy(chunk, s.tx.Get(searchIndex, kv.Number(number)))
		}
		own := slotIn(chunk, submission.Number)
		own.setStanding(submission.Standing)
		if i == 0 && event.Submit != nil { // a submit event lists its own submission first
			own.setFacets(s.facetOrdinal(submission, event))
		}
		if i == len(changed)-1 || chunkNumber(changed[i+1].Number) != number {
			s.tx.Put(searchIndex, kv.Number(number), chunk)
			chunk = nil
		}
	}
}

// facetOrdinal numbers the distinct facets from 1, and stores those that are new.
func (s *State) facetOrdinal(submission *ledger.Submission, event *events.Event) int {
	kind := event.MainFile().Annotations.Role
	identity := event.Submit.Facts.Identity
	key := digest.Of(slices.Concat(identity, []byte(submission.Submitter+"\n"+submission.Org+"\n"+kind)))
	if ordinal, known := facetOrdinals.Get(s.tx, key[:]); known {
		return ordinal
	}
	parsed, _ := document.ParseObject(identity)
	fields := document.Object{"identity": parsed, "submitter": submission.Submitter, "org": submission.Org, "kind": kind}
	var f Facets
	for i, path := range FacetPaths {
		f[i] = document.As[string](fields, strings.Split(path, ".")...)
	}
	s.summary.Facets++
	ordinal := s.summary.Facets
	facets.Put(s.tx, kv.Number(int64(ordinal)), f)
	facetOrdinals.Put(s.tx, key[:], ordinal)
	return ordinal
}

// slots yields the slots after a number, up to another. Each is valid until the next.
func (s *State) slots(after, last ledger.Number) iter.Seq2[ledger.Number, slot] {
	return func(yield func(ledger.Number, slot) bool) {
		if after >= last {
			return
		}
		var chunk []byte
		for n := max(after, 0) + 1; n <= last; n++ {
			if chunk == nil || n%chunkSize == 0 {
				chunk = s.chunkOf(n)
			}
			if !yield(n, slotIn(chunk, n)) {
				return
			}
		}
	}
}

// chunkOf returns the chunk that has a submission's slot.
func (s *State) chunkOf(n ledger.Number) []byte {
	key := kv.Number(chunkNumber(n))
	chunk := s.tx.Get(searchIndex, key)
	if chunk == nil {
		kv.NoRecord(searchIndex, key)
	}
	return chunk
}
