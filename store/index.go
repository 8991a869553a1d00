package store

import (
	"slices"
	"sort"

	"example.com/fpm/internal/kv"
	"example.com/fpm/store/merkle"
)

// Head is how far an index has followed the log stream.
type Head struct {
	Sequence   uint64
	Checkpoint merkle.Checkpoint
	ticks      int64 // how many there are
	// What the object stream must look like, if it has lost nothing since it was last looked at.
	lastObject, objectGaps uint64
}

// tick is the first entry that has a new time.
type tick struct{ Index, Time int64 }

var (
	heads = kv.Scattered("head", func(c *kv.Codec, h *Head) {
		kv.Int(c, &h.Sequence)
		kv.Int(c, &h.Checkpoint.Size)
		kv.Digest(c, &h.Checkpoint.Root)
		kv.Bytes(c, &h.Checkpoint.Note)
		kv.Int(c, &h.ticks)
		kv.Int(c, &h.lastObject)
		kv.Int(c, &h.objectGaps)
	})
	packEnds = kv.Ascending("packs", kv.Int[int64])               // the log's size, by sequence
	ticks    = kv.Ascending("ticks", func(c *kv.Codec, t *tick) { // counted from 1
		kv.Int(c, &t.Index)
		kv.Int(c, &t.Time)
	})
	placements = kv.Scattered("objects", kv.ListOf(func(c *kv.Codec, e *Extent) { // by digest
		kv.Int(c, &e.Sequence)
		kv.Int(c, &e.Offset)
		kv.Int(c, &e.Length)
	}))
)

var firstBundle = &kv.Table{Name: "first"}

// FirstBundle returns the bundle of entry 0.
func FirstBundle(tx *kv.Tx) []byte { return slices.Clone(tx.Get(firstBundle, onlyKey)) }

// ReadHead returns the zero Head for an empty index.
func ReadHead(tx *kv.Tx) Head {
	head, _ := heads.Get(tx, onlyKey)
	return head
}

// Index notes the next packs of the stream, whose leaves are in the tree. checkpoint is the last pack's, opened, or is
// zero if that pack has none.
func Index(tree *Tree, next []*Pack, checkpoint merkle.Checkpoint) error {
	tx := tree.tx
	head := ReadHead(tx)
	end, _ := packEnds.Get(tx, kv.Number(int64(head.Sequence)))
	last, _ := ticks.Get(tx, kv.Number(head.ticks))
	for _, pack := range next {
		head.Sequence++
		if pack.Sequence != head.Sequence || pack.First != end {
			return damaged("log message %d starts at event %d, where message %d and event %d are due",
				pack.Sequence, pack.First, head.Sequence, end)
		}
		if pack.First == 0 && len(pack.Entries) > 0 {
			tx.Put(firstBundle, onlyKey, pack.Entries[0].Bundle)
		}
		for _, entry := range pack.Entries {
			if entry.Leaf.Time != last.Time {
				head.ticks++
				if entry.Leaf.Time < last.Time {
					noteClockRestart(tx, head.ticks)
				}
				last = tick{Index: end, Time: entry.Leaf.Time}
				ticks.Put(tx, kv.Number(head.ticks), last)
			}
			end++
		}
		packEnds.Put(tx, kv.Number(int64(pack.Sequence)), end)
		indexPlacements(tx, &head, pack.Placements)
	}
	if checkpoint.Size > 0 {
		if checkpoint.Size != end || !tree.Holds(checkpoint) {
			return damaged("the log's first %d events do not match the checkpoint stored with them", end)
		}
		head.Checkpoint = checkpoint
	}
	heads.Put(tx, onlyKey, head)
	return nil
}

func indexPlacements(tx *kv.Tx, head *Head, placed []Placement) {
	for _, placement := range placed {
		if placement.Extents == nil {
			placements.Delete(tx, placement.Object[:])
			continue
		}
		placements.Put(tx, placement.Object[:], placement.Extents)
		head.lastObject = max(head.lastObject, placement.Extents[len(placement.Extents)-1].Sequence)
	}
}

// SequenceOf returns the message that holds the entry at index.
func SequenceOf(tx *kv.Tx, index int64) uint64 {
	// Sequences count from 1.
	endsAfter := func(i int) bool { return packEnds.Need(tx, kv.Number(int64(i+1))) > index }
	return 1 + uint64(sort.Search(int(ReadHead(tx).Sequence), endsAfter))
}
