package storage

import (
	"context"
	"errors"
	"fmt"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/durable"
	"example.com/fpm/internal/kv"
	"example.com/fpm/projections"
	"example.com/fpm/projections/replay"
	"example.com/fpm/signing"
	"example.com/fpm/store"
	"example.com/fpm/store/blob"
	"example.com/fpm/store/merkle"
	"example.com/fpm/store/tiles"
)

// useLog is a use of the projections that also reads the log stream. If that is damaged, it is salvaged, and use
// runs again.
func (s *Storage) useLog(use func() error) error {
	var salvages int64
	var damage error
	err := s.projections.Use(func() error {
		salvages = s.salvages.Load()
		damage = use()
		return damage
	})
	if !fault.Is(damage, fault.Integrity) {
		return err
	}
	const hasAcknowledged = true // as every server has that runs
	if s.config.Streams.MaySalvage(s.ctx, damage, s.streams, hasAcknowledged) != nil {
		return err
	}
	notYetSalvaged := func() bool { return s.salvages.Load() == salvages }
	salvage := func() error { return s.orSalvage(s.ctx, damage) }
	if err := s.projections.RebuildIf(notYetSalvaged, salvage); err != nil {
		return err
	}
	return s.projections.Use(use)
}

// orSalvage answers damage to the log by making the streams anew. The caller has the archive to itself.
//
// It first pieces the log together from both copies, and checks that against the checkpoints. Then it makes the public
// tree whole and durable. Only then does it touch the streams, so a crash at any point loses nothing.
func (s *Storage) orSalvage(ctx context.Context, damage error) error {
	if !fault.Is(damage, fault.Integrity) || errors.Is(damage, ErrEmpty) || errors.Is(damage, store.ErrSettings) {
		return damage
	}
	if err := s.config.Streams.MaySalvage(ctx, damage, s.streams, !s.head.isEmpty()); err != nil {
		return err
	}
	isRestore := s.head.isEmpty() && s.streams == nil
	r, err := s.findRemains(ctx)
	if err != nil {
		return errors.Join(damage, err)
	}
	checkpoint, err := r.verify(ctx)
	if fault.Is(err, fault.Integrity) {
		r.preferPublic = true
		checkpoint, err = r.verify(ctx)
	}
	if err != nil {
		//nolint:errorlint // the damage decides the kind
		return fmt.Errorf("%w; the public tree cannot repair that: %v", damage, err)
	}

	s.public.mu.Lock()
	defer s.public.mu.Unlock()
	if err := r.completePublic(ctx, checkpoint); err != nil {
		return err
	}
	if err := s.refillStreams(ctx, checkpoint); err != nil {
		return err
	}
	s.salvages.Add(1)
	s.public.size = checkpoint.Size
	if !isRestore {
		s.workers.Log.Warn("repaired the streams from the public tree", "cause", damage.Error(), "events", checkpoint.Size)
	}
	return s.rebuild(ctx)
}

// remains implements tiles.Log on what is left of both copies. It is read in order, and starts again at entry 0.
type remains struct {
	storage      *Storage
	last         uint64 // the log stream's last sequence
	preferPublic bool   // where both copies have an entry
	placements   map[digest.Digest]store.Placement
	newest       []byte // the last checkpoint in the stream

	sequence uint64
	ahead    []merkle.Entry // read from the stream, and not asked for yet
}

// findRemains makes the streams if there are none.
func (s *Storage) findRemains(ctx context.Context) (_ *remains, err error) {
	if s.streams == nil {
		s.streams, err = s.config.Streams.Create(ctx)
		if err != nil {
			return nil, err
		}
	}
	last, err := s.streams.LastSequence(ctx)
	if err != nil {
		return nil, err
	}
	return &remains{storage: s, last: last, placements: map[digest.Digest]store.Placement{}}, nil
}

// Entries returns fewer than it is asked for where both copies fail.
func (r *remains) Entries(ctx context.Context, from, to int64) ([]merkle.Entry, error) {
	if from == 0 {
		r.sequence, r.ahead = 0, nil
	}
	if err := r.readAhead(ctx, to); err != nil {
		return nil, err
	}
	found := r.storage.public.Remains(from / tiles.Width)
	for len(r.ahead) > 0 && r.ahead[0].Index < to {
		entry := r.ahead[0]
		r.ahead = r.ahead[1:]
		_, inPublic := found[entry.Index]
		if digest.Of(entry.Bundle) == entry.Leaf.Bundle && (!inPublic || !r.preferPublic) {
			found[entry.Index] = entry
		}
	}
	var entries []merkle.Entry
	for index := from; index < to && found[index].Bundle != nil; index++ {
		entries = append(entries, found[index])
	}
	return entries, nil
}

// readAhead reads the stream until it has the entry at an index, or a later one. It skips damaged messages.
func (r *remains) readAhead(ctx context.Context, index int64) error {
	for r.sequence < r.last && (len(r.ahead) == 0 || r.ahead[len(r.ahead)-1].Index < index) {
		packs, err := r.storage.streams.ReadPacks(ctx, r.sequence+1, r.last)
		if err != nil && !fault.Is(err, fault.Integrity) {
			return err
		}
		r.sequence += uint64(max(1, len(packs)))
		for _, pack := range packs {
			r.ahead = append(r.ahead, pack.Entries...)
			if len(pack.Checkpoint) > 0 {
				r.newest = pack.Checkpoint
			}
			for _, placement := range pack.Placements {
				r.placements[placement.Object] = placement
			}
		}
	}
	return nil
}

