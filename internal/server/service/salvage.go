package service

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

// repairing is healing for work that reads the log stream: if that turns out to be damaged, it is salvaged too.
func (s *Service) repairing(use func() error) error {
	var before int64
	var damage error
	attempt := func() error {
		before = s.salvages.Load()
		damage = use()
		return damage
	}
	if err := s.healing(attempt); !fault.Is(damage, fault.Integrity) || s.config.Shared {
		return err
	}
	s.gate.Lock()
	if s.salvages.Load() == before {
		s.rebuilds++
		s.broken = s.orSalvage(s.ctx, damage)
	}
	broken := s.broken
	s.gate.Unlock()
	if broken != nil {
		return broken
	}
	return s.healing(use)
}

// orSalvage answers damage to the log by making the streams anew. The caller has the archive to itself.
//
// It first pieces the log together from both copies, and checks that against the checkpoints. Then it makes the tree
// whole and durable. Only then does it touch the streams, so a crash at any point loses nothing.
func (s *Service) orSalvage(ctx context.Context, damage error) error {
	if !fault.Is(damage, fault.Integrity) || errors.Is(damage, ErrEmpty) || errors.Is(damage, store.ErrSettings) {
		return damage
	}
	if s.config.Shared && (!s.config.Restoring || len(s.head.note) > 0 || (s.store != nil && !s.store.IsUnfinished(ctx))) {
		return fault.From(damage, fault.Integrity).Hintf("one server never makes a cluster's streams anew; docs/operating.md says how to replace a node or restore the cluster")
	}
	fresh := len(s.head.note) == 0 && s.store == nil // a restore, and no damage
	if s.store == nil {
		var err error
		if s.store, err = store.Create(ctx, s.config.Streams, s.config.Shared); err != nil {
			return errors.Join(damage, err)
		}
	}
	last, err := s.store.LastSequence(ctx)
	if err != nil {
		return errors.Join(damage, err)
	}
	r := &remains{Service: s, last: last, placements: map[digest.Digest]store.Placement{}}
	checkpoint, err := r.verify(ctx)
	if fault.Is(err, fault.Integrity) {
		r.preferTree = true
		checkpoint, err = r.verify(ctx)
	}
	if err != nil {
		return fmt.Errorf("%w; the public tree cannot repair that: %v", damage, err) //nolint:errorlint // the damage decides the kind
	}
	s.tree.mu.Lock()
	defer s.tree.mu.Unlock()
	if err := r.completeTree(ctx, checkpoint); err != nil {
		return err
	}
	if err := r.refillStreams(ctx, checkpoint); err != nil {
		return err
	}
	s.salvages.Add(1)
	if s.tree.size, s.behind = checkpoint.Size, false; !fresh {
		s.config.Log.Warn("repaired the streams from the public tree", "cause", damage.Error(), "events", checkpoint.Size)
	}
	return s.rebuild(ctx)
}

// remains implements public.Log on what is left of both copies. It is read in order, and starts again at entry 0.
type remains struct {
	*Service
	last       uint64 // the log stream's last sequence
	preferTree bool
	placements map[digest.Digest]store.Placement
	newest     []byte // the last checkpoint in the stream

	sequence uint64
	ahead    []merkle.Entry // read from the stream, and not asked for yet
}

// Entries returns fewer than it is asked for where both copies fail.
func (r *remains) Entries(ctx context.Context, from, to int64) ([]merkle.Entry, error) {
	if from == 0 {
		r.sequence, r.ahead = 0, nil
	}
	for r.sequence < r.last && (len(r.ahead) == 0 || r.ahead[len(r.ahead)-1].Index < to) {
		packs, err := r.store.ReadPacks(ctx, r.sequence+1, r.last)
		if err != nil && !fault.Is(err, fault.Integrity) {
			return nil, err
		}
		r.sequence += uint64(max(1, len(packs)))
		for _, pack := range packs {
			if r.ahead = append(r.ahead, pack.Entries...); len(pack.Checkpoint) > 0 {
				r.newest = pack.Checkpoint
			}
			for _, placement := range pack.Placements {
				r.placements[placement.Object] = placement
			}
		}
	}
	found := r.tree.Remains(from / tiles.Width)
	for ; len(r.ahead) > 0 && r.ahead[0].Index < to; r.ahead = r.ahead[1:] {
		entry := r.ahead[0]
		if _, inTree := found[entry.Index]; digest.Of(entry.Bundle) == entry.Leaf.Bundle && (!inTree || !r.preferTree) {
			found[entry.Index] = entry
		}
	}
	var entries []merkle.Entry
	for index := from; index < to && found[index].Bundle != nil; index++ {
		entries = append(entries, found[index])
	}
	return entries, nil
}

