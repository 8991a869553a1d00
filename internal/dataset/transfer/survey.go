package transfer

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/dataset/checkout"
	"example.com/fpm/internal/parallel"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/blob"
)

// Changes is what an export does to the files that its folder had, by their paths there.
type Changes struct {
	// Removed and Replaced had bytes that the archive can give again.
	Removed  []string `json:"removed"`
	Replaced []string `json:"replaced"`
	// Kept stay where they are, since the archive lacks them.
	Kept []string `json:"kept"`
	// SetAside are the manifests and catalog files that the archive cannot give again, and that new ones displace.
	SetAside []Moved `json:"set_aside"`
}

// Moved is a file with its new path.
type Moved struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// asideFolder is where displaced manifests and catalog files go.
const asideFolder = ".fpm-replaced"

// fate is what becomes of a file that the folder has.
type fate int

const (
	unchanged fate = iota
	removed
	replaced
	kept
	setAside
	inTheWay // the archive lacks it, and the export cannot go ahead around it
	redacted // the same, and nobody should publish it
)

// surveyor compares a folder with the checkout that is to take its place.
type surveyor struct {
	*exporter
	planned  map[string]digest.Digest // by path
	listings map[string]bool          // the paths of the new manifests and catalog
	files    map[string]bool          // the planned paths, in lower case
	folders  map[string]bool          // and the folders above them
	known    map[digest.Digest]bool   // what is planned, and what an earlier export generated
}

// survey decides the fate of each file, and refuses an export that would lose one.
func (x *exporter) survey(ctx context.Context, present []presentFile, planned *layout) (Changes, error) {
	if len(present) == 0 {
		return Changes{}, nil
	}
	s := newSurveyor(x, planned)
	if err := s.regenerate(ctx); err != nil {
		return Changes{}, err
	}
	fates := make([]fate, len(present))
	digests := make([]digest.Digest, len(present))
	err := parallel.Each(ctx, len(present), x.Progress("comparing files"), func(ctx context.Context, i int) (err error) {
		fates[i], digests[i], err = s.fateOf(ctx, present[i].path)
		return err
	})
	if err != nil {
		return Changes{}, err
	}
	var aside []Moved
	paths := map[fate][]string{}
	for i, file := range present {
		paths[fates[i]] = append(paths[fates[i]], file.path)
		if fates[i] == setAside {
			aside = append(aside, Moved{From: file.path, To: path.Join(asideFolder, file.path+"."+digests[i].Short())})
		}
	}
	if lacking := paths[inTheWay]; len(lacking) > 0 {
		return Changes{}, fault.Refused.
			Errorf("the archive lacks these files of %s, so they cannot be removed or replaced:%s", x.Dir, listed(lacking)).
			Hintf("check --archive; import or submit them, move them away, or export to another folder")
	}
	if erased := paths[redacted]; len(erased) > 0 {
		return Changes{}, fault.Refused.
			Errorf("these files of %s have been redacted, and the archive cannot give them again:%s", x.Dir, listed(erased)).
			Hintf(`"fpm log" shows why; delete them or move them away, then export again`)
	}
	return Changes{Removed: paths[removed], Replaced: paths[replaced], Kept: paths[kept], SetAside: aside}, nil
}

// maxListed is how many files a refusal names.
const maxListed = 100

func listed(paths []string) string {
	text := "\n  " + strings.Join(paths[:min(len(paths), maxListed)], "\n  ")
	if len(paths) > maxListed {
		text += fmt.Sprintf("\n  and %d more", len(paths)-maxListed)
	}
	return text
}

func newSurveyor(x *exporter, planned *layout) *surveyor {
	s := &surveyor{
		exporter: x, planned: planned.digests(), listings: map[string]bool{},
		files: map[string]bool{}, folders: map[string]bool{}, known: map[digest.Digest]bool{},
	}
	for _, file := range planned.listings {
		s.listings[file.Name] = true
	}
	for name, content := range s.planned {
		s.known[content] = true
		s.files[strings.ToLower(name)] = true
		for folder := range foldersAbove(strings.ToLower(name)) {
			s.folders[folder] = true
		}
	}
	return s
}

func foldersAbove(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
			if !yield(folder) {
				return
			}
		}
	}
}

// regenerate works out the manifests and the catalog that an earlier export of this archive left in the folder.
// The archive does not store them, but it can give them again.
func (s *surveyor) regenerate(ctx context.Context) error {
	origin, tables := checkout.ReadOrigin(s.Dir)
	if origin.ArchiveID != s.client.ID.String() || origin.LogSize < 0 || origin.LogSize > s.client.Checkpoint().Size {
		return nil
	}
	views, err := s.currentTables(ctx, origin.LogSize, "")
	if err != nil {
		return err
	}
	views = slices.DeleteFunc(views, func(view *catalog.Submission) bool { return !tables[view.SHA256] })
	entries, _, err := s.describeAll(ctx, views)
	if err != nil {
		return err
	}
	earlier, err := s.layOut(ctx, entries, origin)
	if err != nil {
		return err
	}
	for _, file := range earlier.listings {
		s.known[file.SHA256] = true
	}
	return nil
}

func (s *surveyor) fateOf(ctx context.Context, name string) (fate, digest.Digest, error) {
	file := filepath.Join(s.Dir, filepath.FromSlash(name))
	info, err := os.Stat(file)
	if err != nil || !info.Mode().IsRegular() || info.Size() > blob.MaxSize {
		// Such as a link to a folder, or to nothing. No archive holds it.
		return s.fateOfLacking(name), digest.Digest{}, nil //nolint:nilerr // what cannot be looked at is kept
	}
	content, err := blob.FromInfo(file, info)
	if err != nil {
		return inTheWay, digest.Digest{}, cannotRead(err)
	}
	becomes, isPlanned := s.planned[name]
	if isPlanned && becomes == content.SHA256 {
		return unchanged, content.SHA256, nil
	}
	held, err := s.archiveHolds(ctx, content)
	switch {
	case errors.Is(err, inspect.ErrRedacted):
		return redacted, content.SHA256, nil
	case err != nil:
		return inTheWay, content.SHA256, fmt.Errorf("%s: %w", name, err)
	case held && isPlanned:
		return replaced, content.SHA256, nil
	case held:
		return removed, content.SHA256, nil
	case s.listings[name]:
		return setAside, content.SHA256, nil
	}
	return s.fateOfLacking(name), content.SHA256, nil
}

// archiveHolds takes nothing on the archive's word: it has to give the bytes.
func (s *surveyor) archiveHolds(ctx context.Context, content *blob.Blob) (bool, error) {
	if s.known[content.SHA256] {
		return true, nil
	}
	if !s.client.Catalog.Stores(ctx, content.SHA256) {
		return false, nil
	}
	file := blob.File{Blob: content, Name: content.SHA256.Short(), Role: events.RoleImported}
	stored, err := s.client.Proven.File(ctx, file.Subject())
	if err != nil {
		return false, err
	}
	stored.Remove()
	return true, nil
}

// fateOfLacking keeps a file where it is, if it can. A table cannot stay, since the new catalog would not list it.
func (s *surveyor) fateOfLacking(name string) fate {
	isInLeaf := strings.HasPrefix(name, "data/") && !strings.Contains(name, "/measurements/")
	isTable := isInLeaf && dataset.IsTableName(path.Base(name))
	folded := strings.ToLower(name)
	if isTable || s.files[folded] || s.folders[folded] {
		return inTheWay
	}
	for folder := range foldersAbove(folded) {
		if s.files[folder] {
			return inTheWay
		}
	}
	return kept
}
