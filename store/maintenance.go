package store

import (
	"context"
	"errors"
	"math/big"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/fpm/digest"
	"example.com/fpm/internal/kv"
)

// Clear deletes both streams and makes them anew. The caller has a whole copy of what they held.
func (s *Store) Clear(ctx context.Context) error {
	s.restarting.Lock()
	defer s.restarting.Unlock()
	s.failed.mu.Lock()
	s.failed.abandoned = nil // their numbers will be given to other messages
	s.failed.mu.Unlock()
	for _, stream := range []jetstream.Stream{s.log, s.objects} {
		config := stream.CachedInfo().Config
		if err := s.recreate(ctx, config); err != nil {
			s.noteFailure(config.Name, 0)
			return unavailable("make the streams anew", err)
		}
	}
	return nil
}

func (s *Store) recreate(ctx context.Context, config jetstream.StreamConfig) error {
	if err := s.js.DeleteStream(ctx, config.Name); err != nil {
		return err
	}
	_, err := s.js.CreateStream(ctx, config)
	return err
}

// LostObjects lists the objects whose messages the stream has dropped, as JetStream does in silence after damage.
// It asks the stream only if that looked different, when the store was opened, from how the index knew it.
func (s *Store) LostObjects(ctx context.Context, db *kv.DB) (lost []digest.Digest, err error) {
	var head Head
	err = db.View(func(tx *kv.Tx) error {
		head = ReadHead(tx)
		return nil
	})
	if err != nil {
		return nil, err
	}
	atOpen := s.objects.CachedInfo().State
	if atOpen.LastSeq >= head.lastObject && gaps(atOpen) == head.objectGaps {
		return nil, nil
	}
	state, err := s.state(ctx, objectStream, jetstream.WithDeletedDetails(true))
	if err != nil {
		return nil, err
	}
	isGone := func(e Extent) bool {
		_, deleted := slices.BinarySearch(state.Deleted, e.Sequence)
		return deleted || e.Sequence < state.FirstSeq || e.Sequence > state.LastSeq
	}
	err = db.Update(func(tx *kv.Tx) error {
		for object, extents := range placements.Scan(tx, nil) {
			if slices.ContainsFunc(extents, isGone) {
				lost = append(lost, digest.Digest(object))
			}
		}
		head = ReadHead(tx)
		head.lastObject = state.LastSeq
		head.objectGaps = gaps(state)
		heads.Put(tx, onlyKey, head)
		return nil
	})
	return lost, err
}

// gaps counts the messages that a stream has had and no longer has.
func gaps(state jetstream.StreamState) uint64 { return state.LastSeq - state.Msgs }

// state uses a fresh handle, because Info writes to the one that it is called on.
func (s *Store) state(ctx context.Context, name string, options ...jetstream.StreamInfoOpt,
) (jetstream.StreamState, error) {
	s.restarting.RLock()
	defer s.restarting.RUnlock()
	stream, err := s.js.Stream(ctx, name)
	if err == nil && s.cluster != nil && !hasLeader(stream) {
		err = errors.New("it has no leader")
	}
	if err == nil && options != nil {
		_, err = stream.Info(ctx, options...)
	}
	if err != nil {
		return jetstream.StreamState{}, unavailable("read the stream "+name, err)
	}
	state := stream.CachedInfo().State
	slices.Sort(state.Deleted)
	return state, nil
}

// Reclaim deletes the messages from before a time that no placement refers to. The index must be up to date.
func (s *Store) Reclaim(ctx context.Context, db *kv.DB, before time.Time) error {
	state, err := s.state(ctx, objectStream, jetstream.WithDeletedDetails(true))
	if err != nil {
		return err
	}
	var spared big.Int // a bit for each sequence
	for _, sequence := range state.Deleted {
		spared.SetBit(&spared, int(sequence), 1)
	}
	err = db.View(func(tx *kv.Tx) error {
		for _, extents := range placements.Scan(tx, nil) {
			for _, extent := range extents {
				spared.SetBit(&spared, int(extent.Sequence), 1)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	for sequence := max(state.FirstSeq, 1); sequence <= state.LastSeq; sequence++ {
		if spared.Bit(int(sequence)) == 1 {
			continue
		}
		message, err := s.objects.GetMsg(ctx, sequence)
		if err != nil || !message.Time.Before(before) {
			continue // one that cannot be read now is left for the next time
		}
		if err := s.deleteMessage(ctx, sequence); err != nil {
			return err
		}
	}
	return nil
}

// deleteMessage drops a message of the object stream. The bytes of one that is only deleted stay in its block. On a
// Disk, an erasure finds them there. On a cluster's nodes it cannot, so they are overwritten in case they are ever
// redacted.
func (s *Store) deleteMessage(ctx context.Context, sequence uint64) error {
	if s.cluster != nil {
		return s.objects.SecureDeleteMsg(ctx, sequence)
	}
	s.restarting.RLock()
	defer s.restarting.RUnlock()
	return s.objects.DeleteMsg(ctx, sequence)
}
