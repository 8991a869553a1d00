package service

import (
	"bytes"
	"context"
	"errors"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/projections"
	"example.com/fpm/projections/replay"
	"example.com/fpm/signing"
	"example.com/fpm/store"
	"example.com/fpm/store/merkle"
)

// create starts the log with its genesis event. It finishes what an interrupted run began.
func (s *Service) create(ctx context.Context) (err error) {
	if !s.isNew() {
		return ErrExists
	}
	if s.store, err = store.Create(ctx, s.config.Streams, s.config.Shared); err != nil {
		return err
	}
	if last, err := s.store.LastSequence(ctx); err != nil {
		return err
	} else if last > 0 {
		return ErrExists
	}
	event, err := s.adopt(s.config.Genesis)
	if err == nil {
		err = s.db.Reset()
	}
	if err != nil {
		return err
	}
	first := &proposal{event: event, bundle: s.genesis}
	return errors.Join(s.commit([]*proposal{first}), first.refusal)
}

// isNew reports whether nothing outside JetStream says that the log ever had an event.
func (s *Service) isNew() bool { return len(s.head.note) == 0 && s.tree.Checkpoint() == nil }

// adopt takes the archive's id from its genesis bundle.
func (s *Service) adopt(genesis []byte) (*events.Event, error) {
	event, err := replay.OpenGenesis(genesis)
	if err == nil {
		s.genesis, s.id = genesis, event.ID
	}
	return event, err
}

// resume opens an archive, and trusts its projections only if they end at a pack that the log has.
func (s *Service) resume(ctx context.Context) (err error) {
	if s.store, err = store.Open(ctx, s.config.Streams, s.config.Shared); err != nil {
		if fault.Is(err, fault.Integrity) && s.isNew() {
			return errors.Join(ErrEmpty, err)
		}
		return err
	}
	last := s.store.SequenceAtOpen()
	switch {
	case last == 0 && s.isNew():
		return ErrEmpty
	case last == 0 || (s.store.HasGaps() && !s.config.Shared): // a cluster has other replicas
		return errShrunk
	}
	var head store.Head
	var genesis []byte
	indexErr := s.db.View(func(tx *kv.Tx) error {
		head, genesis = store.ReadHead(tx), store.FirstBundle(tx)
		return nil
	})
	// After a clean stop they all agree, and no message needs to be read: JetStream would load a block of 8 MB for each.
	if indexErr == nil && head.Sequence == last && len(s.head.note) > 0 && bytes.Equal(head.Checkpoint.Note, s.head.note) &&
		bytes.HasPrefix(s.tree.Checkpoint(), s.head.note) {
		if _, err := s.adopt(genesis); err == nil {
			s.tree.size = head.Checkpoint.Size
			return nil
		}
	}
	first, err := s.store.ReadPacks(ctx, 1, 1)
	if err != nil {
		return err
	}
	if len(first[0].Entries) == 0 {
		return fault.Integrity.Errorf("the log does not start with a genesis event").Hintf("restore the archive from a backup")
	}
	if _, err := s.adopt(first[0].Entries[0].Bundle); err != nil {
		return err
	}
	if s.config.Restoring && !s.tree.StartsWith(s.id) {
		return fault.Refused.Errorf("the cluster holds another archive, %s", s.id).Hintf("give each archive a NATS account of its own")
	}
	if indexErr == nil && head.Sequence > 0 && head.Sequence <= last {
		packs, err := s.store.ReadPacks(ctx, head.Sequence, head.Sequence)
		if err != nil {
			return err
		}
		if len(head.Checkpoint.Note) > 0 && bytes.Equal(packs[0].Checkpoint, head.Checkpoint.Note) {
			// Only a rebuild can tell a fault in the log from one in the projections.
			err := s.follow(ctx, last)
			suspect := errors.Is(err, kv.ErrDamaged) || errors.Is(err, kv.ErrNoRecord) || fault.Is(err, fault.Integrity)
			if !suspect {
				return err
			}
		}
	}
	return s.rebuild(ctx)
}

