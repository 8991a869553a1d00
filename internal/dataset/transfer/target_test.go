package transfer

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"example.com/fpm/fault"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/store/blob"
)

var (
	oldFiles = map[string]string{"data/a": "old", "data/notes": "mine", "catalog/index.json": "old", "README.md": "mine"}
	newFiles = map[string]string{"data/b": "new", "catalog/index.json": "new"}
)

func save(dir string, files map[string]string) error {
	var list []blob.File
	for name, text := range files {
		list = append(list, blob.File{Blob: blob.FromBytes([]byte(text)), Name: name})
	}
	return dataset.Save(dir, list, false)
}

func writeNew(dir string) error { return save(dir, newFiles) }

func expectFiles(t *testing.T, dir string, want map[string]string) {
	t.Helper()
	got, root := map[string]string{}, os.DirFS(dir)
	synthetic.Must(0, fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got[name] = string(synthetic.Must(fs.ReadFile(root, name)))
		}
		return err
	}))
	if !maps.Equal(got, want) {
		t.Errorf("the folder has %v, want %v", got, want)
	}
}

// oldTarget opens a folder that has oldFiles. Its move number failAt, counted from 1, fails.
func oldTarget(t *testing.T, failAt int) (*target, []presentFile) {
	dir := t.TempDir()
	synthetic.Must(0, save(dir, oldFiles))
	opened := synthetic.Must(openTarget(dir, false))
	t.Cleanup(opened.close)
	moves := 0
	opened.rename = func(from, to string) error {
		moves++
		if moves == failAt {
			return errors.New("synthetic failure")
		}
		return os.Rename(from, to)
	}
	return opened, synthetic.Must(opened.list(true))
}

const moves = 4

var keepNotes = Changes{Kept: []string{"data/notes"}}

func TestAFailedMoveLeavesTheOldCheckout(t *testing.T) {
	for failAt := 1; failAt <= moves; failAt++ {
		opened, present := oldTarget(t, failAt)
		if opened.replace(present, keepNotes, writeNew) == nil {
			t.Errorf("move %d failed, and the export did not", failAt)
		}
		expectFiles(t, opened.dir, oldFiles)
	}
}

func TestTheNextExportTidiesUpAfterACrash(t *testing.T) {
	finished := map[string]string{"data/notes": "mine", "README.md": "mine"}
	maps.Copy(finished, newFiles)
	for failAt := 1; failAt <= moves+1; failAt++ {
		crashed, _ := oldTarget(t, failAt)
		synthetic.Must(0, crashed.stage(keepNotes.Kept, writeNew))
		interrupted := crashed.swap() != nil
		crashed.close()
		if _, err := openTarget(crashed.dir, true); (err != nil) != interrupted {
			t.Errorf("a dry run after a crash at move %d gave %v", failAt, err)
		}
		synthetic.Must(openTarget(crashed.dir, false)).close()
		if interrupted {
			expectFiles(t, crashed.dir, oldFiles)
		} else {
			expectFiles(t, crashed.dir, finished)
		}
	}
}

func TestAFileThatComesDuringAnExportIsNotLost(t *testing.T) {
	opened, present := oldTarget(t, 0)
	late := map[string]string{"data/late": "mine"}
	err := opened.replace(present, keepNotes, func(dir string) error { return errors.Join(writeNew(dir), save(opened.dir, late)) })
	if !fault.Is(err, fault.Unavailable) {
		t.Errorf("got %v, want to be told to try again", err)
	}
	maps.Copy(late, oldFiles)
	expectFiles(t, opened.dir, late)
}

func TestOneExportAtATimeHasAFolder(t *testing.T) {
	opened, _ := oldTarget(t, 0)
	if _, err := openTarget(opened.dir, false); !fault.Is(err, fault.Unavailable) {
		t.Errorf("a second export got %v, want to be told to try again", err)
	}
}

func TestAFailedExportLeavesNoNewFolder(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	opened := synthetic.Must(openTarget(dir, false))
	err := opened.replace(nil, Changes{}, func(dir string) error { return errors.Join(writeNew(dir), errors.New("synthetic failure")) })
	opened.close()
	if _, statErr := os.Stat(dir); err == nil || statErr == nil {
		t.Errorf("the export gave %v, and its folder %v; want both to fail", err, statErr)
	}
}
