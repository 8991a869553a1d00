package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"example.com/fpm/internal/synthetic"
)

// openToOthers lists the files under a folder that its modes let other users read.
func openToOthers(root string) (names []string) {
	eachPath(root, func(path string, info fs.FileInfo) error {
		if info.IsDir() && info.Mode()&0o011 == 0 {
			return filepath.SkipDir
		}
		if !info.IsDir() && info.Mode()&0o044 != 0 {
			names = append(names, path)
		}
		return nil
	})
	return names
}

func (w *world) openFolder(name string) string {
	dir := filepath.Join(w.Root, name)
	synthetic.Must(0, os.MkdirAll(dir, 0o755))
	synthetic.Must(0, os.Chmod(dir, 0o755))
	return dir
}

func (w *world) expectClosed(when string, names ...string) {
	w.t.Helper()
	for _, name := range names {
		if open := openToOthers(filepath.Join(w.Root, name)); open != nil {
			w.t.Errorf("%s, other users can read %v", when, open)
		}
	}
}

func TestFoldersAreClosedToOtherUsers(t *testing.T) {
	w := newWorld(t)
	w.openFolder("home")
	table, ref := w.table(1)
	w.expect(0, "submit", table)
	w.expect(0, "review", ref, "--approve", "--key", "reviewer-1")
	w.expect(0, "pin", "add", ref, "-o", "fpm.lock")
	w.expect(0, "pin", "fetch", "fpm.lock", "-o", "fetched")
	w.expect(0, "init", "--name", "admin", "--archive", w.openFolder("existing"))
	w.expect(0, "mirror", "new-mirror")
	w.expect(0, "mirror", w.openFolder("mirror"))
	w.expect(0, "mirror", "second", "--tree", "mirror", "--archive-id", w.ID.String())
	w.expect(0, "restore", "mirror", "--archive", w.openFolder("restored"))
	w.expectClosed("at first", "archive", "existing", "new-mirror", "mirror", "second", "restored", "home")

	// As the first release left them.
	for _, name := range []string{"archive", "archive/public", "mirror"} {
		w.openFolder(name)
	}
	w.expect(0, "mirror", "mirror")
	w.expectClosed("after the next use", "archive", "archive/public", "mirror")
}

func TestTreesAreOpenWhileTheArchiveIsPublic(t *testing.T) {
	for _, isServed := range []bool{false, true} {
		w := newWorld(t)
		if isServed {
			t.Cleanup(serve(w.Dir).stop)
		}
		w.expect(0, "mirror", "mirror")
		w.expect(0, "admin", "set", "--access", "public", "--key", "admin")
		w.expect(0, "mirror", "mirror")
		for _, name := range []string{"mirror", "archive/public"} {
			if tree := filepath.Join(w.Root, name); !slices.Contains(openToOthers(tree), filepath.Join(tree, "checkpoint")) {
				t.Errorf("served %v: a web server cannot read %s", isServed, name)
			}
		}
		w.expect(0, "admin", "set", "--access", "members", "--key", "admin")
		w.expectClosed("right after the change back", "archive/public")
		w.expect(0, "mirror", "mirror")
		w.expectClosed("after the change back", "mirror")
	}
}