func (s *Service) rebuild(ctx context.Context) error {
	if err := s.db.Reset(); err != nil {
		return err
	}
	if err := s.catchUp(ctx); err != nil {
		return err
	}
	s.save(s.db.Flush())
	return nil
}

func (s *Service) catchUp(ctx context.Context) error {
	last, err := s.store.LastSequence(ctx)
	if err != nil {
		return err
	}
	return s.follow(ctx, last)
}

// follow folds in the packs up to last. Their signatures were checked at the door, and a checkpoint vouches for them.
func (s *Service) follow(ctx context.Context, last uint64) error {
	head, err := s.peekHead()
	if err != nil {
		return err
	}
	if head.Sequence > last {
		return errShrunk
	}
	sequence := head.Sequence
	next := func(ctx context.Context) (*replay.Batch, error) {
		if sequence == last {
			return nil, nil
		}
		packs, err := s.store.ReadPacks(ctx, sequence+1, last)
		batch := &replay.Batch{Packs: packs}
		for _, pack := range packs {
			batch.Entries = append(batch.Entries, pack.Entries...)
		}
		sequence += uint64(len(packs))
		return batch, err
	}
	if err := replay.Run(ctx, next, signing.Reopen, s.absorb); err != nil {
		return err
	}
	s.updateRoster()
	return s.checkHead()
}

func (s *Service) absorb(batch *replay.Batch) error {
	return s.db.Update(func(tx *kv.Tx) (err error) {
		state := projections.Open(tx)
		if err := batch.Each(state.Replay); err != nil {
			return err
		}
		var checkpoint merkle.Checkpoint
		if note := batch.Packs[len(batch.Packs)-1].Checkpoint; len(note) > 0 {
			if checkpoint, err = openCheckpoint(state, note); err != nil {
				return err
			}
		}
		return store.Index(state.Tree, batch.Packs, checkpoint)
	})
}

func openCheckpoint(state *projections.State, note []byte) (merkle.Checkpoint, error) {
	verifier, err := replay.Verifier(state.Archive().ID, state.Archive().LogKeys)
	if err != nil {
		return merkle.Checkpoint{}, err
	}
	return verifier.Open(note)
}

// checkHead refuses a log that has lost events. JetStream drops a damaged tail in silence and reuses its numbers.
func (s *Service) checkHead() error {
	return s.peek(func(tx *kv.Tx, state *projections.State) error {
		now := store.ReadHead(tx).Checkpoint
		if now.Size != state.Tree.Size() {
			return errShrunk // a restore was cut short
		}
		if err := s.holdsAllAcknowledged(state); err != nil || bytes.Equal(now.Note, s.head.note) {
			return err
		}
		if _, err := openCheckpoint(state, s.head.note); err != nil && len(s.head.note) > 0 {
			s.config.Log.Warn("the copy of the newest checkpoint was damaged, and is written again", "file", s.config.Head)
		}
		return s.head.write(now.Note)
	})
}

// holdsAllAcknowledged compares a log with the checkpoints that are kept outside JetStream.
func (s *Service) holdsAllAcknowledged(state *projections.State) error {
	for _, note := range [][]byte{s.head.note, s.tree.Checkpoint()} {
		kept, err := openCheckpoint(state, note)
		// The events that are lost may include one that changed the log key.
		later := errors.Is(err, merkle.ErrOtherKey) && kept.Size > state.Tree.Size() && bytes.HasPrefix(note, []byte(merkle.Origin(state.Archive().ID)))
		if later || (err == nil && !state.Tree.Holds(kept)) {
			return lost(state.Tree.Size(), kept.Size)
		}
	}
	return nil
}

const restoreHint = `restore the archive from a mirror that has those events, with "fpm restore"; until then it stays closed, so that no index is used twice`

func lost(size, acknowledged int64) error {
	return fault.Integrity.Errorf("the log has %d events, and is not the log of %d events that this archive acknowledged", size, acknowledged).
		Hintf("%s", restoreHint)
}

var errShrunk = fault.Integrity.Errorf("the log has lost events that this archive acknowledged").Hintf("%s", restoreHint)
