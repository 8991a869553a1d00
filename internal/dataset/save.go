package dataset

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"example.com/fpm/fault"
	"example.com/fpm/store/blob"
)

// Save writes files under dir by their names. It stages them all before it names any, so a failure leaves no part
// of a file, and it replaces a different file only if told to.
func Save(dir string, files []blob.File, overwrite bool) error {
	s := saver{dir: dir, overwrite: overwrite}
	defer s.close()
	for _, file := range files {
		if err := s.stage(file); err != nil {
			return err
		}
	}
	return s.commit()
}

// saver is Save for a caller that makes the files one by one, and need not hold them all.
type saver struct {
	dir       string
	overwrite bool

	root   *os.Root // no link inside dir can lead a write out of it
	staged []stagedFile
}

// stagedFile lies at the top of the folder until commit, so a refusal leaves no empty folders.
type stagedFile struct{ temporary, name string }

func (s *saver) open() (err error) {
	if s.root != nil {
		return nil
	}
	if err := os.MkdirAll(s.dir, 0o777); err != nil {
		return cannotWrite(err)
	}
	if s.root, err = os.OpenRoot(s.dir); err != nil {
		return cannotWrite(err)
	}
	return nil
}

func (s *saver) stage(file blob.File) error {
	target := filepath.Join(s.dir, filepath.FromSlash(file.Name))
	existing, err := blob.FromFile(target)
	switch {
	case err == nil && existing.SHA256 == file.SHA256:
		return nil
	case s.overwrite || errors.Is(err, fs.ErrNotExist): // it may be written
	case err != nil:
		return cannotWrite(err)
	default:
		return fault.Refused.Errorf("%s exists and has other content", target).
			Hintf("choose another folder, or add --overwrite")
	}
	if err := s.open(); err != nil {
		return err
	}
	temporary := ".new-" + rand.Text()
	s.staged = append(s.staged, stagedFile{temporary: temporary, name: file.Name})
	if err := s.write(temporary, file.Blob); err != nil {
		return cannotWrite(err)
	}
	return nil
}

func (s *saver) write(name string, content *blob.Blob) error {
	source, err := content.Open()
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := s.root.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Sync(), file.Close())
}

// commit makes every folder before it names a file, since that is what can still fail.
func (s *saver) commit() error {
	if err := s.open(); err != nil {
		return err
	}
	for _, file := range s.staged {
		if err := s.root.MkdirAll(path.Dir(file.name), 0o777); err != nil {
			return cannotWrite(err)
		}
	}
	for len(s.staged) > 0 {
		if err := s.root.Rename(s.staged[0].temporary, s.staged[0].name); err != nil {
			return cannotWrite(err)
		}
		s.staged = s.staged[1:]
	}
	return nil
}

// close removes whatever is staged and has no name yet.
func (s *saver) close() {
	if s.root == nil {
		return
	}
	for _, file := range s.staged {
		_ = s.root.Remove(file.temporary)
	}
	_ = s.root.Close()
}

func cannotWrite(err error) error {
	return fault.Refused.Errorf("cannot write the files: %v", err).
		Hintf("choose a folder that you can write to, and check the disk space")
}
