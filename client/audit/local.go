package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/store/blob"
)

// Local is a table or a run on disk, with the files beside it.
type Local struct {
	// File is the table, or the run's result. Its name is its path.
	blob.File

	whole  bool // a folder was named, so it must have every file
	folder *dataset.Folder
	hashed map[string]blob.File // by path
}

// OpenLocal takes a table, a run or the folder of either.
func OpenLocal(path string) (*Local, error) {
	main, _, err := dataset.Find(path, false)
	if err != nil {
		return nil, err
	}
	content, err := blob.FromFile(main)
	if err != nil {
		return nil, fault.Refused.Errorf("%v", err).Hintf("check the path")
	}
	folder, err := dataset.OpenFolder(filepath.Dir(main))
	if err != nil {
		return nil, err
	}
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	file := blob.File{Blob: content, Name: main}
	return &Local{File: file, whole: info.IsDir(), folder: folder, hashed: map[string]blob.File{}}, nil
}

// read finds a file of a submission on disk, and names it by its path.
func (l *Local) read(file events.Subject, isSidecar bool) (blob.File, error) {
	path := filepath.Join(filepath.Dir(l.Name), filepath.FromSlash(file.Name))
	if isSidecar {
		// A table may have been renamed, and its readers look for the sidecar under the new name.
		if _, err := os.Lstat(dataset.SidecarOf(l.Name)); err == nil {
			path = dataset.SidecarOf(l.Name)
		}
	}
	if known, done := l.hashed[path]; done {
		return known, nil
	}
	content, err := blob.FromFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		// In a checkout, some files lie above the table's folder.
		var above blob.File
		above, err = l.folder.Read(file.Name, file.Annotations.Role)
		content = above.Blob
	}
	found := blob.File{Blob: content, Name: path}
	if err != nil {
		return found, err
	}
	l.hashed[path] = found
	return found, nil
}

// Compare refuses files that are not those of a submit event. A file may be absent if it has been redacted, or if
// one file was named and not a folder.
func (l *Local) Compare(submit *events.Event, isRedacted func(digest.Digest) bool) error {
	main := submit.MainFile()
	if err := l.Check(main, fault.Integrity); err != nil {
		return err
	}
	others := submit.Evidence()
	sidecar, hasSidecar := submit.File(events.RoleSidecar)
	hasSidecar = hasSidecar && main.Annotations.Role == events.RoleTable
	if hasSidecar {
		others = append([]events.Subject{sidecar}, others...)
	}
	var problems []string
	hint := fmt.Sprintf(`"fpm get %s -o DIR" fetches the archived files`, submit.ID.Short())
	onlyMissing := true
	for _, file := range others {
		found, err := l.read(file, hasSidecar && file.Name == sidecar.Name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			if l.whole && !isRedacted(file.Digest.SHA256) {
				problems = append(problems,
					fmt.Sprintf("%s, this submission's %s, is missing", found.Name, file.Annotations.Role))
			}
		case err != nil:
			onlyMissing = false
			problems = append(problems, fmt.Sprintf("%s cannot be read: %v", found.Name, err))
		case found.Check(file, fault.Refused) != nil:
			onlyMissing = false
			problems = append(problems, fmt.Sprintf("%s is not this submission's %s: its SHA-256 is %s, not %s",
				found.Name, file.Annotations.Role, found.SHA256.Short(), file.Digest.SHA256.Short()))
		}
	}
	if problems == nil {
		return nil
	}
	if onlyMissing {
		hint += fmt.Sprintf(`; "fpm verify %s" checks only those that are there`, l.Name)
	}
	return fault.Refused.Errorf("%s", strings.Join(problems, "\n")).Hintf("%s", hint)
}
