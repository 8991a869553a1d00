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

// The shelf holds a few bytes for each submission, in chunks, so that a search reads the catalog only where it matches.

// Facets are the texts that most searches go by. Many submissions share them.
type Facets [len(FacetPaths)]string

// FacetPaths are the facets as a filter names them.
var FacetPaths = [...]string{"identity.model_path", "identity.system", "identity.backend", "identity.weight_quantization", "submitter",
	"identity.backend_version", "identity.timing_boundary", "kind", "org"}

// The facets that a catalog offers to choose from come first.
const (
	FacetModel = iota
	FacetSystem
	FacetBackend
	FacetPrecision
	FacetMember
	Choices
)

// slot is the facets' ordinal, or 0 for a bare digest; the index of the last change; the status; and flags.
type slot []byte

const (
	slotSize  = 12
	chunkSize = 64
)

const (
	isCurrent = 1 << iota
	isBanned
	isWaiting
)

var (
	shelf         = &kv.Table{Name: "shelf"}
	facetOrdinals = kv.Scattered("facet-ordinals", kv.Int[int])
	facets        = kv.Ascending("facets", func(c *kv.Codec, f *Facets) {
		for i := range f {
			kv.Text(c, &f[i])
		}
	})
)

func (s slot) facets() int           { return int(binary.BigEndian.Uint32(s)) }
func (s slot) changed() int64        { return int64(binary.BigEndian.Uint64(s[4:]) >> 16) }
func (s slot) status() ledger.Status { return ledger.Statuses[s[10]] }
func (s slot) has(flag byte) bool    { return s[11]&flag != 0 }

func (s slot) set(standing ledger.Standing) slot {
	binary.BigEndian.PutUint64(s[4:], uint64(standing.Changed)<<16)
	s[10] = byte(slices.Index(ledger.Statuses, standing.Status))
	for i, set := range [...]bool{standing.Current, standing.Ban == events.BanMeasurements, standing.Status == ledger.Submitted || len(standing.Votes) > 0} {
		if set {
			s[11] |= 1 << i
		}
	}
	return s
}

func (s *State) shelve(changed []*ledger.Submission, event *events.Event) {
	var chunk []byte
	for i, submission := range changed {
		number := int64(submission.Number) / chunkSize
		if chunk == nil {
			chunk = make([]byte, chunkSize*slotSize)
			copy(chunk, s.tx.Get(shelf, kv.Number(number)))
		}
		own := slot(chunk[submission.Number%chunkSize*slotSize:]).set(submission.Standing)
		if i == 0 && event.Submit != nil {
			binary.BigEndian.PutUint32(own, uint32(s.facetOrdinal(submission, event)))
		}
		if i == len(changed)-1 || int64(changed[i+1].Number)/chunkSize != number {
			s.tx.Put(shelf, kv.Number(number), chunk)
			chunk = nil
		}
	}
}

func (s *State) facetOrdinal(submission *ledger.Submission, event *events.Event) int {
	kind := event.Subjects[0].Annotations.Role
	key := digest.Of(slices.Concat(event.Submit.Facts.Identity, []byte(submission.Submitter+"\n"+submission.Org+"\n"+kind)))
	ordinal, known := facetOrdinals.Get(s.tx, key[:])
	if !known {
		identity, _ := document.ParseObject(event.Submit.Facts.Identity)
		fields := document.Object{"identity": identity, "submitter": submission.Submitter, "org": submission.Org, "kind": kind}
		var f Facets
		for i, path := range FacetPaths {
			f[i] = document.As[string](fields, strings.Split(path, ".")...)
		}
		s.summary.Facets++
		ordinal = s.summary.Facets
		facets.Put(s.tx, kv.Number(int64(ordinal)), f)
		facetOrdinals.Put(s.tx, key[:], ordinal)
	}
	return ordinal
}

// slots yields those after a number, up to another. Each is valid until the next.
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
			if !yield(n, chunk[n%chunkSize*slotSize:]) {
				return
			}
		}
	}
}

// chunkOf returns the chunk that has a submission's slot.
func (s *State) chunkOf(n ledger.Number) []byte {
	key := kv.Number(int64(n) / chunkSize)
	chunk := s.tx.Get(shelf, key)
	if chunk == nil {
		kv.NoRecord(shelf, key)
	}
	return chunk
}
