package storage

import (
	"bytes"
	"context"
	"sync"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/server/worker"
	"example.com/fpm/projections"
	"example.com/fpm/projections/replay"
	"example.com/fpm/signing"
	"example.com/fpm/store"
	"example.com/fpm/store/merkle"
	"example.com/fpm/store/tiles"
)

// PublicBehind is the warning for an error of CompletePublic.
const PublicBehind = "the public tree is behind the log, and will be caught up"

// publicTree is the second copy.
type publicTree struct {
	tiles.Dir
	failure worker.LastError // why it could not be caught up

	// mu guards size, the checkpoint and the partial tiles. Take it inside a use of the projections or a rebuild.
	mu   sync.Mutex
	size int64 // of the log that it is known to hold, or 0
}

// Appended is what an append has added to the log.
type Appended struct {
	Entries    []merkle.Entry
	Checkpoint merkle.Checkpoint
	// Staged has Kept.Staged of each event. Publishing moves those files, and empties the maps.
	Staged []map[digest.Digest]string
}

// Publish brings the public tree up to date after an append, inside the same use of the projections.
// The events are safe in the log, so it fails none of them.
func (s *Storage) Publish(appended Appended) {
	placeErr := s.placeStaged(appended)
	s.public.mu.Lock()
	defer s.public.mu.Unlock()
	extended, err := s.extendPublic(appended, placeErr)
	if !extended {
		s.repairPublic(err)
	}
}

// PublishIfQuick is Publish, except that it neither waits for the public tree nor copies the files of earlier events,
// which may take long. It wakes PublicLags instead.
func (s *Storage) PublishIfQuick(appended Appended) {
	placeErr := s.placeStaged(appended)
	if !s.public.mu.TryLock() {
		s.PublicLags.Wake()
		return
	}
	defer s.public.mu.Unlock()
	extended, err := s.extendPublic(appended, placeErr)
	switch {
	case err != nil:
		s.repairPublic(err)
	case !extended:
		s.PublicLags.Wake()
	}
}

// placeStaged tries every file, and returns the first failure.
func (s *Storage) placeStaged(appended Appended) (first error) {
	for _, staged := range appended.Staged {
		for object, path := range staged {
			err := s.public.Place(path, tiles.ObjectPath(object))
			if first == nil {
				first = err
			}
		}
		clear(staged)
	}
	return first
}

// extendPublic adds the entries if their files are in place, and the public tree ends just where they begin.
func (s *Storage) extendPublic(appended Appended, placeErr error) (extended bool, _ error) {
	if placeErr != nil || len(appended.Entries) == 0 || appended.Entries[0].Index != s.public.size {
		return false, placeErr
	}
	if err := s.public.Extend(appended.Entries, storedLog{s}.Tile); err != nil {
		return false, err
	}
	if err := s.public.Finish(s.public.size, appended.Checkpoint); err != nil {
		return false, err
	}
	s.public.size = appended.Checkpoint.Size
	return true, nil
}

// repairPublic catches up where extendPublic could not. cause is nil if the public tree was only behind.
func (s *Storage) repairPublic(cause error) {
	s.workers.Warn("the public tree is being repaired", cause)
	_, err := s.catchUpPublic(cause != nil)
	s.workers.Warn(PublicBehind, err)
}

// CompletePublic writes whatever the public tree lacks since its checkpoint.
func (s *Storage) CompletePublic() error {
	return s.useLog(func() error {
		s.public.mu.Lock()
		defer s.public.mu.Unlock()
		_, err := s.catchUpPublic(false)
		return err
	})
}

// catchUpPublic with mend also looks at the partial tiles when nothing is lacking. The caller holds public.mu.
func (s *Storage) catchUpPublic(mend bool) (written []string, err error) {
	written, err = s.writePublicTail(mend)
	if !fault.Is(err, fault.Integrity) { // damage is not put right by trying again
		s.public.failure.Set(err)
	}
	return written, err
}

