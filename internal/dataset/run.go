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
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

const resultName = "result.json"

// FindRun returns the result file that a path stands for, if it is a benchmark's file or bundle and not a table.
func FindRun(path string) (string, bool) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", false
	case info.IsDir():
		return resultIn(path)
	case filepath.Base(path) == admission.ManifestName:
		return resultIn(filepath.Dir(path))
	case IsTableName(filepath.Base(path)) || strings.HasSuffix(path, sidecarSuffix):
		return "", false
	}
	_, noSidecar := os.Stat(SidecarOf(path))
	return path, noSidecar != nil && !isParquet(path)
}

// resultIn returns the result file of a folder that has one, and no table.
func resultIn(dir string) (string, bool) {
	result := filepath.Join(dir, resultName)
	_, noTable := FindTable(dir)
	_, noResult := os.Stat(result)
	return result, noTable != nil && noResult == nil
}

// CheckRun reads a result file, with the rest of its bundle if a manifest lies beside it, and applies admission.
// With strip the report is of cleaned copies.
func CheckRun(result string, strip bool) *admission.Report {
	folder, err := OpenFolder(filepath.Dir(result))
	if err != nil {
		return unreadableReport(filepath.Base(result), err)
	}
	return checkRun(folder, filepath.Base(result), strip)
}

func checkRun(folder fileReader, name string, strip bool) *admission.Report {
	found, problems := readBundle(folder, name)
	if problems != nil {
		return &admission.Report{Findings: problems}
	}
	report := admission.Check(found.files())
	// Stripping writes the manifest again, so it must not cover up a file that was edited before.
	isUnsound := slices.ContainsFunc(report.Findings, func(f events.Finding) bool { return f.Rule != admission.PrivateRule })
	if !strip || isUnsound {
		return report
	}
	cleaned, err := found.stripped()
	if err != nil {
		return unreadableReport(name, err)
	}
	return admission.Check(cleaned.files())
}

// bundle is a run's files. A result that has no manifest has no evidence either.
type bundle struct {
	result   blob.File
	manifest *blob.File
	evidence []blob.File
}

// files lists them in the order of a submission.
func (b bundle) files() []blob.File {
	if b.manifest == nil {
		return []blob.File{b.result}
	}
	return append([]blob.File{b.result, *b.manifest}, b.evidence...)
}

// readBundle leaves a file that the manifest lists and the folder lacks for admission to report.
func readBundle(folder fileReader, name string) (b bundle, problems admission.Findings) {
	result, err := folder.Read(name, events.RoleRun)
	if err != nil {
		return b, admission.Findings{Unreadable(name, err)}
	}
	b.result = result
	if name != resultName {
		return b, nil
	}
	manifest, err := folder.Read(admission.ManifestName, "manifest")
	if errors.Is(err, fs.ErrNotExist) {
		return b, nil
	}
	if err != nil {
		return b, admission.Findings{Unreadable(admission.ManifestName, err)}
	}
	b.manifest = &manifest
	stated, _ := admission.ReadObject(manifest.Blob)
	for _, listed := range slices.Sorted(maps.Keys(document.As[document.Object](stated, "files"))) {
		if listed == name || listed == admission.ManifestName || !events.IsFileName(listed) {
			continue
		}
		file, err := folder.Read(listed, "evidence")
		switch {
		case err == nil:
			b.evidence = append(b.evidence, file)
		case !errors.Is(err, fs.ErrNotExist):
			problems = append(problems, Unreadable(listed, err))
		}
	}
	return b, problems
}

func isParquet(path string) bool {
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	magic, _ := io.ReadAll(io.LimitReader(file, int64(len(table.Magic))))
	return string(magic) == table.Magic
}
