package storage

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

// ErrExists refuses a second start.
var ErrExists = fault.Refused.Errorf("this folder holds an archive already").WithCode("exists").
	Hintf("use it as it is, or give a new folder to --archive")

// ErrEmpty means that the log has never had an event.
var ErrEmpty = errors.New("the archive has no genesis event")

const restoreHint = `restore the archive from a mirror that has those events, with "fpm restore"; ` +
	`until then it stays closed, so that no index is used twice`

var errShrunk = fault.Integrity.Errorf("the log has lost events that this archive acknowledged").
	Hintf("%s", restoreHint)

// Create makes empty streams and projections, and returns the genesis event for the caller to append.
// It finishes what an interrupted run began.
func (s *Storage) Create(ctx context.Context, genesis []byte) (_ *events.Event, err error) {
	if !s.isNew() {
		return nil, ErrExists
	}
	s.streams, err = s.config.Streams.Create(ctx)
	if err != nil {
		return nil, err
	}
	last, err := s.streams.LastSequence(ctx)
	if err != nil {
		return nil, err
	}
	if last > 0 {
		return nil, ErrExists
	}
	event, err := s.adopt(genesis)
	if err != nil {
		return nil, err
	}
	return event, s.projections.DB.Reset()
}

// Resume opens an archive and brings the projections to the end of its log, which it salvages if need be.
func (s *Storage) Resume(ctx context.Context) error { return s.orSalvage(ctx, s.resume(ctx)) }

// Rebuild folds the whole log anew, and salvages it if need be. It is the rebuild for guarded.Open.
func (s *Storage) Rebuild() error { return s.orSalvage(s.ctx, s.rebuild(s.ctx)) }

// Follow folds in the packs up to a sequence. The caller is inside a use of the projections, and their only writer.
func (s *Storage) Follow(last uint64) error { return s.follow(s.ctx, last) }

// isNew reports whether nothing outside JetStream says that the log ever had an event.
func (s *Storage) isNew() bool { return s.head.isEmpty() && s.public.Checkpoint() == nil }

// adopt takes the archive's id from its genesis bundle.
func (s *Storage) adopt(genesis []byte) (*events.Event, error) {
	event, err := replay.OpenGenesis(genesis)
	if err != nil {
		return nil, err
	}
	s.genesis, s.id = genesis, event.ID
	return event, nil
}

// resume trusts the projections only if they end at a pack that the log has.
func (s *Storage) resume(ctx context.Context) error {
	last, err := s.openStreams(ctx)
	if err != nil {
		return err
	}
	var head store.Head
	var genesis []byte
	indexErr := s.projections.DB.View(func(tx *kv.Tx) error {
		head, genesis = store.ReadHead(tx), store.FirstBundle(tx)
		return nil
	})
	// After a clean stop no message needs to be read: JetStream would load a block of 8 MB for each.
	if indexErr == nil && s.stoppedCleanly(head, last) {
		if _, err := s.adopt(genesis); err == nil {
			s.public.size = head.Checkpoint.Size
			return nil
		}
	}

	if err := s.adoptFromStream(ctx); err != nil {
		return err
	}
	if indexErr != nil || head.Sequence == 0 || head.Sequence > last {
		return s.rebuild(ctx)
	}
	packs, err := s.streams.ReadPacks(ctx, head.Sequence, head.Sequence)
	if err != nil {
		return err
	}
	if len(head.Checkpoint.Note) == 0 || !bytes.Equal(packs[0].Checkpoint, head.Checkpoint.Note) {
		return s.rebuild(ctx)
	}
	err = s.follow(ctx, last)
	if errors.Is(err, kv.ErrDamaged) || errors.Is(err, kv.ErrNoRecord) || fault.Is(err, fault.Integrity) {
		return s.rebuild(ctx) // only that can tell a fault in the log from one in the projections
	}
	return err
}

// openStreams returns the log's last sequence.
func (s *Storage) openStreams(ctx context.Context) (last uint64, err error) {
	s.streams, err = s.config.Streams.Open(ctx)
	if fault.Is(err, fault.Integrity) && s.isNew() {
		return 0, errors.Join(ErrEmpty, err)
	}
	if err != nil {
		return 0, err
	}
	last = s.streams.SequenceAtOpen()
	if last == 0 && s.isNew() {
		return 0, ErrEmpty
	}
	if last == 0 || s.config.Streams.HasLost(s.streams) {
		return 0, errShrunk
	}
	return last, nil
}

