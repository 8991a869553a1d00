package dataset

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/fpm/internal/durable"
	"example.com/fpm/internal/fault"
)

const stagingPrefix = ".fpm-new-"

// Staging is where whole folders are written before they take their places in a target folder.
type Staging struct {
	Dir     string
	target  string
	folders []string
}

// Stage refuses a target that has one of the folders already, unless told to overwrite. It leaves all else there alone.
func Stage(target string, overwrite bool, folders ...string) (*Staging, error) {
	entries, _ := os.ReadDir(target)
	for _, entry := range entries {
		if slices.Contains(folders, entry.Name()) && !overwrite {
			return nil, fault.Refused.Errorf("%s exists already", filepath.Join(target, entry.Name())).
				Hintf("choose another folder, or add --overwrite to replace its %s folders whole", strings.Join(folders, " and "))
		}
	}
	if err := os.MkdirAll(target, 0o777); err != nil {
		return nil, cannotWrite(err)
	}
	dir, err := os.MkdirTemp(target, stagingPrefix)
	for _, folder := range folders {
		if err == nil {
			err = os.Mkdir(filepath.Join(dir, folder), 0o777)
		}
	}
	if err != nil {
		return nil, cannotWrite(err)
	}
	return &Staging{Dir: dir, target: target, folders: folders}, nil
}

// Commit moves the old folders out, last first, and then the new ones in. So the last folder is there only while
// all the others belong to it.
func (s *Staging) Commit() error {
	for _, folder := range slices.Backward(s.folders) {
		if err := os.Rename(filepath.Join(s.target, folder), filepath.Join(s.Dir, "old-"+folder)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return cannotWrite(err)
		}
	}
	for _, folder := range s.folders {
		if err := os.Rename(filepath.Join(s.Dir, folder), filepath.Join(s.target, folder)); err != nil {
			return cannotWrite(err)
		}
	}
	return durable.SyncDir(s.target)
}

// Discard deletes whatever has not been committed, and whatever was replaced.
func (s *Staging) Discard() { _ = os.RemoveAll(s.Dir) }
