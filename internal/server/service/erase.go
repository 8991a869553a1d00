package service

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

func (s *Service) redactions() (r redactions, err error) {
	err = s.view(func(tx *kv.Tx, state *projections.State) error {
		r = redactions{events: state.Archive().Redactions, erased: store.Erased(tx), files: state.Redacted()}
		return nil
	})
	return r, err
}

// erase finishes the redactions that have not been seen through yet. With none, it costs next to nothing.
func (s *Service) erase() error { return s.eraseRedacted(false) }

// eraseRedacted takes redacted bytes out of every place where this server can reach them. With again, it searches also
// for those that it has erased before.
func (s *Service) eraseRedacted(again bool) error {
	if s.config.Disk == nil && !s.config.Shared {
		return nil // a folder that is only read
	}
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	r, err := s.redactions()
	if err != nil || r.events == 0 || (r.erased == r.events && !again) {
		return err
	}
	if err := s.noteErased(0); err != nil {
		return err
	}
	// Submissions that begin from here on are refused those files. But one of them can share a message with an earlier
	// one, and must have its placement before that message goes: hence twice.
	for range 2 {
		if err := s.intake.wait(s.ctx); err != nil {
			return errStopping
		}
	}
	folderErr := s.eraseFromFolder(r.files)
	if err := errors.Join(folderErr, s.eraseFromStream(r.files)); err != nil {
		return wire.Unerased("%v", err)
	}
	return s.noteErased(r.events)
}

func (s *Service) noteErased(redactions int64) error {
	return s.healing(func() error {
		return s.db.Update(func(tx *kv.Tx) error { store.NoteErased(tx, redactions); return nil })
	})
}

// eraseFromFolder deletes the files from the uploads, the public tree and the scratch folder.
func (s *Service) eraseFromFolder(redacted map[digest.Digest]bool) error {
	uploadsErr := s.uploads.erase(redacted)
	treeErr := s.healing(func() (err error) {
		// Whoever holds this lock may be copying a file that was not redacted yet when it began.
		s.tree.mu.Lock()
		defer s.tree.mu.Unlock()
		for object := range redacted {
			err = errors.Join(err, s.tree.RemoveObject(object))
		}
		return err
	})
	// Scratch has uploads that are being inspected and the pages' downloads, by name, and copies staged for the tree.
	return errors.Join(uploadsErr, treeErr,
		blob.RemoveNamed(s.config.Scratch, redacted), blob.RemoveCopies(s.config.Scratch, "", redacted))
}

// eraseFromStream first stores again the files that share a message with a redacted one.
func (s *Service) eraseFromStream(redacted map[digest.Digest]bool) error {
	found, err := s.store.Search(s.ctx, redacted)
	if err != nil {
		return fmt.Errorf("the object stream could not be searched: %w", err)
	}
	err = s.moveNeighbours(found, redacted)
	if err == nil {
		err = s.store.Erase(s.ctx, found)
	}
	if err != nil {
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
	return s.place(gone)
}

// describe names the places as they are found under the archive's folder.
func (s *Service) describe(found *store.Traces) string {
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

func (s *Service) moveNeighbours(found *store.Traces, redacted map[digest.Digest]bool) error {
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
func (s *Service) moveOut(object digest.Digest, sequence uint64) error {
	placement, err := s.locate(object)
	if err != nil || !slices.ContainsFunc(placement.Extents, func(e store.Extent) bool { return e.Sequence == sequence }) {
		return err
	}
	content := s.tree.Object(object)
	if content == nil {
		if content, err = s.fromStream(s.ctx, placement); err != nil {
			return err
		}
	}
	defer content.Remove()
	placed, err := s.store.PutObjects(s.ctx, objects(content))
	if err != nil {
		return err
	}
	return s.place(placed)
}

// eraseAndCheck answers nil only for bytes that it has looked for on the disk, and not found.
func (s *Service) eraseAndCheck(wire.None) (*wire.EraseReply, error) {
	if err := s.eraseRedacted(true); err != nil {
		return nil, err
	}
	if s.config.Disk == nil {
		return nil, wire.ErrUnchecked
	}
	return &wire.EraseReply{Checked: true}, nil
}

func (s *Service) redactedFiles(wire.None) (*[]digest.Digest, error) {
	r, err := s.redactions()
	return new(slices.Collect(maps.Keys(r.files))), err
}

// eraseRegularly sees through the redactions that other servers logged, and those that failed for lack of room.
func (s *Service) eraseRegularly() {
	var due time.Time
	s.regularly(time.Second, nil, notErased, func() error {
		if time.Now().Before(due) || !s.hasUnerased() {
			return nil
		}
		err := s.erase()
		if err != nil {
			due = time.Now().Add(eraseRetry)
		}
		return err
	})
}

func (s *Service) hasUnerased() (unerased bool) {
	_ = s.view(func(tx *kv.Tx, state *projections.State) error {
		unerased = store.Erased(tx) != state.Archive().Redactions
		return nil
	})
	return unerased
}

// eraseAtStart finishes what a crash or a full disk cut short. A cluster's streams are left to the chores, since its
// other servers go on meanwhile and this one should join them soon.
func (s *Service) eraseAtStart() error {
	if !s.hasUnerased() {
		return nil
	}
	if !s.config.Shared {
		return s.erase()
	}
	r, err := s.redactions()
	if err != nil {
		return err
	}
	return s.eraseFromFolder(r.files)
}