// stoppedCleanly reports whether the log, the projections, the head file and the public tree all end together.
func (s *Storage) stoppedCleanly(projected store.Head, last uint64) bool {
	return projected.Sequence == last &&
		!s.head.isEmpty() &&
		bytes.Equal(projected.Checkpoint.Note, s.head.note) &&
		bytes.HasPrefix(s.public.Checkpoint(), s.head.note)
}

func (s *Storage) adoptFromStream(ctx context.Context) error {
	packs, err := s.streams.ReadPacks(ctx, 1, 1)
	if err != nil {
		return err
	}
	entries := packs[0].Entries
	if len(entries) == 0 {
		return fault.Integrity.Errorf("the log does not start with a genesis event").
			Hintf("restore the archive from a backup")
	}
	if _, err := s.adopt(entries[0].Bundle); err != nil {
		return err
	}
	if s.config.Restoring && !s.public.StartsWith(s.id) {
		return fault.Refused.Errorf("the cluster holds another archive, %s", s.id).
			Hintf("give each archive a NATS account of its own")
	}
	return nil
}

func (s *Storage) rebuild(ctx context.Context) error {
	if err := s.projections.DB.Reset(); err != nil {
		return err
	}
	last, err := s.streams.LastSequence(ctx)
	if err != nil {
		return err
	}
	if err := s.follow(ctx, last); err != nil {
		return err
	}
	s.projections.NoteSaved(s.projections.DB.Flush())
	return nil
}

// follow does not check signatures again: they were checked before the append, and a checkpoint vouches for them.
func (s *Storage) follow(ctx context.Context, last uint64) error {
	head, err := s.projections.PeekHead()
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
		packs, err := s.streams.ReadPacks(ctx, sequence+1, last)
		batch := &replay.Batch{Packs: packs}
		for _, pack := range packs {
			batch.Entries = append(batch.Entries, pack.Entries...)
		}
		sequence += uint64(len(packs))
		return batch, err
	}
	if err := replay.Run(ctx, next, signing.Reopen, s.fold); err != nil {
		return err
	}
	s.config.Folded()
	return s.checkHead()
}

func (s *Storage) fold(batch *replay.Batch) error {
	return s.projections.DB.Update(func(tx *kv.Tx) (err error) {
		state := projections.Open(tx)
		if err := batch.Each(state.Replay); err != nil {
			return err
		}
		var checkpoint merkle.Checkpoint
		if note := batch.Packs[len(batch.Packs)-1].Checkpoint; len(note) > 0 {
			checkpoint, err = openCheckpoint(state, note)
			if err != nil {
				return err
			}
		}
		return store.Index(state.Tree, batch.Packs, checkpoint)
	})
}

func openCheckpoint(state *projections.State, note []byte) (merkle.Checkpoint, error) {
	verifier, err := merkle.VerifierOf(state.Archive().ID, state.Archive().LogKeys)
	if err != nil {
		return merkle.Checkpoint{}, err
	}
	return verifier.Open(note)
}

// checkHead refuses a log that has lost events. JetStream drops a damaged tail in silence and reuses its numbers.
func (s *Storage) checkHead() error {
	return s.projections.Peek(func(tx *kv.Tx, state *projections.State) error {
		now := store.ReadHead(tx).Checkpoint
		if now.Size != state.Tree.Size() {
			return errShrunk // a restore was cut short
		}
		if err := s.holdsAllAcknowledged(state); err != nil {
			return err
		}
		if bytes.Equal(now.Note, s.head.note) {
			return nil
		}
		if _, err := openCheckpoint(state, s.head.note); err != nil && !s.head.isEmpty() {
			s.workers.Log.Warn("the copy of the newest checkpoint was damaged, and is written again",
				"file", s.config.Head)
		}
		return s.head.write(now.Note)
	})
}

// holdsAllAcknowledged compares a log with the checkpoints that are kept outside JetStream.
func (s *Storage) holdsAllAcknowledged(state *projections.State) error {
	size, origin := state.Tree.Size(), []byte(merkle.Origin(state.Archive().ID))
	for _, note := range [][]byte{s.head.note, s.public.Checkpoint()} {
		kept, err := openCheckpoint(state, note)
		// The events that are lost may include one that changed the log key.
		hasLaterKey := errors.Is(err, merkle.ErrOtherKey) && kept.Size > size && bytes.HasPrefix(note, origin)
		if hasLaterKey || (err == nil && !state.Tree.Holds(kept)) {
			return fault.Integrity.
				Errorf("the log has %d events, and is not the log of %d events that this archive acknowledged",
					size, kept.Size).
				Hintf("%s", restoreHint)
		}
	}
	return nil
}
