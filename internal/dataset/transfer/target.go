package transfer

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"example.com/fpm/fault"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/dataset/checkout"
	"example.com/fpm/internal/durable"
	"example.com/fpm/store/blob"
)

// The new checkout is written in full beside the old one. Then the old folders move out, catalog first, and the new
// ones move in, catalog last. So there is a catalog only while the data belongs to it. Until that last move the old
// folders can be put back: at once after an error, and by the next export after a crash.
const (
	workFolder = ".fpm-export"
	newFolder  = workFolder + "/new"
	oldFolder  = workFolder + "/old" // made when the moves begin
)

// target is the folder of an export. No other export uses it until it is closed.
type target struct {
	dir     string
	lock    *flock.Flock
	created bool
	rename  func(from, to string) error
}

func cannotWrite(err error) error {
	return fault.Refused.Errorf("cannot write the export: %v", err).
		Hintf("choose a folder that you can write to, and check the disk space")
}

func cannotRead(err error) error {
	return fault.Refused.Errorf("cannot tell what the export would replace: %v", err).
		Hintf("check the path, and that you may read it")
}

// openTarget undoes what an interrupted export left. For a dry run it changes nothing.
func openTarget(dir string, dryRun bool) (*target, error) {
	t := &target{dir: dir, rename: os.Rename}
	if dryRun {
		if t.isHalfMoved() {
			return nil, fault.Refused.
				Errorf("an export to %s was interrupted, and the old files are in %s", dir, t.at(oldFolder)).
				Hintf("run the export without --dry-run and --overwrite, which puts them back")
		}
		return t, nil
	}
	t.created = !t.has(".")
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, cannotWrite(err)
	}
	t.lock = flock.New(dir, flock.SetFlag(os.O_RDONLY))
	locked, err := t.lock.TryLock()
	if err != nil {
		return nil, cannotWrite(err)
	}
	if !locked {
		return nil, fault.Unavailable.Errorf("another export is writing to %s", dir).Hintf("try again when it has finished")
	}
	if err := t.tidy(); err != nil {
		t.close()
		return nil, cannotWrite(err)
	}
	return t, nil
}

func (t *target) close() {
	if t.created {
		_ = os.Remove(t.dir) // only if it is still empty
	}
	if t.lock != nil {
		_ = t.lock.Close()
	}
}

func (t *target) at(names ...string) string {
	return filepath.Join(t.dir, filepath.FromSlash(path.Join(names...)))
}

func (t *target) has(names ...string) bool {
	_, err := os.Lstat(t.at(names...))
	return !errors.Is(err, fs.ErrNotExist)
}

// presentFile is anything but a folder, as it was when it was listed.
type presentFile struct {
	path     string
	size     int64
	modified int64
}

// list returns what the checkout's folders hold. It refuses folders that exist, unless they may be overwritten.
func (t *target) list(overwrite bool) (present []presentFile, _ error) {
	for _, folder := range checkout.Folders {
		info, err := os.Lstat(t.at(folder))
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return nil, cannotRead(err)
		case !overwrite:
			return nil, fault.Refused.Errorf("%s exists already", t.at(folder)).
				Hintf("choose another folder, or add --overwrite; with --dry-run that only says what it would remove")
		case !info.IsDir():
			return nil, fault.Refused.Errorf("%s is a file or a link, and an export needs a folder there", t.at(folder)).
				Hintf("move it away, or export to another folder")
		}
		files, err := t.filesIn(folder)
		if err != nil {
			return nil, cannotRead(err)
		}
		present = append(present, files...)
	}
	return present, nil
}

func (t *target) filesIn(folder string) (files []presentFile, err error) {
	err = filepath.WalkDir(t.at(folder), func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		name, err := filepath.Rel(t.dir, file)
		if err != nil {
			return err
		}
		modified := info.ModTime().UnixNano()
		files = append(files, presentFile{path: filepath.ToSlash(name), size: info.Size(), modified: modified})
		return nil
	})
	return files, err
}

// replace has write fill a new folder, and puts that in place of the files that were present.
func (t *target) replace(present []presentFile, changes Changes, write func(dir string) error) error {
	err := t.stageAndCommit(present, changes, write)
	if tidyErr := t.tidy(); tidyErr != nil {
		return errors.Join(err, fault.Refused.Errorf("cannot clear %s: %v", t.at(workFolder), tidyErr).
			Hintf("leave it, and run the export again; it puts back any files that it has to"))
	}
	return err
}

