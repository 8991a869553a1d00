// Package dataset reads and writes tables as they lie on disk: in a collector's folder, or in a leaf of a checkout.
package dataset

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

// TableName is the name that collectors give a table, and that the simulator looks for.
const TableName = "fpm_forward_perf.parquet"

const (
	tableFolder   = "fpm"
	tableSuffix   = ".parquet"
	sidecarSuffix = ".metadata.json"
)

// FindTable returns the table that a path stands for: the table, its sidecar, their folder or its leaf.
func FindTable(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", fault.Refused.Errorf("cannot read %s: %v", path, errors.Unwrap(err)).Hintf(giveATable)
	}
	if info.IsDir() {
		return tableIn(path, os.ReadDir)
	}
	if stem, isSidecar := strings.CutSuffix(path, sidecarSuffix); isSidecar {
		return FindTable(stem + tableSuffix)
	}
	return path, nil
}

const giveATable = "give a table, or the folder that holds it"

// tableIn returns the one table in a folder, or else in the table folder below it.
func tableIn(folder string, readDir func(string) ([]fs.DirEntry, error)) (string, error) {
	for _, dir := range []string{folder, filepath.Join(folder, tableFolder)} {
		var tables []string
		entries, _ := readDir(dir)
		for _, entry := range entries {
			if IsTableName(entry.Name()) {
				tables = append(tables, filepath.Join(dir, entry.Name()))
			}
		}
		if len(tables) == 1 {
			return tables[0], nil
		}
		if len(tables) > 1 {
			return "", fault.Refused.Errorf("%s holds %d tables: %s", dir, len(tables), strings.Join(tables, ", ")).
				Hintf("name one of them")
		}
	}
	return "", fault.Refused.Errorf("%s holds no Parquet table", folder).
		Hintf("give a table, or the folder that holds it and its sidecar")
}

// Find finds what a path stands for, a table or a run, and returns its file with the way to check it.
func Find(path string, strip bool) (file string, check func() *admission.Report, err error) {
	if result, isRun := FindRun(path); isRun {
		return result, func() *admission.Report { return CheckRun(result, strip) }, nil
	}
	table, err := FindTable(path)
	if err != nil {
		return "", nil, err
	}
	if strip {
		return "", nil, cannotStrip(table)
	}
	return table, func() *admission.Report { return Check(table).AsNew() }, nil
}

func cannotStrip(table string) error {
	return fault.Usage.Errorf("--strip is for run files, and %s is a table", table)
}

// IsTableName leaves out names that start with a dot, which are the leavings of editors and of macOS.
func IsTableName(name string) bool {
	return strings.EqualFold(filepath.Ext(name), tableSuffix) && !strings.HasPrefix(name, ".")
}

// SidecarOf returns the path of a table's sidecar.
func SidecarOf(table string) string {
	return strings.TrimSuffix(table, filepath.Ext(table)) + sidecarSuffix
}

// Check is Folder.Check for the path of a table.
func Check(table string) *admission.Report {
	folder, err := OpenFolder(filepath.Dir(table))
	if err != nil {
		return unreadableReport(filepath.Base(table), err)
	}
	return folder.Check(filepath.Base(table), filepath.Base(SidecarOf(table)))
}

// Locate returns the findings with their files named from a folder that the user knows.
func Locate(findings admission.Findings, dir string) admission.Findings {
	located := slices.Clone(findings)
	for i := range located {
		if name := located[i].File; name != "" && !filepath.IsAbs(name) {
			located[i].File = filepath.Join(dir, filepath.FromSlash(name))
		}
	}
	return located
}

// PathIn returns where a file of a submission lies in a leaf.
func PathIn(leaf, name string) string {
	if rest, outside := strings.CutPrefix(name, admission.OutsideTableFolder); outside {
		return path.Join(leaf, rest)
	}
	return path.Join(leaf, tableFolder, name)
}

func sidecarIn(report *admission.Report) blob.File {
	file, _ := report.File(events.RoleSidecar)
	return file
}

// newSidecar makes the file that takes the place of a report's sidecar.
func newSidecar(report *admission.Report, fields document.Object) blob.File {
	file := sidecarIn(report)
	file.Blob = blob.FromBytes(document.Format(fields))
	return file
}

// checkWith applies admission to the files of a table that are at hand.
func checkWith(table, sidecar blob.File, evidence []blob.File) *admission.Report {
	return admission.Check(append([]blob.File{table, sidecar}, evidence...))
}
