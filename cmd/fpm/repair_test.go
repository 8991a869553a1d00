package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest/synthetic"
)

func (w *world) block(stream string) string {
	return filepath.Join(w.Dir, "jetstream/STORE/streams", stream, "msgs/1.blk")
}

// flip changes one bit of a file, at a fraction of its length.
func flip(path string, at float64) {
	content := synthetic.Must(os.ReadFile(path))
	content[int(at*float64(len(content)-1))] ^= 1
	synthetic.Must(0, os.WriteFile(path, content, 0o600))
}

func filesUnder(dir string) (paths []string) {
	synthetic.Must(0, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func replaceFolder(to, from string) {
	synthetic.Must(0, os.RemoveAll(to))
	synthetic.Must(0, os.CopyFS(to, os.DirFS(from)))
}

func (w *world) id() string { return w.ID.String() }

// After kill -9, JetStream drops everything from a damaged message to the end of its block.
func TestDamageInAStreamIsRepaired(t *testing.T) {
	for _, stream := range []string{"FPM_LOG", "FPM_OBJECTS"} {
		for _, at := range []float64{0.01, 0.5, 0.99} {
			for _, killed := range []bool{true, false} {
				t.Run(fmt.Sprint(stream, " at ", at, " killed ", killed), func(t *testing.T) {
					t.Parallel()
					w := newWorld(t)
					server := serve(w.Dir)
					answers := w.history()
					want := answers()
					if killed {
						flip(w.block(stream), at)
						server.kill()
					} else {
						server.stop()
						flip(w.block(stream), at)
					}
					dir, _ := w.table(9)
					if _, told := w.both(0, "audit", "--deep"); !strings.Contains(told, "repaired") {
						t.Errorf("the operator is told: %s", told)
					}
					// The stream alone must now be enough.
					synthetic.Must(0, os.RemoveAll(filepath.Join(w.Dir, "public")))
					if got := answers(); got != want {
						t.Errorf("the answers changed to\n%s", got)
					}
					w.expect(0, "submit", dir)
					w.expect(0, "audit", "--deep", "--tree", w.Dir, "--archive-id", w.id())
				})
			}
		}
	}
}

func TestEachCopyMakesGoodWhatTheOtherLacks(t *testing.T) {
	w := newWorld(t)
	answers := w.history()
	want := answers()
	flip(w.block("FPM_LOG"), 0.9)
	flip(filepath.Join(w.Dir, "public/events/000"), 0.2)
	synthetic.Must(0, os.Remove(filepath.Join(w.Dir, "projections.db")))
	if got := answers(); got != want {
		t.Errorf("with both copies damaged, the answers changed to\n%s", got)
	}
	id := w.id()
	for _, path := range filesUnder(filepath.Join(w.Dir, "public")) {
		flip(path, 0.5)
		if _, told := w.both(0, "repair"); !strings.Contains(told, "repaired") {
			t.Errorf("%s: the operator is told: %s", path, told)
		}
		w.expect(0, "audit", "--deep", "--tree", w.Dir, "--archive-id", id)
	}
	for _, name := range []string{"jetstream", "head", "projections.db"} {
		synthetic.Must(0, os.RemoveAll(filepath.Join(w.Dir, name)))
	}
	w.expect(1, "init", "--name", "admin")
	if got := answers(); got != want {
		t.Errorf("from the tree alone, the answers changed to\n%s", got)
	}
}

func TestSendingGoodBytesAgainRepairsAFile(t *testing.T) {
	w := newWorld(t)
	dir, digest := w.table(1)
	w.expect(0, "submit", dir)
	flip(w.block("FPM_OBJECTS"), 0.3)
	flip(filepath.Join(w.Dir, "public/objects", digest[:2], digest), 0.5)
	w.expect(4, "get", digest, "-o", "out")
	if _, err := os.Stat(filepath.Join(w.Root, "out")); err == nil {
		t.Error("get left something behind")
	}
	w.expect(4, "verify", digest)
	w.expect(4, "audit", "--deep")
	if lost := w.expect(4, "repair"); !strings.Contains(lost, digest) {
		t.Error(lost)
	}
	w.expect(0, "submit", dir)
	w.holdsOnce([]string{digest})
	w.expect(0, "audit", "--deep", "--tree", w.Dir, "--archive-id", w.id())
}

func TestALogThatCannotBeRepairedTakesNoWrites(t *testing.T) {
	w := newWorld(t)
	saved := filepath.Join(w.Root, "saved")
	replaceFolder(saved, w.Dir)
	w.history()
	w.expect(0, "admin", "rotate-log-key", "--key", "admin")
	dir, _ := w.table(9)
	for _, name := range []string{"jetstream", "public"} {
		replaceFolder(filepath.Join(w.Dir, name), filepath.Join(saved, name))
	}
	stranger := w.command("submit", dir)
	stranger.Env = append(stranger.Env, "FPM_HOME="+t.TempDir())
	if output, err := stranger.CombinedOutput(); exitCode(err) != 4 || !bytes.Contains(output, []byte("acknowledged")) {
		t.Errorf("with both copies rolled back: %v, %s", err, output)
	}
	replaceFolder(w.Dir, saved)
	if message := w.expect(4, "submit", dir); !strings.Contains(message, "rolled back") {
		t.Errorf("with the whole folder rolled back: %s", message)
	}
}

func TestRedactionLeavesNoCopy(t *testing.T) {
	const secret = "a secret that must go"
	w := newWorld(t)
	files := synthetic.Table{Sidecar: document.Object{"note": secret}}.Files()
	dir, table := synthetic.Write(filepath.Join(w.Root, "table"), files...), files[0].SHA256.String()
	server := serve(w.Dir)
	w.expect(0, "submit", dir)
	w.expect(0, "review", table, "--approve", "--key", "reviewer-1")
	w.expect(0, "mirror", "mirror")
	sidecar := filepath.Join(dir, files[1].Name)
	w.expect(1, "redact", sidecar, "--reason", "secret")
	if listed := w.expect(0, "redact", sidecar, "--reason", "secret", "--dry-run"); !strings.Contains(listed, table[:12]) {
		t.Error(listed)
	}
	w.expect(0, "redact", sidecar, "--reason", "secret", "--key", "admin")
	w.expect(0, "mirror", "mirror")
	id := w.id()
	w.expect(0, "audit", "--deep", "--tree", server.http, "--archive-id", id)
	server.kill()
	for _, path := range append(filesUnder(w.Dir), filesUnder(filepath.Join(w.Root, "mirror"))...) {
		if bytes.Contains(synthetic.Must(os.ReadFile(path)), []byte(secret)) {
			t.Errorf("%s still has it", path)
		}
	}
	synthetic.Must(0, os.RemoveAll(filepath.Join(w.Dir, "public")))
	w.expect(0, "get", table, "-o", "out")
	if left := filesUnder(filepath.Join(w.Root, "out")); len(left) != 1 {
		t.Error(left)
	}
	w.expect(0, "verify", table)
	if refusal := w.expect(1, "submit", dir, "--key", "lab-b"); !strings.Contains(refusal, "redacted") {
		t.Error(refusal)
	}
	w.expect(0, "audit", "--deep")
	w.expect(0, "restore", "mirror", "--archive", "restored")
	w.expect(0, "audit", "--deep", "--archive", "restored")
}
