// Package dataset reads and writes tables as they lie on disk: a collector's folder, a leaf, or a whole checkout.
package dataset

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/fault"
	"example.com/fpm/policy/admission"
)

const (
	tableFolder   = "fpm"
	tableSuffix   = ".parquet"
	sidecarSuffix = ".metadata.json"
)

// FindTable returns the table that a path stands for: the table, its sidecar, their folder or its leaf.
func FindTable(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", fault.Refused.Errorf("cannot read %s: %v", path, errors.Unwrap(err)).Hintf("give a table, or the folder that holds it")
	}
	if !info.IsDir() {
		if stem, isSidecar := strings.CutSuffix(path, sidecarSuffix); isSidecar {
			return FindTable(stem + tableSuffix)
		}
		return path, nil
	}
	for _, dir := range []string{path, filepath.Join(path, tableFolder)} {
		var tables []string
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			// Names that start with a dot are the leavings of editors and of macOS.
			if strings.EqualFold(filepath.Ext(entry.Name()), tableSuffix) && !strings.HasPrefix(entry.Name(), ".") {
				tables = append(tables, filepath.Join(dir, entry.Name()))
			}
		}
		if len(tables) == 1 {
			return tables[0], nil
		} else if len(tables) > 1 {
			return "", fault.Refused.Errorf("%s holds %d tables: %s", dir, len(tables), strings.Join(tables, ", ")).Hintf("name one of them")
		}
	}
	return "", fault.Refused.Errorf("%s holds no Parquet table", path).Hintf("give a table, or the folder that holds it and its sidecar")
}

// SidecarOf returns the path of a table's sidecar.
func SidecarOf(table string) string {
	return strings.TrimSuffix(table, filepath.Ext(table)) + sidecarSuffix
}

// Check reads a table with its sidecar and the evidence that this declares, and applies admission to them.
func Check(table string) *admission.Report {
	folder, err := openFolder(filepath.Dir(table))
	if err != nil {
		return &admission.Report{Findings: admission.Findings{unreadable(filepath.Base(table), err)}}
	}
	return folder.check(filepath.Base(table), filepath.Base(SidecarOf(table)))
}

// folder is where a table lies. No file is read from outside its leaf, so a link cannot publish something private.
type folder struct {
	dir   string // with links resolved
	leaf  string // the parent of a folder named fpm; otherwise dir
	blobs string // the blobs folder, if this is inside a Hugging Face cache snapshot
}

func openFolder(dir string) (*folder, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	f := &folder{}
	if f.dir, err = filepath.EvalSymlinks(dir); err != nil {
		return nil, err
	}
	if f.leaf = f.dir; filepath.Base(f.dir) == tableFolder {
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
func (f *folder) path(name string) string {
	inside := filepath.Join(f.dir, filepath.FromSlash(name))
	if rest, outside := strings.CutPrefix(name, admission.OutsideTableFolder); outside && f.leaf != f.dir {
		if _, err := os.Lstat(inside); err != nil {
			return filepath.Join(f.leaf, filepath.FromSlash(rest))
		}
	}
	return inside
}

func (f *folder) read(name, role string) (blob.File, error) {
	content, err := readWithin(f.path(name), f.leaf, f.blobs)
	return blob.File{Blob: content, Name: name, Role: role}, err
}

// readWithin reads a file under root, unless links lead from there to somewhere else than root or blobs.
func readWithin(path, root, blobs string) (*blob.Blob, error) {
	for step := path; len(step) > len(root); step = filepath.Dir(step) {
		info, err := os.Lstat(step)
		if err != nil {
			return nil, err
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			continue
		}
		target, err := filepath.EvalSymlinks(path)
		if err != nil {
			return nil, err
		}
		if !strings.HasPrefix(target, root+string(filepath.Separator)) && filepath.Dir(target) != blobs {
			return nil, fmt.Errorf("%w, to %s", errEscapes, target)
		}
		break
	}
	return blob.FromFile(path)
}

var errEscapes = errors.New("it is a link that leaves the table's leaf")

func unreadable(name string, err error) events.Finding {
	finding := admission.Problem("file", name, "%v", err)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		finding.Message, finding.Hint = "the file is missing", "a table needs its sidecar, NAME"+sidecarSuffix+", beside it"
	case errors.Is(err, errEscapes):
		finding.Rule, finding.Hint = "link", "put a copy of the file in place of the link"
	}
	return finding
}

func (f *folder) check(tableName, sidecarName string) *admission.Report {
	var problems admission.Findings
	var files []blob.File
	add := func(name, role string) error {
		file, err := f.read(name, role)
		if err == nil {
			files = append(files, file)
		}
		return err
	}
	for _, file := range [][2]string{{tableName, events.RoleTable}, {sidecarName, events.RoleSidecar}} {
		if err := add(file[0], file[1]); err != nil {
			problems = append(problems, unreadable(file[0], err))
		}
	}
	if problems != nil {
		return &admission.Report{Findings: problems}
	}
	// Admission reports a bad sidecar, bad entries in it and missing files.
	sidecar, _ := admission.ReadObject(files[1].Blob)
	declared, _ := admission.DeclaredEvidence(sidecar, sidecarName)
	for _, evidence := range declared {
		if err := add(evidence.Name, evidence.Role); err != nil && !errors.Is(err, fs.ErrNotExist) {
			problems = append(problems, unreadable(evidence.Name, err))
		}
	}
	report := admission.Check(files)
	report.Findings = append(problems, report.Findings...)
	return report
}

// Locate returns the findings with their files named from a folder that the user knows.
func Locate(findings admission.Findings, dir string) admission.Findings {
	located := slices.Clone(findings)
	for i := range located {
		if name := located[i].File; name != "" {
			located[i].File = filepath.Join(dir, filepath.FromSlash(name))
		}
	}
	return located
}
