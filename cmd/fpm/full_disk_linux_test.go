package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/store/tiles"
)

func (s *served) limitFiles(size int64) (lift func()) {
	return fpmtest.LimitFiles(s.process.Process, size)
}

func (s *served) isReady() bool {
	response := synthetic.Must(http.Get(s.site + "/readyz"))
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("it never came about that %s", what)
		}
	}
}

// bulky is a table with evidence of a size.
func (w *world) bulky(seed, size int) (dir, digest string) {
	evidence := append(fmt.Append(nil, seed), synthetic.Bytes(size)...)
	files := synthetic.Table{Seed: uint64(seed)}.WithEvidence(evidence)
	return synthetic.Write(filepath.Join(w.Root, fmt.Sprint("table-", seed)), files...), files[0].SHA256.String()
}

func sizeOf(path string) int64 { return synthetic.Must(os.Stat(path)).Size() }

func TestAServerGoesOnAfterAFullDisk(t *testing.T) {
	for _, c := range []struct {
		name     string
		limit    func(w *world) int64
		evidence int
		ready    bool // while the limit holds
	}{
		{"every file", func(*world) int64 { return 1 }, 10, false},
		{"the object stream", func(w *world) int64 { return sizeOf(w.block("FPM_OBJECTS")) + 100 }, 10, false},
		{"the second piece of a file", func(w *world) int64 { return sizeOf(w.block("FPM_OBJECTS")) + 2<<20 }, 2 << 20, true},
		{"an upload", func(*world) int64 { return 4 << 20 }, 5 << 20, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t)
			server := serve(w.Dir)
			defer server.stop()
			first, firstDigest := w.bulky(1, 400<<10)
			w.expect(0, "submit", first)

			lift := server.limitFiles(c.limit(w))
			second, secondDigest := w.bulky(2, c.evidence)
			if message := w.expect(3, "submit", second); !strings.Contains(message, "free some space") {
				t.Errorf("the refusal does not give the next step: %s", message)
			}
			if !c.ready && server.isReady() {
				t.Error("the server is ready while it cannot write")
			}
			if left, _ := filepath.Glob(filepath.Join(w.Dir, "uploads/*/*")); left != nil {
				t.Errorf("the failed submission keeps the disk full with %v", left)
			}
			if c.name == "every file" {
				w.expect(3, "rebuild")
			}
			w.expect(0, "get", firstDigest, "-o", "out")

			lift()
			w.expect(0, "submit", second)
			if !server.isReady() {
				t.Error("the server is not ready, though there is room")
			}
			w.holdsOnce([]string{firstDigest, secondDigest})
			if repaired := w.expect(0, "repair"); strings.Contains(repaired, "repaired") {
				t.Errorf("a copy was left damaged: %s", repaired)
			}
		})
	}
}

func TestTheLogTakesEventsAgainAfterAFullDisk(t *testing.T) {
	w := newWorld(t)
	server := serve(w.Dir)
	var digests []string
	for round := range 3 {
		dir, table := w.table(round)
		w.expect(0, "submit", dir)
		digests = append(digests, table)
		approve := []string{"review", table, "--approve", "--key", "reviewer-1"}

		lift := server.limitFiles(sizeOf(w.block("FPM_LOG")) + 100) // a part of the message is written
		w.expect(3, approve...)
		if server.isReady() {
			t.Error("the server is ready while its log takes no event")
		}
		lift()
		if !server.isReady() {
			t.Error("the server needs a write to become ready, which no load balancer would send it")
		}
		w.expect(0, approve...)
	}
	server.kill()
	w.holdsOnce(digests)
	w.expect(0, "verify", digests[0])
}

func TestThePublicTreeCatchesUpWithNoFurtherWrite(t *testing.T) {
	w := newWorld(t)
	server := serve(w.Dir)
	defer server.stop()
	obstacle := filepath.Join(w.Dir, "public/objects")
	synthetic.Must(0, os.WriteFile(obstacle, nil, 0o600))
	dir, table := w.table(0)
	w.expect(0, "submit", dir)
	if server.isReady() {
		t.Error("the server is ready while it cannot write its second copy")
	}

	synthetic.Must(0, os.Remove(obstacle))
	eventually(t, "the server is ready", server.isReady)
	if _, err := os.Stat(filepath.Join(w.Dir, "public", tiles.ObjectPath(synthetic.Must(digest.Parse(table))))); err != nil {
		t.Errorf("the tree was not caught up: %v", err)
	}
}

func TestAServerWithoutTheLogKeyIsUnavailableUntilItArrives(t *testing.T) {
	w := newWorld(t)
	dir, table := w.table(0)
	w.expect(0, "submit", dir)
	w.expect(0, "review", table, "--approve", "--key", "reviewer-1")
	file := filepath.Join(w.Dir, "log.key")
	old := synthetic.Must(os.ReadFile(file))
	w.expect(0, "admin", "rotate-log-key", "--key", "admin")
	rotated := synthetic.Must(os.ReadFile(file))
	synthetic.Must(0, os.WriteFile(file, old, 0o600))

	next, _ := w.table(1)
	if message := w.expect(4, "submit", next); !strings.Contains(message, file) {
		t.Errorf("a command on the folder does not say where the key goes: %s", message)
	}
	server := serve(w.Dir)
	defer server.stop()
	if server.isReady() {
		t.Error("the server is ready without its key")
	}
	w.expect(3, "submit", next)
	w.expect(3, "prove", table, "-o", "proof.json")
	w.expect(0, "list")

	synthetic.Must(0, os.WriteFile(file+".next", rotated, 0o600))
	if !server.isReady() {
		t.Error("the server is not ready, though the key has arrived")
	}
	w.expect(0, "submit", next)
	w.expect(0, "prove", table, "-o", "proof.json")
}
