package dataset

import (
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

const resultName = "result.json"

// FindRun returns the result file that a path stands for, if it is a benchmark's file or bundle and not a table.
func FindRun(path string) (string, bool) {
	info, err := os.Stat(path)
	if err != nil {
		return "", false
	}
	if info.IsDir() || filepath.Base(path) == admission.ManifestName {
		if !info.IsDir() {
			path = filepath.Dir(path)
		}
		_, noTable := FindTable(path)
		_, noResult := os.Stat(filepath.Join(path, resultName))
		return filepath.Join(path, resultName), noTable != nil && noResult == nil
	}
	if IsTableName(filepath.Base(path)) || strings.HasSuffix(path, sidecarSuffix) {
		return "", false
	}
	_, noSidecar := os.Stat(SidecarOf(path))
	return path, noSidecar != nil && !isParquet(path)
}

// CheckRun reads a result file, with the rest of its bundle if a manifest lies beside it, and applies admission.
// With strip the report is of cleaned copies.
func CheckRun(result string, strip bool) *admission.Report {
	files, problems := readBundle(result)
	if problems != nil {
		return &admission.Report{Findings: problems}
	}
	report := admission.Check(files)
	// Stripping writes the manifest again, so it must not cover up a file that was edited before.
	if !strip || slices.ContainsFunc(report.Findings, func(f events.Finding) bool { return f.Rule != admission.PrivateRule }) {
		return report
	}
	cleaned, err := stripped(files)
	if err != nil {
		return &admission.Report{Findings: admission.Findings{Unreadable(files[0].Name, err)}}
	}
	return admission.Check(cleaned)
}

func readBundle(result string) (files []blob.File, problems admission.Findings) {
	name := filepath.Base(result)
	folder, err := OpenFolder(filepath.Dir(result))
	read := func(name, role string) bool {
		file, err := folder.Read(name, role)
		if err == nil {
			files = append(files, file)
		} else if role == events.RoleRun || !errors.Is(err, fs.ErrNotExist) { // admission reports a missing file
			problems = append(problems, Unreadable(name, err))
		}
		return err == nil
	}
	if err != nil {
		return nil, admission.Findings{Unreadable(name, err)}
	}
	if !read(name, events.RoleRun) || name != resultName || !read(admission.ManifestName, "manifest") {
		return files, problems
	}
	manifest, _ := admission.ReadObject(files[1].Blob)
	for _, listed := range slices.Sorted(maps.Keys(document.As[document.Object](manifest, "files"))) {
		if listed != name && listed != admission.ManifestName && events.IsFileName(listed) {
			read(listed, "evidence")
		}
	}
	return files, problems
}

// Find finds what a path stands for, a table or a run, and returns its file with the way to check it.
func Find(path string, strip bool) (file string, check func() *admission.Report, err error) {
	if result, isRun := FindRun(path); isRun {
		return result, func() *admission.Report { return CheckRun(result, strip) }, nil
	}
	if file, err = FindTable(path); err == nil && strip {
		err = fault.Usage.Errorf("--strip is for run files, and %s is a table", file)
	}
	return file, func() *admission.Report { return Check(file).AsNew() }, err
}

func isParquet(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	magic, _ := io.ReadAll(io.LimitReader(file, 4))
	return string(magic) == table.Magic
}
