package storage

import (
	"os"

	"golang.org/x/sync/errgroup"

	"example.com/fpm/digest"
	"example.com/fpm/store"
	"example.com/fpm/store/blob"
)

// Kept is the files of an event that is yet to be logged.
type Kept struct {
	// Placed says where the stream has those that it lacked. It goes into the log with the event.
	Placed []store.Placement
	// Staged has the paths of the copies that wait to be moved into the public tree.
	Staged map[digest.Digest]string

	endIntake func()
}

// Release must follow the decision on the event, and come before its answer. An erasure waits for it.
func (k *Kept) Release() {
	for _, path := range k.Staged {
		_ = os.Remove(path)
	}
	k.endIntake()
}

// Keep stores the files that either copy of the archive lacks.
func (s *Storage) Keep(files []blob.File) (*Kept, error) {
	kept := &Kept{Staged: map[digest.Digest]string{}, endIntake: s.intake.begin()}
	succeeded := false
	defer func() {
		if !succeeded { // also after a panic
			kept.Release()
		}
	}()

	for _, file := range files {
		// One may have been redacted while they were inspected, and its erasure be over.
		if _, err := s.locate(file.SHA256); err != nil {
			return nil, err
		}
	}
	var staging errgroup.Group
	staging.Go(func() error { return s.stage(files, kept.Staged) })
	placed, err := s.streams.PutObjects(s.ctx, s.missingFromStream(files))
	stagingErr := staging.Wait()
	if err != nil {
		return nil, err
	}
	if stagingErr != nil {
		s.Discard(placed)
		return nil, store.NoRoom(stagingErr)
	}
	kept.Placed = placed
	succeeded = true
	return kept, nil
}

func (s *Storage) missingFromStream(files []blob.File) []store.Object {
	var missing []*blob.Blob
	seen := map[digest.Digest]bool{}
	for _, file := range files {
		if !seen[file.SHA256] && !s.streamHas(file.SHA256) {
			missing = append(missing, file.Blob)
		}
		seen[file.SHA256] = true
	}
	return objects(missing...)
}

// stage copies the files that the public tree lacks to where they can be moved into it at once.
func (s *Storage) stage(files []blob.File, staged map[digest.Digest]string) error {
	for _, file := range files {
		if _, done := staged[file.SHA256]; done || s.public.HasObject(file.Subject(), true) {
			continue
		}
		path, err := s.public.StageBlob(file.Blob)
		if err != nil {
			return err
		}
		staged[file.SHA256] = path
	}
	return nil
}