func (r *remains) Tile(tile tlog.Tile) ([]byte, error) { return storedLog{r.storage}.Tile(tile) }

// verify replays all that is left, and returns the newest checkpoint that signs it.
func (r *remains) verify(ctx context.Context) (best merkle.Checkpoint, _ error) {
	size, err := r.replay(ctx)
	if err != nil {
		return best, err
	}
	// The stream's last checkpoint may lie beyond the last entry that could be read.
	for from := size - size%tiles.Width + tiles.Width; r.sequence < r.last; from += tiles.Width {
		if _, err := r.Entries(ctx, from, from+tiles.Width); err != nil {
			return best, err
		}
	}

	s := r.storage
	err = s.projections.Peek(func(_ *kv.Tx, state *projections.State) error {
		for _, note := range [][]byte{s.head.note, r.newest, merkle.WithoutCosignatures(s.public.Checkpoint())} {
			if checkpoint, err := openCheckpoint(state, note); err == nil && checkpoint.Size > best.Size {
				best = checkpoint
			}
		}
		if !state.Tree.Holds(best) {
			return fault.Integrity.Errorf("the two copies together give %d events, which no checkpoint signs",
				state.Tree.Size())
		}
		return s.holdsAllAcknowledged(state)
	})
	return best, err
}

// replay folds the entries into empty projections, up to the first that both copies lack.
func (r *remains) replay(ctx context.Context) (size int64, _ error) {
	s := r.storage
	if err := s.projections.DB.Reset(); err != nil {
		return 0, err
	}
	next := func(ctx context.Context) (*replay.Batch, error) {
		if size%tiles.Width != 0 { // the last batch was short
			return nil, nil
		}
		entries, err := r.Entries(ctx, size, size+tiles.Width)
		if len(entries) == 0 {
			return nil, err
		}
		size += int64(len(entries))
		return &replay.Batch{Entries: entries}, err
	}
	err := replay.Run(ctx, next, signing.Reopen, func(batch *replay.Batch) error {
		if first := batch.Entries[0]; first.Index == 0 && s.genesis == nil {
			if _, err := s.adopt(first.Bundle); err != nil {
				return err
			}
		}
		return s.projections.DB.Update(func(tx *kv.Tx) error { return batch.Each(projections.Open(tx).Replay) })
	})
	return size, err
}

func (r *remains) completePublic(ctx context.Context, checkpoint merkle.Checkpoint) error {
	s := r.storage
	if _, err := s.public.Mend(ctx, r, tiles.Files(0, checkpoint.Size)); err != nil {
		return err
	}
	err := s.eachFile(ctx, s.public.entries, 0, checkpoint.Size, func(file events.Subject) error {
		return s.copyToPublic(file, r.placements[file.Digest.SHA256])
	})
	if err != nil {
		return err
	}
	if err := s.public.Finish(0, checkpoint); err != nil {
		return err
	}
	return durable.SyncAll(s.public.Path)
}

// entries reads a public tree that has just been made whole.
func (t *publicTree) entries(_ context.Context, from, to int64) (entries []merkle.Entry, _ error) {
	found := t.Remains(from / tiles.Width)
	for index := from; index < to; index++ {
		if found[index].Bundle == nil {
			return nil, fault.Unavailable.Errorf("the public tree changed while the streams were repaired").
				Hintf("check the archive's disk, then try again")
		}
		entries = append(entries, found[index])
	}
	return entries, nil
}

// refillStreams empties the streams and fills them from the public tree. Only the last pack has a checkpoint.
func (s *Storage) refillStreams(ctx context.Context, checkpoint merkle.Checkpoint) error {
	if err := s.streams.Clear(ctx); err != nil {
		return err
	}
	pack := &store.Pack{}
	stored := map[digest.Digest]bool{}
	for from := int64(0); from < checkpoint.Size; from += tiles.Width {
		to := min(from+tiles.Width, checkpoint.Size)
		placed, err := s.refillObjects(ctx, from, to, stored)
		if err != nil {
			return err
		}
		entries, err := s.public.entries(ctx, from, to)
		if err != nil {
			return err
		}
		for len(entries)+len(placed) > 0 {
			pack, entries, placed = pack.Next(entries, placed)
			if pack.End() == checkpoint.Size && len(placed) == 0 {
				pack.Checkpoint = checkpoint.Note
			}
			if err := s.streams.Publish(ctx, pack); err != nil {
				return err
			}
		}
	}
	return nil
}

// refillObjects stores the files that a range of the log names, but for those in stored, to which it adds them.
func (s *Storage) refillObjects(
	ctx context.Context, from, to int64, stored map[digest.Digest]bool,
) ([]store.Placement, error) {
	var contents []*blob.Blob
	var lost []store.Placement
	err := s.eachFile(ctx, s.public.entries, from, to, func(file events.Subject) error {
		object := file.Digest.SHA256
		if stored[object] {
			return nil
		}
		stored[object] = true
		content := s.public.Object(object)
		if content == nil {
			s.workers.Log.Error("a file is lost in both copies", "sha256", object)
			// An empty extent marks it as known and lost, so that it can be sent again.
			lost = append(lost, store.Placement{Object: object, Extents: []store.Extent{{}}})
			return nil
		}
		content.Unload()
		contents = append(contents, content)
		return nil
	})
	if err != nil {
		return nil, err
	}
	placed, err := s.streams.PutObjects(ctx, objects(contents...))
	return append(placed, lost...), err
}
