// Package checkout checks and generates a dataset's folder: leaves with their manifests, and the catalog.
package checkout

import (
	"cmp"
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/parallel"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

// The files of a checkout, and the versions of them that fpm writes.
const (
	indexFile        = "catalog/index.json"
	indexTable       = "catalog/index.parquet"
	recordsFile      = "catalog/fpm.json"
	measurementsFile = "catalog/measurements.json"
	manifestName     = "manifest.json"
	bundleName       = "measurements/manifest.json"

	catalogVersion  = 6
	manifestVersion = 4
	bundleVersion   = 5
)

// identityFields are repeated in both manifests and both catalogs.
var identityFields = []string{
	"model_id", "model_revision", "system", "gpu_family", "framework", "framework_version",
	"parallelism", "parallel_strategy",
	"tp", "pp", "dp", "moe_tp", "moe_ep", "cp", "weight_quantization", "kv_cache_dtype",
	"configuration_path", "snapshot_id", "snapshot_status", "evidence_date", "aisim_commit", "aisim_commit_status",
}

// Options say how far a check goes.
type Options struct {
	Policies admission.Policies
	// Sources, if set, has review records, manifests and catalogs checked too.
	Sources *Sources
	// ForImport keeps each table's files, and reads the other files of its snapshot.
	ForImport bool
	Progress  func(done, total int64)
}

// Checkout is the outcome of a check. Its findings name files as the user can find them.
type Checkout struct {
	Findings admission.Findings
	Tables   []*Table
}

// Table is one table of a checkout. It holds no file's content.
type Table struct {
	Path    string
	SHA256  digest.Digest
	Submit  events.Submit   // its facts and warnings
	History bool            // it is of an earlier snapshot
	Record  document.Object // its review record, if it has one

	// For an import:
	Configuration string // its leaf's configuration_path
	Role          string
	Tier          events.Tier
	Draft         document.Object // the record that a reviewer would be offered
	Files, Extras []blob.File
}

// File returns the first of an imported table's own files that has a role.
func (t *Table) File(role string) blob.File {
	for _, file := range t.Files {
		if file.Role == role {
			return file
		}
	}
	return blob.File{}
}

// Is reports whether a folder is the root of a checkout.
func Is(dir string) bool {
	if _, err := os.Stat(filepath.Join(dir, indexFile)); err == nil {
		return true
	}
	info, err := os.Stat(filepath.Join(dir, "data"))
	_, notTable := dataset.FindTable(dir)
	return err == nil && info.IsDir() && notTable != nil
}

// checker is one check. It does not change while snapshots are checked side by side.
type checker struct {
	Options
	dir   string
	root  *dataset.Folder
	moved bool // the leaves are under data/fpm
}

// Check judges a whole checkout. It fails only if it is stopped.
func Check(ctx context.Context, dir string, options Options) (*Checkout, error) {
	root, err := dataset.OpenFolder(dir)
	if err != nil {
		return &Checkout{Findings: admission.Findings{dataset.Unreadable(dir, err)}}, nil
	}
	c := &checker{Options: options, dir: dir, root: root}
	_, err = os.Stat(c.at("data/fpm"))
	c.moved = err == nil
	if c.Sources == nil {
		return c.checkTables(ctx)
	}
	catalog := c.readCatalog()
	result := &Checkout{Findings: catalog.unsound}
	snapshots := catalog.snapshots
	err = parallel.Each(ctx, len(snapshots), c.Progress, func(_ context.Context, i int) error {
		snapshots[i].check()
		return nil
	})
	for _, s := range snapshots {
		result.Findings = append(result.Findings, s.findings...)
		result.Tables = append(result.Tables, s.tables...)
	}
	catalog.checkAsWhole(result)
	return result, err
}

// checkTables judges each table that is there, whatever the manifests say.
func (c *checker) checkTables(ctx context.Context) (*Checkout, error) {
	paths, unread := c.findTables()
	result := &Checkout{Findings: unread, Tables: make([]*Table, len(paths))}
	if len(paths) == 0 {
		empty := problem("checkout", c.dir, "", "give a table, its folder or a checkout",
			"it holds no table in a leaf under data/")
		result.Findings = append(result.Findings, empty...)
	}
	findings := make([]admission.Findings, len(paths))
	err := parallel.Each(ctx, len(paths), c.Progress, func(_ context.Context, i int) error {
		result.Tables[i], findings[i] = c.checkTableAt(paths[i])
		return nil
	})
	result.Findings = append(result.Findings, slices.Concat(findings...)...)
	return result, err
}

// findTables returns the paths of the tables that lie directly in a leaf's table folder.
func (c *checker) findTables() (paths []string, unread admission.Findings) {
	_ = fs.WalkDir(os.DirFS(c.dir), "data", func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			unread = append(unread, dataset.Unreadable(c.at(file), err))
			return nil
		}
		_, name, notInLeaf := admission.SplitPath(file)
		if notInLeaf == nil && dataset.IsTableName(name) && name == entry.Name() {
			paths = append(paths, file)
		}
		return nil
	})
	return paths, unread
}

