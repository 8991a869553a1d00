package blob

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/internal/durable"
)

// RemoveNamed deletes the files at any depth under a folder that are named for one of the digests, alone or before a
// hyphen. They may hold only a part of the content. A folder that is missing has none.
func RemoveNamed(dir string, contents map[digest.Digest]bool) error {
	return filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return ignoreMissing(err)
		}
		name, _, _ := strings.Cut(entry.Name(), "-")
		if content, err := digest.Parse(name); err == nil && contents[content] {
			return remove(path)
		}
		return nil
	})
}

// RemoveCopies deletes the files in a folder whose name starts with a prefix, and whose content has one of the digests.
// It leaves those that it may not read, which are another user's.
func RemoveCopies(dir, prefix string, contents map[digest.Digest]bool) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return ignoreMissing(err)
	}
	for _, entry := range entries {
		if !entry.Type().IsRegular() || !strings.HasPrefix(entry.Name(), prefix) {
			continue
		}
		if err := removeIfCopy(filepath.Join(dir, entry.Name()), contents); err != nil {
			return err
		}
	}
	return nil
}

func removeIfCopy(path string, contents map[digest.Digest]bool) error {
	content, err := FromFile(path)
	if errors.Is(err, fs.ErrPermission) {
		return nil
	}
	if err != nil || !contents[content.SHA256] {
		return ignoreMissing(err)
	}
	return remove(path)
}

func remove(path string) error {
	if err := os.Remove(path); err != nil {
		return ignoreMissing(err)
	}
	return ignoreMissing(durable.SyncDir(filepath.Dir(path)))
}

func ignoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
