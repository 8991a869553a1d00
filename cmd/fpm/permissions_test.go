package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/fpm/internal/fpmtest/synthetic"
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
		w.openFolder("archive/jetstream")
		synthetic.Must(0, os.WriteFile(filepath.Join(w.Dir, "log.key.bak"), []byte("synthetic"), 0o644))
		w.expect(0, "admin", "set", "--access", "public", "--key", "admin")
		w.expect(0, "admin", "rotate-log-key", "--key", "admin")
		for _, name := range openToOthers(w.Dir) {
			if !strings.HasPrefix(name, filepath.Join(w.Dir, "public")+"/") {
				t.Errorf("served %v: other users can read %s", isServed, name)
			}
		}
		if mode := synthetic.Must(os.Stat(w.Dir)).Mode().Perm(); mode != 0o711 {
			t.Errorf("served %v: the folder has the mode %v, and others should only pass through it", isServed, mode)
		}
		w.expect(0, "mirror", "mirror")
		for _, name := range []string{"mirror", "archive/public"} {
			if tree := filepath.Join(w.Root, name); !slices.Contains(openToOthers(tree), filepath.Join(tree, "checkpoint")) {
				t.Errorf("served %v: a web server cannot read %s", isServed, name)
			}
		}
		w.expect(0, "admin", "set", "--access", "members", "--key", "admin")
		w.expectClosed("right after the change back", "archive", "archive/public")
		w.expect(0, "mirror", "mirror")
		w.expectClosed("after the change back", "mirror")
	}
}

// newWorldOfTwoUsers has root's archive and mirror, and runs commands as another user.
func newWorldOfTwoUsers(t *testing.T) (w *world, asOther func(code int, args ...string) string) {
	if os.Geteuid() != 0 {
		t.Skip("only root can act as two users")
	}
	w = newWorld(t)
	w.expect(0, "mirror", "mirror")
	eachPath(filepath.Dir(w.Root), func(path string, info fs.FileInfo) error {
		if path == w.Dir {
			return filepath.SkipDir
		}
		if path == w.Root || path == filepath.Dir(w.Root) {
			synthetic.Must(0, os.Chmod(path, info.Mode()|0o055))
		}
		return os.Lchown(path, nobody, nobody)
	})
	return w, func(code int, args ...string) string {
		t.Helper()
		return w.finish(unprivileged(w.command(args...)), code)
	}
}

func TestNoArchiveIsMadeInAFolderThatStaysOpen(t *testing.T) {
	w, asOther := newWorldOfTwoUsers(t)
	shared := w.openFolder("shared")
	synthetic.Must(0, os.Chmod(shared, 0o777))
	for _, args := range [][]string{{"init", "--name", "admin"}, {"restore", "mirror"}} {
		if output := asOther(1, append(args, "--archive", shared)...); !strings.Contains(output, "cannot be closed") {
			t.Errorf("%s says:\n%s", args[0], output)
		}
		if left := synthetic.Must(os.ReadDir(shared)); len(left) > 0 {
			t.Errorf("%s left %v", args[0], left)
		}
	}
	asOther(0, "init", "--name", "admin", "--archive", filepath.Join(shared, "own"))
}

func TestAnotherUsersFolderIsRefusedForGood(t *testing.T) {
	w, asOther := newWorldOfTwoUsers(t)
	for _, mode := range []fs.FileMode{0o700, 0o755} {
		synthetic.Must(0, os.Chmod(w.Dir, mode))
		if output := asOther(1, "list"); !strings.Contains(output, "nats://") || !strings.Contains(output, "--key") {
			t.Errorf("with the mode %v, list says:\n%s", mode, output)
		}
	}
}