func (t *target) stageAndCommit(present []presentFile, changes Changes, write func(dir string) error) error {
	if err := t.stage(changes.Kept, write); err != nil {
		return err
	}
	return t.commit(present, changes.SetAside)
}

func (t *target) stage(kept []string, write func(dir string) error) error {
	for _, folder := range checkout.Folders {
		if err := os.MkdirAll(t.at(newFolder, folder), 0o777); err != nil {
			return cannotWrite(err)
		}
	}
	if err := write(t.at(newFolder)); err != nil {
		return err
	}
	for _, name := range kept {
		if err := t.duplicate(name, path.Join(newFolder, name)); err != nil {
			return cannotWrite(err)
		}
	}
	if err := durable.SyncAll(t.at(workFolder)); err != nil {
		return cannotWrite(err)
	}
	return nil
}

// duplicate gives a file a second name, and so keeps its mode and its times. Failing that, it copies the bytes.
func (t *target) duplicate(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(t.at(to)), 0o777); err != nil {
		return err
	}
	if destination, err := os.Readlink(t.at(from)); err == nil {
		return os.Symlink(destination, t.at(to))
	}
	if os.Link(t.at(from), t.at(to)) == nil {
		return nil
	}
	return t.copy(from, to)
}

func (t *target) copy(from, to string) error {
	content, err := blob.FromFile(t.at(from))
	if err != nil {
		return err
	}
	return dataset.Save(t.dir, []blob.File{{Blob: content, Name: to}}, false)
}

func (t *target) commit(present []presentFile, aside []Moved) error {
	now, err := t.list(true)
	if err != nil {
		return err
	}
	if !slices.Equal(now, present) {
		return fault.Unavailable.Errorf("the files in %s changed during the export, so they are left as they are", t.dir).
			Hintf("run the command again")
	}
	if err := t.setAside(aside); err != nil {
		return cannotWrite(err)
	}
	if err := t.swap(); err != nil {
		return cannotWrite(err)
	}
	return nil
}

func (t *target) setAside(files []Moved) error {
	if len(files) == 0 {
		return nil
	}
	for _, file := range files {
		if err := t.copy(file.From, file.To); err != nil {
			return err
		}
	}
	return durable.SyncAll(t.at(asideFolder))
}

func (t *target) swap() error {
	if err := os.Mkdir(t.at(oldFolder), 0o777); err != nil {
		return err
	}
	for _, folder := range slices.Backward(checkout.Folders) {
		if !t.has(folder) {
			continue
		}
		if err := t.rename(t.at(folder), t.at(oldFolder, folder)); err != nil {
			return err
		}
	}
	for _, folder := range checkout.Folders {
		if err := t.rename(t.at(newFolder, folder), t.at(folder)); err != nil {
			return err
		}
	}
	return durable.SyncDir(t.dir)
}

// isHalfMoved reports whether the moves have begun, and the last of them is not made.
func (t *target) isHalfMoved() bool {
	return t.has(oldFolder) && t.has(newFolder, checkout.Folders[len(checkout.Folders)-1])
}

// tidy puts the old folders back if the new ones are not all in place, and deletes the work folder.
func (t *target) tidy() error {
	if t.isHalfMoved() {
		if err := t.undoSwap(); err != nil {
			return err
		}
	}
	return os.RemoveAll(t.at(workFolder))
}

// undoSwap can be interrupted too, and run again.
func (t *target) undoSwap() error {
	for _, folder := range checkout.Folders {
		if !t.has(newFolder, folder) {
			if err := os.Rename(t.at(folder), t.at(newFolder, folder)); err != nil {
				return err
			}
		}
		if t.has(oldFolder, folder) {
			if err := os.Rename(t.at(oldFolder, folder), t.at(folder)); err != nil {
				return err
			}
		}
	}
	// From here on, a part of the work folder that is deleted cannot be taken for a move.
	if err := os.Remove(t.at(oldFolder)); err != nil {
		return err
	}
	return durable.SyncDir(t.dir)
}
