package main

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/fpm/internal/fpmtest/synthetic"
)

// eachPath visits everything under a folder, and the folder itself.
func eachPath(root string, visit func(path string, info fs.FileInfo) error) {
	synthetic.Must(0, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		return visit(path, info)
	}))
}

func contentsOf(root string) map[string]string {
	contents := map[string]string{}
	eachPath(root, func(path string, info fs.FileInfo) error {
		content, _ := os.ReadFile(path) // a folder has none
		contents[path] = info.Mode().String() + string(content)
		return nil
	})
	return contents
}

func TestAReadOnlyFolderAnswersAndRefusesWrites(t *testing.T) {
	w := newWorld(t)
	files := synthetic.Table{}.WithEvidence(synthetic.Bytes(20 << 20)) // several of JetStream's blocks
	table, ref := synthetic.Write(filepath.Join(w.Root, "large"), files...), files[0].SHA256.String()
	w.expect(0, "submit", table)
	w.expect(0, "review", ref, "--approve", "--key", "reviewer-1")
	another, _ := w.table(2)
	listed := w.expect(0, "list")
	temporary := filepath.Join(w.Root, "tmp")
	synthetic.Must(0, os.Mkdir(temporary, 0o700))
	if os.Geteuid() == 0 {
		eachPath(filepath.Dir(w.Root), func(path string, _ fs.FileInfo) error { return os.Lchown(path, nobody, nobody) })
	}
	run := func(code int, args ...string) string {
		t.Helper()
		command := unprivileged(w.command(args...))
		command.Env = append(command.Env, "TMPDIR="+temporary)
		return w.finish(command, code)
	}

	synthetic.Must(0, os.Chmod(w.Dir, 0o500))
	if got := run(0, "list"); got != listed {
		t.Errorf("with the top folder alone read-only, the list is\n%s", got)
	}
	eachPath(w.Dir, func(path string, info fs.FileInfo) error { return os.Chmod(path, info.Mode()&^0o222) })
	t.Cleanup(func() {
		eachPath(w.Dir, func(path string, info fs.FileInfo) error { return os.Chmod(path, info.Mode()|0o200) })
	})
	before := contentsOf(w.Dir)
	if got := run(0, "list"); got != listed {
		t.Errorf("the list is\n%s", got)
	}
	for _, args := range [][]string{
		{"show", ref}, {"verify", table}, {"get", ref, "-o", "out"}, {"prove", ref, "-o", "proof"},
		{"audit", "--deep"}, {"mirror", "mirror"}, {"queue", "--key", "reviewer-2"},
	} {
		if output := run(0, args...); strings.Contains(output, "level=") {
			t.Errorf("%s complains:\n%s", args[0], output)
		}
	}
	for _, args := range [][]string{
		{"submit", another}, {"withdraw", ref, "--reason", "synthetic", "--key", "reviewer-1"}, {"rebuild"}, {"repair"},
		{"admin", "rotate-log-key", "--key", "admin"}, {"serve", "--listen", "127.0.0.1:0"},
	} {
		if output := run(1, args...); !strings.Contains(output, "is read-only") {
			t.Errorf("%s says:\n%s", args[0], output)
		}
	}
	if !maps.Equal(before, contentsOf(w.Dir)) {
		t.Error("the folder has changed")
	}
	if left := synthetic.Must(os.ReadDir(temporary)); len(left) > 0 {
		t.Errorf("it left %v", left)
	}
}
