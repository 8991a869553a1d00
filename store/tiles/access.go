package tiles

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"example.com/fpm/fault"
)

// The permissions of everyone but the owner.
const (
	othersAll  fs.FileMode = 0o077
	othersRead fs.FileMode = 0o055
)

// SetAccess lets the machine's other users read the public tree, or keeps them out. The mode of its top folder
// decides alone, so the change is one step however many files there are. It makes that folder if there is none.
func (d Dir) SetAccess(isPublic bool) error {
	if err := os.MkdirAll(d.Path, 0o700); err != nil {
		return err
	}
	if !isPublic {
		return KeepOthersOut(d.Path)
	}
	info, err := os.Stat(d.Path)
	if err != nil || info.Mode()&othersRead == othersRead {
		return err
	}
	if err := os.Chmod(d.Path, info.Mode()|othersRead); err != nil && !os.IsPermission(err) {
		return err
	}
	return nil // whoever owns the folder decides who reads it
}

// makeFolder makes an inner folder that is readable whatever the umask, so that the top one decides alone.
func (d Dir) makeFolder(name string) error {
	if err := os.MkdirAll(d.at(name), 0o755); err != nil {
		return err
	}
	for ; name != "."; name = path.Dir(name) {
		if info, err := os.Stat(d.at(name)); err == nil && info.Mode()&othersRead != othersRead {
			_ = os.Chmod(d.at(name), info.Mode()|othersRead) // some file systems have no modes
		}
	}
	return nil
}

// KeepOthersOut closes a folder to all but its owner. It looks at the result, since some file systems ignore modes.
func KeepOthersOut(dir string) error {
	info, err := os.Stat(dir)
	if err != nil || info.Mode()&othersAll == 0 {
		return err
	}
	_ = os.Chmod(dir, info.Mode()&^othersAll)
	if isOutOfReach(dir) {
		return nil
	}
	return fault.Refused.Errorf("the archive is for its members, and %s cannot be closed to other users", dir).
		Hintf("use a folder that you own, on a file system that keeps permissions, or one inside a folder with the mode 700")
}

// CloseEntry closes a file or a folder that lies beside a public tree to all but its owner. It leaves a symbolic link
// alone, which lets nobody reach more than they could without it.
func CloseEntry(entry string) error {
	info, err := os.Lstat(entry)
	if os.IsNotExist(err) {
		return nil
	}
	if err != nil || info.Mode()&fs.ModeSymlink != 0 || info.Mode()&othersAll == 0 {
		return err
	}
	return os.Chmod(entry, info.Mode()&^othersAll)
}

// isOutOfReach reports whether a folder, or any above it, is closed to other users.
func isOutOfReach(dir string) bool {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return false
	}
	dir, err = filepath.EvalSymlinks(dir)
	if err != nil {
		return false
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.Mode()&othersAll == 0 {
			return true
		}
	}
	return false
}