func (c *checker) checkTableAt(file string) (*Table, admission.Findings) {
	leaf, name, _ := admission.SplitPath(file)
	t := &Table{Path: c.at(file), History: isHistory(leaf)}
	folder, err := c.root.Leaf(leaf)
	if err != nil {
		return t, admission.Findings{dataset.Unreadable(c.at(leaf), err)}
	}
	_, findings := c.checkTable(t, folder, leaf, name, dataset.SidecarOf(name))
	return t, findings
}

// checkTable applies admission to a table of a leaf, and notes the outcome in t.
func (c *checker) checkTable(
	t *Table, folder *dataset.Folder, leaf, name, sidecarName string,
) (*admission.Report, admission.Findings) {
	report := folder.Check(name, sidecarName)
	if t.History {
		report.AsHistory()
	} else {
		report.Under(c.Policies)
	}
	t.Submit = *report.Event().Submit
	if table := report.Main(); table.Blob != nil {
		t.SHA256 = table.SHA256
	}
	findings := slices.Clone(report.Findings)
	for i := range findings {
		findings[i].File = c.at(dataset.PathIn(leaf, findings[i].File))
	}
	return report, findings
}

// at turns a path in the checkout into one that the user can open.
func (c *checker) at(file string) string { return filepath.Join(c.dir, filepath.FromSlash(file)) }

// place returns where a path that a document gives really lies. Moving the leaves changed no document.
func (c *checker) place(stated string) string {
	plain := admission.PlainPath(stated)
	if rest, inData := strings.CutPrefix(plain, "data/"); c.moved && inData {
		if _, err := os.Lstat(c.at(path.Join("data/fpm", rest))); err == nil {
			return path.Join("data/fpm", rest)
		}
	}
	return plain
}

func isHistory(leaf string) bool {
	return strings.HasPrefix(admission.PlainPath(leaf), "data/history/")
}

// readObject returns a nil object, and adds a finding, for a file that cannot be read as one.
// shown is the file's path for that finding.
func readObject(folder *dataset.Folder, name, shown string, findings *admission.Findings) (document.Object, blob.File) {
	object, file, err := parseFile(folder, name)
	if err != nil {
		finding := dataset.Unreadable(shown, err)
		finding.Hint = cmp.Or(finding.Hint, regenerate)
		*findings = append(*findings, finding)
	}
	return object, file
}

func parseFile(folder *dataset.Folder, name string) (document.Object, blob.File, error) {
	file, err := folder.Read(name, events.RoleImported)
	if err != nil {
		return nil, file, err
	}
	object, err := admission.ReadObject(file.Blob)
	return object, file, err
}

const regenerate = "correct the file, or generate the checkout's manifests and catalog again"

func problem(rule, file, field, hint, format string, args ...any) admission.Findings {
	finding := admission.Problem(rule, file, format, args...)
	finding.Field, finding.Hint = field, hint
	return admission.Findings{finding}
}
