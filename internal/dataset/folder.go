package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"example.com/fpm/events"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

// fileReader reads a file by the name that it has in a submission.
type fileReader interface {
	Read(name, role string) (blob.File, error)
}

// Folder is where a table lies. No file is read from outside its leaf, so a link cannot publish something private.
type Folder struct {
	dir   string // with links resolved
	leaf  string // the parent of a folder named fpm; otherwise dir
	blobs string // the blobs folder, if this is inside a Hugging Face cache snapshot
	// plain has the folders that are known to be no links.
	plain *sync.Map
}

// OpenFolder takes the folder of a table, or the root of a checkout.
func OpenFolder(dir string) (*Folder, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	f := &Folder{plain: &sync.Map{}}
	if f.dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	f.leaf = f.dir
	if filepath.Base(f.dir) == tableFolder {
		f.leaf = filepath.Dir(f.dir)
	}
	f.blobs = cacheBlobs(f.dir)
	return f, nil
}

// cacheBlobs finds REPO/blobs for a folder inside REPO/snapshots/REVISION.
func cacheBlobs(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if parent := filepath.Dir(dir); filepath.Base(parent) == "snapshots" {
			return filepath.Join(filepath.Dir(parent), "blobs")
		}
	}
	return ""
}

// path maps the name of a file in a submission to the disk.
func (f *Folder) path(name string) string {
	inside := filepath.Join(f.dir, filepath.FromSlash(name))
	if rest, outside := strings.CutPrefix(name, admission.OutsideTableFolder); outside && f.leaf != f.dir {
		if _, err := os.Lstat(inside); err != nil {
			return filepath.Join(f.leaf, filepath.FromSlash(rest))
		}
	}
	return inside
}

// Read takes the name of a file as a submission has it.
func (f *Folder) Read(name, role string) (blob.File, error) {
	content, err := f.readWithin(f.path(name))
	return blob.File{Blob: content, Name: name, Role: role}, err
}

// readWithin reads a file of the leaf, unless links lead from there to somewhere else than the leaf or blobs.
func (f *Folder) readWithin(path string) (*blob.Blob, error) {
	linked, err := f.hasLink(filepath.Dir(path), f.leaf)
	if err != nil {
		return nil, err
	}
	info, err := os.Lstat(path)
	if err != nil {
		return nil, err
	}
	if !linked && info.Mode()&fs.ModeSymlink == 0 {
		return blob.FromInfo(path, info)
	}
	target, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(target, f.leaf+string(filepath.Separator)) && filepath.Dir(target) != f.blobs {
		return nil, fmt.Errorf("%w, to %s", errEscapes, target)
	}
	return blob.FromFile(path)
}

// hasLink reports whether there is a link on the way from root down to dir.
func (f *Folder) hasLink(dir, root string) (bool, error) {
	for ; len(dir) > len(root); dir = filepath.Dir(dir) {
		if _, known := f.plain.Load(dir); known {
			continue
		}
		info, err := os.Lstat(dir)
		if err != nil {
			return false, err
		}
		if info.Mode()&fs.ModeSymlink != 0 {
			return true, nil
		}
		f.plain.Store(dir, nil)
	}
	return false, nil
}

var errEscapes = errors.New("it is a link that leaves the table's leaf")

// Unreadable is the finding for a file that could not be read.
func Unreadable(name string, err error) events.Finding {
	finding := admission.Problem("file", name, "%v", err)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		finding.Message = "the file is missing"
	case errors.Is(err, errEscapes):
		finding.Rule, finding.Hint = "link", "put a copy of the file in place of the link"
	}
	return finding
}

func unreadableReport(name string, err error) *admission.Report {
	return &admission.Report{Findings: admission.Findings{Unreadable(name, err)}}
}

// Leaf returns the table folder of a leaf in this checkout. The leaf may not be reached through a link.
func (f *Folder) Leaf(path string) (*Folder, error) {
	leaf := filepath.Join(f.dir, filepath.FromSlash(path))
	linked, err := f.hasLink(leaf, f.dir)
	if err != nil {
		return nil, err
	}
	if linked {
		return nil, errEscapes
	}
	return &Folder{dir: filepath.Join(leaf, tableFolder), leaf: leaf, blobs: f.blobs, plain: f.plain}, nil
}

// Check reads a table with its sidecar and the evidence that this declares, and applies admission to them.
func (f *Folder) Check(tableName, sidecarName string) *admission.Report {
	return checkTable(f, tableName, sidecarName)
}

func checkTable(folder fileReader, tableName, sidecarName string) *admission.Report {
	var problems admission.Findings
	require := func(name, role string) blob.File {
		file, err := folder.Read(name, role)
		if err != nil {
			finding := Unreadable(name, err)
			finding.Hint = cmp.Or(finding.Hint, "a table needs its sidecar, NAME"+sidecarSuffix+", beside it")
			problems = append(problems, finding)
		}
		return file
	}
	files := []blob.File{require(tableName, events.RoleTable), require(sidecarName, events.RoleSidecar)}
	if problems != nil {
		return &admission.Report{Findings: problems}
	}
	report := admission.Collect(files, func(evidence admission.Evidence) *blob.Blob {
		file, err := folder.Read(evidence.Name, evidence.Role)
		if err == nil {
			return file.Blob
		}
		if !errors.Is(err, fs.ErrNotExist) { // admission reports a missing file
			problems = append(problems, Unreadable(evidence.Name, err))
		}
		return nil
	})
	report.Findings = append(problems, report.Findings...)
	return report
}