func (s *Storage) writePublicTail(mend bool) (written []string, _ error) {
	var head merkle.Checkpoint
	note, from := s.public.Checkpoint(), s.public.size
	err := s.projections.Peek(func(tx *kv.Tx, state *projections.State) error {
		head = store.ReadHead(tx).Checkpoint
		if from != 0 {
			return nil
		}
		if had, err := openCheckpoint(state, note); err == nil && state.Tree.Holds(had) {
			from = had.Size
		}
		return nil
	})
	if err != nil || (s.public.size == head.Size && !mend) {
		return nil, err
	}
	if from == 0 {
		s.workers.Log.Warn(
			"the public tree's checkpoint is missing or damaged, so the whole tree is repaired from the stream",
			"folder", s.public.Path)
	}

	// Files come before the entries that name them, and the checkpoint comes last.
	err = s.eachFile(s.ctx, storedLog{s}.Entries, from, head.Size, func(file events.Subject) error {
		return s.copyToPublic(file, s.peekPlacement(file.Digest.SHA256))
	})
	if err != nil {
		return nil, err
	}
	written, err = s.public.Mend(s.ctx, storedLog{s}, tiles.Files(from, head.Size))
	if err != nil {
		return written, err
	}
	if !hasCheckpoint(note, head) {
		note = head.Note
		written = append(written, tiles.CheckpointFile)
	}
	if err := s.public.Finish(from, merkle.Checkpoint{Size: head.Size, Note: note}); err != nil {
		return written, err
	}
	s.public.size = head.Size
	return written, nil
}

// hasCheckpoint reports whether a note is a checkpoint's, with or without cosignatures.
func hasCheckpoint(note []byte, checkpoint merkle.Checkpoint) bool {
	return bytes.HasPrefix(note, checkpoint.Note) && merkle.IsWellFormed(note)
}

// eachFile visits each file that a range of the log names, but for those that are redacted.
// The caller is inside a use of the projections or a rebuild.
func (s *Storage) eachFile(
	ctx context.Context, entries replay.Range, from, to int64, visit func(events.Subject) error,
) error {
	var redacted map[digest.Digest]bool
	err := s.projections.Peek(func(_ *kv.Tx, state *projections.State) error {
		redacted = state.Redacted()
		return nil
	})
	if err != nil {
		return err
	}
	visitEvent := func(_ merkle.Entry, event *events.Event) error {
		for _, file := range event.Files() {
			if redacted[file.Digest.SHA256] {
				continue
			}
			if err := visit(file); err != nil {
				return err
			}
		}
		return nil
	}
	return replay.Run(ctx, replay.Groups(entries, from, to), signing.Reopen, func(batch *replay.Batch) error {
		return batch.Each(visitEvent)
	})
}

func (s *Storage) peekPlacement(object digest.Digest) (placement store.Placement) {
	_ = s.projections.DB.View(func(tx *kv.Tx) error {
		placement, _ = store.Locate(tx, object)
		return nil
	})
	return placement
}

// copyToPublic gives the public tree a file from the stream, unless it has it.
func (s *Storage) copyToPublic(file events.Subject, placement store.Placement) error {
	if placement.Extents == nil || s.public.HasObject(file, true) {
		return nil
	}
	content, err := s.fromStream(s.ctx, placement)
	if fault.Is(err, fault.Integrity) {
		return nil // it is lost in both copies, which a scrub will report
	}
	if err != nil {
		return err
	}
	defer content.Remove()
	return s.public.PutObject(content)
}

// Cosigned returns the newest checkpoint, with the cosignatures that the public tree has for it.
func (s *Storage) Cosigned() ([]byte, error) {
	head, err := s.projections.Newest()
	if err != nil {
		return nil, err
	}
	if note := s.public.Checkpoint(); hasCheckpoint(note, head) {
		return note, nil
	}
	return head.Note, nil
}

// KeepCosigned writes a cosigned checkpoint to the public tree, unless that has another size by now.
func (s *Storage) KeepCosigned(size int64, note []byte) error {
	return s.projections.Use(func() error {
		s.public.mu.Lock()
		defer s.public.mu.Unlock()
		if s.public.size != size {
			return nil
		}
		return s.public.Write(tiles.CheckpointFile, note)
	})
}

// LogFile makes a file of the public tree from the log, so that it is right whatever lies on disk.
// It returns nil for a path that names none.
func (s *Storage) LogFile(ctx context.Context, path string) (content []byte, err error) {
	if path == tiles.CheckpointFile {
		return s.Cosigned()
	}
	err = s.useLog(func() error {
		var size int64
		err := s.projections.Peek(func(_ *kv.Tx, state *projections.State) error {
			size = state.Tree.Size()
			return nil
		})
		if err != nil {
			return err
		}
		file, found := tiles.ParseFile(path, size)
		if !found {
			return nil
		}
		renderer := tiles.Renderer{Log: storedLog{s}}
		content, err = renderer.Content(ctx, file)
		return err
	})
	return content, err
}