func (r *remains) Tile(tile tlog.Tile) ([]byte, error) { return storedLog{r.Service}.Tile(tile) }

// verify replays all that is left, and returns the newest checkpoint that signs it.
func (r *remains) verify(ctx context.Context) (best merkle.Checkpoint, _ error) {
	if err := r.db.Reset(); err != nil {
		return best, err
	}
	size := int64(0)
	next := func(ctx context.Context) (*replay.Batch, error) {
		if size%tiles.Width != 0 {
			return nil, nil
		}
		entries, err := r.Entries(ctx, size, size+tiles.Width)
		if size += int64(len(entries)); len(entries) == 0 {
			return nil, err
		}
		return &replay.Batch{Entries: entries}, err
	}
	err := replay.Run(ctx, next, signing.Reopen, func(batch *replay.Batch) error {
		if batch.Entries[0].Index == 0 && r.genesis == nil {
			if _, err := r.adopt(batch.Entries[0].Bundle); err != nil {
				return err
			}
		}
		return r.db.Update(func(tx *kv.Tx) error { return batch.Each(projections.Open(tx).Replay) })
	})
	for skipped := size - size%tiles.Width; err == nil && r.sequence < r.last; skipped += tiles.Width {
		_, err = r.Entries(ctx, skipped+tiles.Width, skipped+2*tiles.Width) // on to the stream's last checkpoint
	}
	if err != nil {
		return best, err
	}
	err = r.peek(func(_ *kv.Tx, state *projections.State) error {
		for _, note := range [][]byte{r.head.note, r.newest, merkle.WithoutCosignatures(r.tree.Checkpoint())} {
			if checkpoint, err := openCheckpoint(state, note); err == nil && checkpoint.Size > best.Size {
				best = checkpoint
			}
		}
		if !state.Tree.Holds(best) {
			return fault.Integrity.Errorf("the two copies together give %d events, which no checkpoint signs", state.Tree.Size())
		}
		return r.holdsAllAcknowledged(state)
	})
	return best, err
}

func (r *remains) completeTree(ctx context.Context, checkpoint merkle.Checkpoint) error {
	tree := r.tree.Dir
	_, err := tree.Mend(ctx, r, tiles.Files(0, checkpoint.Size))
	if err == nil {
		err = r.eachFile(ctx, treeLog{tree}.Entries, 0, checkpoint.Size, func(file events.Subject) error {
			return r.copyToTree(tree, file, func(object digest.Digest) store.Placement { return r.placements[object] })
		})
	}
	if err == nil {
		err = tree.Seal(0, checkpoint)
	}
	if err != nil {
		return err
	}
	return durable.SyncAll(tree.Path)
}

// treeLog reads a tree that has just been made whole.
type treeLog struct{ tiles.Dir }

func (t treeLog) Entries(_ context.Context, from, to int64) (entries []merkle.Entry, _ error) {
	found := t.Remains(from / tiles.Width)
	for index := from; index < to; index++ {
		if found[index].Bundle == nil {
			return nil, fault.Unavailable.Errorf("the public tree changed while the streams were repaired").Hintf("check the archive's disk, then try again")
		}
		entries = append(entries, found[index])
	}
	return entries, nil
}

func (r *remains) refillStreams(ctx context.Context, checkpoint merkle.Checkpoint) error {
	if err := r.store.Clear(ctx); err != nil {
		return err
	}
	pack, stored := &store.Pack{}, map[digest.Digest]bool{}
	for from := int64(0); from < checkpoint.Size; from += tiles.Width {
		to := min(from+tiles.Width, checkpoint.Size)
		var contents []*blob.Blob
		var lost []store.Placement
		err := r.eachFile(ctx, treeLog{r.tree.Dir}.Entries, from, to, func(file events.Subject) error {
			if object := file.Digest.SHA256; !stored[object] {
				stored[object] = true
				if content := r.tree.Object(object); content != nil {
					content.Unload()
					contents = append(contents, content)
				} else {
					r.config.Log.Error("a file is lost in both copies", "sha256", object)
					lost = append(lost, store.Placement{Object: object, Extents: []store.Extent{{}}}) // so that it can be sent again
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		placed, err := r.store.PutObjects(ctx, objects(contents...))
		if err != nil {
			return err
		}
		entries, err := treeLog{r.tree.Dir}.Entries(ctx, from, to)
		for placed = append(placed, lost...); err == nil && len(entries)+len(placed) > 0; {
			if pack, entries, placed = pack.Next(entries, placed); pack.End() == checkpoint.Size && len(placed) == 0 {
				pack.Checkpoint = checkpoint.Note
			}
			err = r.store.Publish(ctx, pack)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
