package store

import (
	"context"
	"errors"
	"slices"
	"sort"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/store/merkle"
)

// Head is how far an index has followed the log stream.
type Head struct {
	Sequence   uint64
	Checkpoint merkle.Checkpoint
	ticks      int64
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

// Append stores the entries that were last added to the tree as the next pack, under a new checkpoint.
// After nil they survive a crash. After an error they may or may not be stored, or another writer came first:
// drop the transaction and catch up with the stream.
func (s *Store) Append(ctx context.Context, tree *Tree, signer merkle.Signer, entries []merkle.Entry, placed []Placement) (merkle.Checkpoint, error) {
	head := ReadHead(tree.tx)
	checkpoint := head.Checkpoint // placements alone need no log key
	if len(entries) > 0 {
		var err error
		if checkpoint, err = signer.Checkpoint(tree); err != nil {
			return merkle.Checkpoint{}, err
		}
	}
	pack := &Pack{Sequence: head.Sequence + 1, First: head.Checkpoint.Size, Entries: entries, Placements: placed, Checkpoint: checkpoint.Note}
	if err := s.Publish(ctx, pack); err != nil {
		return merkle.Checkpoint{}, err
	}
	return checkpoint, Index(tree, []*Pack{pack}, checkpoint)
}

// ErrOvertaken means that the stream is not as long as the writer thought.
var ErrOvertaken = fault.Unavailable.Errorf("another server appended to the log first").WithCode("overtaken").
	Hintf("try again")

// Publish stores a pack, if it is the next one of the stream.
func (s *Store) Publish(ctx context.Context, pack *Pack) error {
	_, err := s.publish(ctx, logStream, logSubject, pack.marshal(), jetstream.WithExpectLastSequence(pack.Sequence-1))
	// A cluster has a second code for a guard that fails while another append is on its way.
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && (refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || refusal.ErrorCode == 10164) {
		return ErrOvertaken
	} else if err != nil {
		return unavailable("append to the log", err)
	}
	return nil
}

// Index notes the next packs of the stream, whose leaves are in the tree, and the last one's opened checkpoint if it has one.
func Index(tree *Tree, next []*Pack, checkpoint merkle.Checkpoint) error {
	tx := tree.tx
	head := ReadHead(tx)
	end, _ := packEnds.Get(tx, kv.Number(int64(head.Sequence)))
	last, _ := ticks.Get(tx, kv.Number(head.ticks))
	for _, pack := range next {
		if head.Sequence++; pack.Sequence != head.Sequence || pack.First != end {
			return damaged("log message %d starts at event %d, where message %d and event %d are due", pack.Sequence, pack.First, head.Sequence, end)
		}
		if pack.First == 0 && len(pack.Entries) > 0 {
			tx.Put(firstBundle, onlyKey, pack.Entries[0].Bundle)
		}
		for _, entry := range pack.Entries {
			if entry.Leaf.Time != last.Time {
				if entry.Leaf.Time < last.Time {
					noteClockRestart(tx, head.ticks+1)
				}
				head.ticks, last = head.ticks+1, tick{end, entry.Leaf.Time}
				ticks.Put(tx, kv.Number(head.ticks), last)
			}
			end++
		}
		packEnds.Put(tx, kv.Number(int64(pack.Sequence)), end)
		for _, placement := range pack.Placements {
			if placement.Extents == nil {
				placements.Delete(tx, placement.Object[:])
				continue
			}
			placements.Put(tx, placement.Object[:], placement.Extents)
			head.lastObject = max(head.lastObject, placement.Extents[len(placement.Extents)-1].Sequence)
		}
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

// HasGaps reports whether the log stream lacked any message before its last when the store was opened.
func (s *Store) HasGaps() bool { return s.log.CachedInfo().State.Msgs != s.SequenceAtOpen() }

// SequenceAtOpen is how long the log stream was when the store was opened.
func (s *Store) SequenceAtOpen() uint64 { return s.log.CachedInfo().State.LastSeq }

// LastSequence asks the stream how long it is.
func (s *Store) LastSequence(ctx context.Context) (uint64, error) {
	state, err := s.state(ctx, logStream)
	s.cluster.note(err)
	return state.LastSeq, err
}

// ReadPacks returns packs from first up to at most last: one at least, and about a megabyte.
func (s *Store) ReadPacks(ctx context.Context, first, last uint64) ([]*Pack, error) {
	read, err := s.readBatch(ctx, first, last)
	if err == nil || s.cluster == nil {
		return read, err
	}
	data, err := s.message(ctx, s.log, first)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, damaged("log message %d is missing or unreadable on every replica", first)
	} else if err != nil {
		return nil, unavailable("read the log", err)
	}
	pack, err := parsePack(first, data)
	if err != nil {
		return nil, damaged("log message %d: %v", first, err)
	}
	return []*Pack{pack}, nil
}

func (s *Store) readBatch(ctx context.Context, first, last uint64) ([]*Pack, error) {
	s.restarting.RLock()
	defer s.restarting.RUnlock()
	if s.cluster != nil {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, clusterTimeout)
		defer cancel()
	}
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
	return 1 + uint64(sort.Search(int(ReadHead(tx).Sequence), func(i int) bool { return packEnds.Need(tx, kv.Number(int64(i+1))) > index }))
}
