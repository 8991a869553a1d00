package service

import (
	"bytes"
	"context"
	"errors"

	"example.com/fpm/events"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/replay"
	"example.com/fpm/projections"
	"example.com/fpm/signing"
	"example.com/fpm/store"
)

// create starts the log with its genesis event. It finishes what an interrupted run began.
func (s *Service) create(ctx context.Context) (err error) {
	exists := fault.Refused.Errorf("this folder holds an archive already").Hintf("use it as it is, or give a new folder to --archive")
	if len(s.head.note) > 0 {
		return exists
	}
	if s.store, err = store.Create(ctx, s.config.Streams); err != nil {
		return err
	}
	if last, err := s.store.LastSequence(ctx); err != nil {
		return err
	} else if last > 0 {
		return exists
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

// adopt takes the archive's id and log key from its genesis bundle.
func (s *Service) adopt(genesis []byte) (*events.Event, error) {
	event, verifier, err := replay.OpenGenesis(genesis)
	if err != nil {
		return nil, err
	}
	s.genesis, s.signer = genesis, store.Signer{Verifier: verifier}
	if key := s.config.LogKey; key != nil && bytes.Equal(key.Public(), event.Genesis.LogKey) {
		s.signer.Key = key
	}
	return event, nil
}

// resume opens an archive, and trusts its projections only if they end at a pack that the log has.
func (s *Service) resume(ctx context.Context) (err error) {
	if s.store, err = store.Open(ctx, s.config.Streams); err != nil {
		if fault.Is(err, fault.Integrity) && len(s.head.note) == 0 {
			return errors.Join(ErrEmpty, err)
		}
		return err
	}
	last := s.store.SequenceAtOpen()
	switch {
	case last == 0 && len(s.head.note) == 0:
		return ErrEmpty
	case last == 0:
		return errShrunk
	}
	var head store.Head
	var genesis []byte
	indexErr := s.db.View(func(tx *kv.Tx) error {
		head, genesis = store.ReadHead(tx), store.FirstBundle(tx)
		return nil
	})
	// After a clean stop all three agree, and no message needs to be read: JetStream would load a block of 8 MB for each.
	if indexErr == nil && head.Sequence == last && len(s.head.note) > 0 && bytes.Equal(head.Checkpoint.Note, s.head.note) {
		if _, err := s.adopt(genesis); err == nil {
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
	if indexErr == nil && head.Sequence > 0 && head.Sequence <= last {
		packs, err := s.store.ReadPacks(ctx, head.Sequence, head.Sequence)
		if err != nil {
			return err
		}
		if bytes.Equal(packs[0].Checkpoint, head.Checkpoint.Note) {
			// Only a rebuild can tell a fault in the log from one in the projections.
			if err := s.follow(ctx, last); !errors.Is(err, kv.ErrDamaged) && !fault.Is(err, fault.Integrity) {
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
	var head store.Head
	if err := s.db.View(func(tx *kv.Tx) error { head = store.ReadHead(tx); return nil }); err != nil {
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
	return s.checkHead()
}

func (s *Service) absorb(batch *replay.Batch) error {
	checkpoint, err := s.signer.Open(batch.Packs[len(batch.Packs)-1].Checkpoint)
	if err != nil {
		return err
	}
	return s.db.Update(func(tx *kv.Tx) error {
		state := projections.Open(tx)
		if err := batch.Each(state.Replay); err != nil {
			return err
		}
		return store.Index(state.Tree, batch.Packs, checkpoint)
	})
}

// checkHead refuses a log that has lost events. JetStream drops a damaged tail in silence and reuses its numbers.
func (s *Service) checkHead() error {
	return s.db.View(func(tx *kv.Tx) error {
		now := store.ReadHead(tx).Checkpoint
		if bytes.Equal(now.Note, s.head.note) {
			return nil
		}
		if kept, err := s.signer.Open(s.head.note); err == nil && !store.OpenTree(tx).Holds(kept) {
			return lost(now.Size, kept.Size)
		} else if err != nil && now.Size > 1 {
			s.config.Log.Warn("the copy of the newest checkpoint was missing or damaged, and is written again", "file", s.config.Head)
		}
		return s.head.write(now.Note)
	})
}

const restoreHint = "restore the archive's folder from a backup that has those events; until then it stays closed, so that no index is used twice"

func lost(size, acknowledged int64) error {
	return fault.Integrity.Errorf("the log has %d events, and is not the log of %d events that this archive acknowledged", size, acknowledged).
		Hintf("%s", restoreHint)
}

var errShrunk = fault.Integrity.Errorf("the log has lost events that this archive acknowledged").Hintf("%s", restoreHint)
