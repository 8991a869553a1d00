package dataset

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"strings"

	"example.com/fpm/fault"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

// FindFS is Find for the root of a file system: a table's folder, its leaf, or a run's bundle.
// An os.DirFS is read as the folder on disk that it is. In any other, no link may lead out of the root.
func FindFS(fsys fs.FS, strip bool) (file string, check func() *admission.Report, err error) {
	if dir, onDisk := diskFolder(fsys); onDisk {
		return Find(dir, strip)
	}
	table, err := findTableFS(fsys)
	if err != nil {
		if _, noResult := fs.Stat(fsys, resultName); noResult != nil {
			return "", nil, err
		}
		folder := fsFolder{fsys: fsys, dir: "."}
		return resultName, func() *admission.Report { return checkRun(folder, resultName, strip) }, nil
	}
	if strip {
		return "", nil, cannotStrip(table)
	}
	folder, name := fsFolder{fsys: fsys, dir: path.Dir(table)}, path.Base(table)
	return table, func() *admission.Report { return checkTable(folder, name, SidecarOf(name)).AsNew() }, nil
}

// diskFolder returns the folder of an os.DirFS. A wrapper around one does not count, since it may hide or change files.
func diskFolder(fsys fs.FS) (string, bool) {
	if reflect.TypeOf(fsys) != reflect.TypeOf(os.DirFS("")) {
		return "", false
	}
	root, err := fsys.Open(".")
	if err != nil {
		return "", false
	}
	defer root.Close()
	file, onDisk := root.(*os.File)
	if !onDisk {
		return "", false
	}
	const separator = string(filepath.Separator)
	return cmp.Or(strings.TrimSuffix(file.Name(), separator+"."), separator), true
}

func findTableFS(fsys fs.FS) (string, error) {
	const root = "."
	if _, err := fs.Stat(fsys, root); err != nil {
		return "", fault.Refused.Errorf("cannot read the folder: %v", err).Hintf(giveATable)
	}
	return tableIn(root, func(dir string) ([]fs.DirEntry, error) { return fs.ReadDir(fsys, dir) })
}

// fsFolder is Folder for a file system, whose root is the leaf.
type fsFolder struct {
	fsys fs.FS
	dir  string // the table's folder
}

// Read takes the name of a file as a submission has it.
func (f fsFolder) Read(name, role string) (blob.File, error) {
	content, err := f.readWithin(f.path(name))
	return blob.File{Blob: content, Name: name, Role: role}, err
}

func (f fsFolder) path(name string) string {
	inside := path.Join(f.dir, name)
	if rest, outside := strings.CutPrefix(name, admission.OutsideTableFolder); outside && f.dir != "." {
		if _, err := fs.Lstat(f.fsys, inside); err != nil {
			return rest
		}
	}
	return inside
}

func (f fsFolder) readWithin(name string) (*blob.Blob, error) {
	name, err := f.followLinks(name)
	if err != nil {
		return nil, err
	}
	info, err := fs.Stat(f.fsys, name)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", name)
	case info.Size() < 0 || info.Size() > blob.MaxSize:
		return nil, fmt.Errorf("%s has %d bytes, and the limit for one file is %d", name, info.Size(), int64(blob.MaxSize))
	}
	file, err := f.fsys.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return blob.Spool(file, info.Size(), os.TempDir())
}

// followLinks returns a name for the same file that has no link on its way.
func (f fsFolder) followLinks(name string) (string, error) {
	const maxLinks = 40
	resolved, rest, links := ".", strings.Split(name, "/"), 0
	for len(rest) > 0 {
		next := path.Join(resolved, rest[0])
		rest = rest[1:]
		if !fs.ValidPath(next) {
			return "", errEscapes
		}
		info, err := fs.Lstat(f.fsys, next)
		if err != nil {
			return "", err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			resolved = next
			continue
		}
		links++
		if links > maxLinks {
			return "", fmt.Errorf("%s leads through over %d links", name, maxLinks)
		}
		target, err := fs.ReadLink(f.fsys, next)
		if err != nil {
			return "", err
		}
		if path.IsAbs(target) {
			return "", fmt.Errorf("%w, to %s", errEscapes, target)
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved, nil
}
