package storage

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/server/worker"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections"
	"example.com/fpm/store"
	"example.com/fpm/store/blob"
)

const notErased = "redacted files are not erased yet"

// eraseRetry is the pause after an erasure that failed. Each try reads every stored file.
const eraseRetry = 30 * time.Second

// redactions is what the log has redacted, and how far the erasure has come.
type redactions struct {
	events, erased int64
	files          map[digest.Digest]bool
}

func (s *Storage) redactions() (r redactions, err error) {
	err = s.projections.View(func(tx *kv.Tx, state *projections.State) error {
		r = redactions{events: state.Archive().Redactions, erased: store.Erased(tx), files: state.Redacted()}
		return nil
	})
	return r, err
}

// Erase finishes the redactions that have not been seen through yet, and logs a failure.
func (s *Storage) Erase() { s.workers.Warn(notErased, s.eraseRedacted(false)) }

// eraseRedacted takes redacted bytes out of every place where this server can reach them. With again, it searches also
// for those that it has erased before.
func (s *Storage) eraseRedacted(again bool) error {
	if s.config.IsStandIn {
		return nil
	}
	s.upkeepMu.Lock()
	defer s.upkeepMu.Unlock()
	r, err := s.redactions()
	if err != nil {
		return err
	}
	if r.events == 0 || (r.erased == r.events && !again) {
		return nil
	}
	if err := s.noteErased(0); err != nil {
		return err
	}
	// Submissions that begin from here on are refused those files. But one of them can share a message with an earlier
	// one, and must have its placement before that message goes: hence twice.
	for range 2 {
		if err := s.intake.wait(s.ctx); err != nil {
			return worker.ErrStopping
		}
	}
	folderErr := s.eraseFromFolder(r.files)
	streamErr := s.eraseFromStream(r.files)
	if err := errors.Join(folderErr, streamErr); err != nil {
		return wire.Unerased("%v", err)
	}
	return s.noteErased(r.events)
}

func (s *Storage) noteErased(redactions int64) error {
	return s.projections.Use(func() error {
		return s.projections.DB.Update(func(tx *kv.Tx) error {
			store.NoteErased(tx, redactions)
			return nil
		})
	})
}

// eraseFromFolder deletes the files from the uploads, the public tree and the scratch folder.
func (s *Storage) eraseFromFolder(redacted map[digest.Digest]bool) error {
	uploadsErr := s.Uploads.erase(redacted)
	publicErr := s.projections.Use(func() (err error) {
		// Whoever holds this lock may be copying a file that was not redacted yet when it began.
		s.public.mu.Lock()
		defer s.public.mu.Unlock()
		for object := range redacted {
			err = errors.Join(err, s.public.RemoveObject(object))
		}
		return err
	})
	// Scratch has uploads that are being inspected and the pages' downloads, by name, and the copies of Keep.
	return errors.Join(uploadsErr, publicErr,
		blob.RemoveNamed(s.config.Scratch, redacted), blob.RemoveCopies(s.config.Scratch, "", redacted))
}

// eraseFromStream first stores again the files that share a message with a redacted one.
func (s *Storage) eraseFromStream(redacted map[digest.Digest]bool) error {
	found, err := s.streams.Search(s.ctx, redacted)
	if err != nil {
		return fmt.Errorf("the object stream could not be searched: %w", err)
	}
	if err := s.eraseMessages(found, redacted); err != nil {
		return fmt.Errorf("they are left in %s: %w", s.describe(found), err)
	}

	var gone []store.Placement
	for object := range redacted {
		if placement, _ := s.locate(object); placement.Extents != nil {
			gone = append(gone, store.Placement{Object: object})
		}
	}
	if gone == nil {
		return nil
	}
	return s.config.Place(gone)
}

func (s *Storage) eraseMessages(found *store.Traces, redacted map[digest.Digest]bool) error {
	if err := s.moveNeighbours(found, redacted); err != nil {
		return err
	}
	return s.streams.Erase(s.ctx, found)
}

// describe names the places as they are found under the archive's folder.
func (s *Storage) describe(found *store.Traces) string {
	if len(found.Files) == 0 {
		return "the object stream"
	}
	folder := filepath.Dir(s.config.Head) + string(filepath.Separator)
	var names []string
	for _, path := range found.Files {
		names = append(names, strings.TrimPrefix(path, folder))
	}
	return strings.Join(names, ", ")
}

func (s *Storage) moveNeighbours(found *store.Traces, redacted map[digest.Digest]bool) error {
	for sequence, inside := range found.Messages {
		for _, object := range inside {
			if redacted[object] {
				continue
			}
			// One that has been redacted meanwhile, or is lost in both copies already, must not keep the message alive.
			err := s.moveOut(object, sequence)
			if err != nil && !errors.Is(err, inspect.ErrRedacted) && !errors.Is(err, errLost(object)) {
				return err
			}
		}
	}
	return nil
}

// moveOut stores an object again if a message holds its live copy.
func (s *Storage) moveOut(object digest.Digest, sequence uint64) error {
	placement, err := s.locate(object)
	if err != nil {
		return err
	}
	isInMessage := func(e store.Extent) bool { return e.Sequence == sequence }
	if !slices.ContainsFunc(placement.Extents, isInMessage) {
		return nil
	}
	content := s.public.Object(object)
	if content == nil {
		content, err = s.fromStream(s.ctx, placement)
		if err != nil {
			return err
		}
	}
	defer content.Remove()
	placed, err := s.streams.PutObjects(s.ctx, objects(content))
	if err != nil {
		return err
	}
	return s.config.Place(placed)
}

// EraseAndCheck answers nil only for bytes that it has looked for on the disk, and not found.
func (s *Storage) EraseAndCheck(wire.None) (*wire.EraseReply, error) {
	if err := s.eraseRedacted(true); err != nil {
		return nil, err
	}
	if s.config.Disk == nil {
		return nil, wire.ErrUnchecked
	}
	return &wire.EraseReply{Checked: true}, nil
}

// Redacted lists the files that the log has redacted.
func (s *Storage) Redacted(wire.None) (*[]digest.Digest, error) {
	r, err := s.redactions()
	return new(slices.Collect(maps.Keys(r.files))), err
}

// EraseRegularly sees through the redactions that other servers logged, and those that failed for lack of room.
func (s *Storage) EraseRegularly() {
	var due time.Time
	s.workers.Regularly(time.Second, nil, notErased, func() error {
		if time.Now().Before(due) || !s.hasUnerased() {
			return nil
		}
		err := s.eraseRedacted(false)
		if err != nil {
			due = time.Now().Add(eraseRetry)
		}
		return err
	})
}

func (s *Storage) hasUnerased() (unerased bool) {
	_ = s.projections.View(func(tx *kv.Tx, state *projections.State) error {
		unerased = store.Erased(tx) != state.Archive().Redactions
		return nil
	})
	return unerased
}

// FinishErasure finishes an erasure that a crash or a full disk cut short.
func (s *Storage) FinishErasure() {
	if s.hasUnerased() {
		s.Erase()
	}
}

// FinishErasureInFolder is the quick part of FinishErasure. It leaves the streams to EraseRegularly.
func (s *Storage) FinishErasureInFolder() {
	if !s.hasUnerased() {
		return
	}
	r, err := s.redactions()
	if err != nil {
		s.workers.Warn(notErased, err)
		return
	}
	s.workers.Warn(notErased, s.eraseFromFolder(r.files))
}
