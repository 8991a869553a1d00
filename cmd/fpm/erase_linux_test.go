package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest/synthetic"
)

const leakedText = "a synthetic secret that must go"

// leak submits a table whose sidecar has leakedText, and returns that file and the table's digest.
func (w *world) leak() (sidecar, table string) {
	files := synthetic.Table{Sidecar: document.Object{"note": leakedText}}.Files()
	dir := synthetic.Write(filepath.Join(w.Root, "leak"), files...)
	w.expect(0, "submit", dir)
	return filepath.Join(dir, files[1].Name), files[0].SHA256.String()
}

func leaksUnder(dirs ...string) (paths []string) {
	for _, dir := range dirs {
		for _, path := range filesUnder(dir) {
			if content, _ := os.ReadFile(path); bytes.Contains(content, []byte(leakedText)) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// JetStream marks a message as deleted in its last block, and only then writes the message's own block again.
// A limit between the sizes of the two stops it in between, as a nearly full disk or kill -9 does.
func TestAnErasureThatWasCutShortIsFinished(t *testing.T) {
	for name, finish := range map[string]func(w *world, server *served, redact []string){
		"by a second redact": func(w *world, _ *served, redact []string) {
			if said := w.expect(0, redact...); !strings.Contains(said, "erased") {
				w.t.Errorf("it says %q", said)
			}
		},
		"by repair": func(w *world, _ *served, _ []string) { w.expect(0, "repair") },
		"at the next start": func(w *world, server *served, _ []string) {
			server.kill()
			block := w.block("FPM_OBJECTS")
			synthetic.Must(0, os.WriteFile(block+".tmp", synthetic.Must(os.ReadFile(block))[:1<<20], 0o600))
			w.expect(0, "list")
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			server := serve(w.Dir)
			defer server.kill()
			sidecar, table := w.leak()
			bulk, bulkTable := w.bulky(1, 8<<20)
			w.expect(0, "submit", bulk)

			lift := server.limitFiles(4 << 20)
			redact := []string{"redact", sidecar, "--reason", "secret", "--key", "admin"}
			said, problem := w.both(3, redact...)
			if strings.Contains(said+problem, "erased") || !strings.Contains(problem, "FPM_OBJECTS/msgs/1.blk") {
				t.Errorf("with the bytes in %v, it says: %s%s", leaksUnder(w.Dir), said, problem)
			}
			w.expect(3, "repair")

			lift()
			finish(w, server, redact)
			if left := leaksUnder(w.Dir); left != nil {
				t.Errorf("the bytes are still in %v", left)
			}
			server.kill()
			synthetic.Must(0, os.RemoveAll(filepath.Join(w.Dir, "public/objects")))
			w.holdsOnce([]string{table, bulkTable})
		})
	}
}

func TestRedactionReachesFilesOnTheirWayInAndOut(t *testing.T) {
	w := newWorld(t)
	home, temporary := filepath.Join(w.Root, "home"), t.TempDir()
	server := serve(w.Dir)
	defer server.stop()
	sidecar, _ := w.leak()
	content := synthetic.Must(os.ReadFile(sidecar))
	name, part := digest.Of(content).String(), content[:bytes.Index(content, []byte(leakedText))+len(leakedText)]
	other := filepath.Join(home, "downloads", digest.Of(nil).String())
	for path, data := range map[string][]byte{
		filepath.Join(w.Dir, "uploads/member", name):          part,
		filepath.Join(w.Dir, "scratch/upload-1", name):        content,
		filepath.Join(w.Dir, "scratch/public-1"):              content,
		filepath.Join(w.Dir, "scratch/pages/downloads", name): part,
		filepath.Join(home, "downloads", name):                part,
		filepath.Join(home, "downloads", name+"-1"):           content,
		filepath.Join(temporary, "spool-1"):                   content,
		other:                                                 nil,
	} {
		synthetic.Must(0, os.MkdirAll(filepath.Dir(path), 0o700))
		synthetic.Must(0, os.WriteFile(path, data, 0o600))
	}

	redact := w.command("redact", sidecar, "--reason", "secret", "--key", "admin")
	redact.Env = append(redact.Env, "TMPDIR="+temporary)
	if output, err := redact.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	if left := leaksUnder(w.Dir, home, temporary); left != nil {
		t.Errorf("the bytes are still in %v", left)
	}
	if _, err := os.Stat(other); err != nil {
		t.Errorf("another download went with them: %v", err)
	}
}
