package store

import (
	"context"
	"errors"
	"slices"
	"sort"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"example.com/fpm/internal/kv"
)

// Head is how far an index has followed the log stream.
type Head struct {
	Sequence   uint64
	Checkpoint Checkpoint
}

type packSummary struct {
	End  int64
	Time int64 // every entry of a pack has the same time
}

var (
	heads = kv.Scattered("head", func(c *kv.Codec, h *Head) {
		kv.Int(c, &h.Sequence)
		kv.Int(c, &h.Checkpoint.Size)
		kv.Digest(c, &h.Checkpoint.Root)
		kv.Bytes(c, &h.Checkpoint.Note)
	})
	packs = kv.Ascending("packs", func(c *kv.Codec, p *packSummary) { // by sequence
		kv.Int(c, &p.End)
		kv.Int(c, &p.Time)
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

// Append stores the entries that were last added to the tree as the next pack, under a new checkpoint.
// After nil they survive a crash. After an error they may or may not be stored, or another writer came first:
// drop the transaction and catch up with the stream.
func (s *Store) Append(ctx context.Context, tree *Tree, signer Signer, entries []Entry, placed []Placement) (Checkpoint, error) {
	head := ReadHead(tree.tx)
	root, _ := tree.Root(tree.Size())
	checkpoint, err := signer.checkpoint(tree.Size(), root)
	if err != nil {
		return Checkpoint{}, err
	}
	pack := &Pack{Sequence: head.Sequence + 1, First: head.Checkpoint.Size, Entries: entries, Placements: placed, Checkpoint: checkpoint.Note}
	if _, err := s.js.Publish(ctx, logSubject, pack.marshal(), jetstream.WithExpectLastSequence(head.Sequence)); err != nil {
		return Checkpoint{}, unavailable("append to the log", err)
	}
	return checkpoint, Index(tree, []*Pack{pack}, checkpoint)
}

// Index notes the next packs of the stream, whose leaves are in the tree, and the last one's opened checkpoint.
func Index(tree *Tree, next []*Pack, checkpoint Checkpoint) error {
	tx := tree.tx
	head := ReadHead(tx)
	last, _ := packs.Get(tx, kv.Number(int64(head.Sequence)))
	for _, pack := range next {
		if head.Sequence++; pack.Sequence != head.Sequence || pack.First != last.End {
			return damaged("log message %d starts at event %d, where message %d and event %d are due",
				pack.Sequence, pack.First, head.Sequence, last.End)
		}
		if last.End = pack.End(); len(pack.Entries) > 0 {
			last.Time = pack.Entries[0].Leaf.Time
		}
		if pack.First == 0 && len(pack.Entries) > 0 {
			tx.Put(firstBundle, onlyKey, pack.Entries[0].Bundle)
		}
		packs.Put(tx, kv.Number(int64(pack.Sequence)), last)
		for _, placement := range pack.Placements {
			placements.Put(tx, placement.Object[:], placement.Extents)
		}
	}
	if checkpoint.Size != last.End || !tree.Holds(checkpoint) {
		return damaged("the log's first %d events do not match the checkpoint stored with them", last.End)
	}
	head.Checkpoint = checkpoint
	heads.Put(tx, onlyKey, head)
	return nil
}

// SequenceAtOpen is how long the log stream was when the store was opened.
func (s *Store) SequenceAtOpen() uint64 { return s.log.CachedInfo().State.LastSeq }

// LastSequence asks the stream how long it is.
func (s *Store) LastSequence(ctx context.Context) (uint64, error) {
	// A fresh handle, because Info writes to the one that it is called on.
	stream, err := s.js.Stream(ctx, logStream)
	if err != nil {
		return 0, unavailable("read the log", err)
	}
	return stream.CachedInfo().State.LastSeq, nil
}

// ReadPacks returns packs from first up to at most last: one at least, and about a megabyte.
func (s *Store) ReadPacks(ctx context.Context, first, last uint64) ([]*Pack, error) {
	messages, err := jetstreamext.GetBatch(ctx, s.js, logStream, int(min(last-first+1, 1000)),
		jetstreamext.GetBatchSeq(first), jetstreamext.GetBatchMaxBytes(packSize))
	if err != nil {
		return nil, unavailable("read the log", err)
	}
	var read []*Pack
	for message, err := range messages {
		if err != nil && !errors.Is(err, jetstreamext.ErrNoMessages) {
			return nil, unavailable("read the log", err)
		}
		if err != nil || message.Sequence != first+uint64(len(read)) {
			break
		}
		pack, err := parsePack(message.Sequence, message.Data)
		if err != nil {
			return nil, damaged("log message %d: %v", message.Sequence, err)
		}
		read = append(read, pack)
	}
	if len(read) == 0 {
		if ctx.Err() != nil {
			return nil, unavailable("read the log", ctx.Err())
		}
		return nil, damaged("log message %d is missing or unreadable", first)
	}
	return read, nil
}

// SequenceOf returns the message that holds the entry at index.
func SequenceOf(tx *kv.Tx, index int64) uint64 {
	return uint64(searchPacks(tx, func(p packSummary) bool { return p.End > index }))
}

// SizeAt returns the number of events that the log had at a time, in Unix milliseconds.
func SizeAt(tx *kv.Tx, time int64) int64 {
	before, _ := packs.Get(tx, kv.Number(searchPacks(tx, func(p packSummary) bool { return p.Time > time })-1))
	return before.End
}

// searchPacks returns the first sequence for which beyond holds, or one past the last.
func searchPacks(tx *kv.Tx, beyond func(packSummary) bool) int64 {
	return 1 + int64(sort.Search(int(ReadHead(tx).Sequence), func(i int) bool {
		return beyond(packs.Need(tx, kv.Number(int64(i+1))))
	}))
}
