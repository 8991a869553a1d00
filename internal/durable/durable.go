// Package durable writes small files so that a crash leaves the old content or the new, never a part.
package durable

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// Replace puts data at path, in place of any file there. As with any new file, the umask narrows the mode.
func Replace(path string, data []byte, mode fs.FileMode) error {
	return write(path, data, mode, os.Rename)
}

// Create puts data at path, and fails with fs.ErrExist rather than replace a file.
func Create(path string, data []byte, mode fs.FileMode) error {
	return write(path, data, mode, func(temporary, path string) error {
		// Reserving the name works on file systems that have no hard links.
		reserved, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, mode)
		if err != nil {
			return err
		}
		return errors.Join(reserved.Close(), os.Rename(temporary, path))
	})
}

func write(path string, data []byte, mode fs.FileMode, publish func(temporary, path string) error) error {
	dir := filepath.Dir(path)
	file, err := os.OpenFile(filepath.Join(dir, ".new-"+rand.Text()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return &fs.PathError{Op: "write", Path: path, Err: errors.Unwrap(err)}
	}
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		_ = os.Remove(file.Name())
		return err
	}
	if err := publish(file.Name(), path); err != nil {
		_ = os.Remove(file.Name())
		return err
	}
	return SyncDir(dir)
}

// SyncDir makes the names in a folder survive a crash.
func SyncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// SyncAll makes every file and name under a folder survive a crash.
func SyncAll(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if !entry.IsDir() && !entry.Type().IsRegular() {
			return nil
		}
		return SyncDir(path) // which syncs a file just as well
	})
}
