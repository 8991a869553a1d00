package conformance

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
)

func waitUntil(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(100 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("it never came about that %s", what)
		}
	}
}

func filesWith(content []byte, dirs ...string) (paths []string) {
	for _, dir := range dirs {
		_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
			if data, _ := os.ReadFile(path); bytes.Contains(data, content) {
				paths = append(paths, path)
			}
			return nil
		})
	}
	return paths
}

// randomEvidence writes a table with evidence that nothing can compress, and returns its folder and that file.
func (w workplace) randomEvidence(seed byte, size int) (dir string, evidence []byte) {
	evidence = make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(evidence)
	return synthetic.Write(w.path(fmt.Sprint("table-", seed)), synthetic.Table{Seed: uint64(seed)}.WithEvidence(evidence)...), evidence
}

// smallDisk is a workplace whose archive is on a file system of its own.
func smallDisk(t *testing.T) (w workplace, fill func(room int64) (free func())) {
	w = newWorkplace(t)
	disk := w.path("archive")
	synthetic.Must(0, os.Rename(disk, w.path("before")))
	synthetic.Must(0, os.Mkdir(disk, 0o700))
	if err := syscall.Mount("tmpfs", disk, "tmpfs", 0, "size=96m,mode=700"); err != nil {
		t.Skipf("this user may not mount a tmpfs: %v", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(disk, syscall.MNT_DETACH) })
	w.run("cp", "-a", "before/.", "archive")
	return w, func(room int64) func() {
		var usage syscall.Statfs_t
		synthetic.Must(0, syscall.Statfs(disk, &usage))
		filler := filepath.Join(disk, "filler")
		_ = os.WriteFile(filler, make([]byte, int64(usage.Bavail)*usage.Bsize-room), 0o600)
		return func() { synthetic.Must(0, os.Remove(filler)) }
	}
}

// Each amount of room stops the submission at another step.
func TestAServerOutlastsAFullDisk(t *testing.T) {
	w, fill := smallDisk(t)
	site, stop := w.serve()
	isReady := func() bool {
		response := synthetic.Must(http.Get(site + "/readyz"))
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	}
	const kB = 1 << 10
	cases := []struct{ evidence, room int64 }{
		{1, 0}, {1, 4 * kB}, {1, 12 * kB}, {1, 20 * kB}, {1, 28 * kB}, {1, 36 * kB}, {1, 44 * kB}, {300 * kB, 400 * kB},
		{5000 * kB, 2000 * kB}, {5000 * kB, 7000 * kB}, {5000 * kB, 13000 * kB},
	}
	for i, c := range cases {
		dir, _ := w.randomEvidence(byte(i), int(c.evidence))
		free := fill(c.room)
		if code, _, problem := w.try(binary, "submit", dir, "--key", "lab"); code != 0 && code != 3 {
			t.Errorf("with %d bytes of room: exit code %d: %s", c.room, code, problem)
		}
		if c.room < 100*kB && isReady() {
			t.Errorf("with %d bytes of room, the server is ready", c.room)
		}
		w.fpm("list")
		free()
		w.fpm("submit", dir, "--key", "lab")
		waitUntil(t, "the server is ready", isReady)
	}
	stop()
	if log := w.fpm("log"); strings.Count(log, "submitted") != len(cases) {
		t.Errorf("not each of %d tables was submitted once:\n%s", len(cases), log)
	}
	if repaired := w.fpm("repair"); strings.Contains(repaired, "repaired") {
		t.Errorf("a copy was left damaged: %s", repaired)
	}
	w.fpm("audit", "--deep")
}

func TestRedactionOnANearlyFullDisk(t *testing.T) {
	w, fill := smallDisk(t)
	bulk, _ := w.randomEvidence(1, 3<<20)
	dir, secret := w.randomEvidence(2, 100)
	w.fpm("submit", bulk, "--key", "lab")
	w.fpm("submit", dir, "--key", "lab")

	free := fill(1 << 20)
	code, said, problem := w.try(binary, "redact", filepath.Join(dir, "provenance/raw.bin"), "--reason", "secret", "--key", "admin")
	if code != 3 || said != "" || !strings.Contains(problem, "1.blk") {
		t.Errorf("with the bytes in %v: exit code %d: %s%s", filesWith(secret, w.path("archive")), code, said, problem)
	}
	w.fpm("list")
	free()
	w.fpm("list")
	if left := filesWith(secret, w.path("archive")); left != nil {
		t.Errorf("after the next start the bytes are still in %v", left)
	}
	w.fpm("audit", "--deep")
}

// twoServers is a cluster with two servers, and a way to run a member's command against both.
func twoServers(t *testing.T) (c *fpmtest.Cluster, fpm func(member string, args ...string) (int, string)) {
	c = fpmtest.New(t.TempDir(), 1).StartNodes(natsServer, natsConf(), false)
	t.Cleanup(c.Close)
	for range 2 {
		if err := c.Join(binary); err != nil {
			t.Fatal(err)
		}
	}
	return c, func(member string, args ...string) (int, string) {
		command := c.Command(binary, member, args...)
		output, _ := command.CombinedOutput()
		return command.ProcessState.ExitCode(), string(output)
	}
}

func TestRedactionOnAClusterClaimsNoMoreThanItKnows(t *testing.T) {
	c, fpm := twoServers(t)
	dir, secret := workplace{T: t, dir: t.TempDir()}.randomEvidence(1, 100)
	if code, output := fpm("lab-a", "submit", dir); code != 0 {
		t.Fatal(output)
	}
	other := filepath.Join(c.Root, "server-1")
	waitUntil(t, "the other server has the file", func() bool { return filesWith(secret, other) != nil })

	code, output := fpm("admin", "redact", filepath.Join(dir, "provenance/raw.bin"), "--reason", "secret")
	if code != 1 || strings.Contains(output, "erased") || !strings.Contains(output, "Raft logs") {
		t.Errorf("exit code %d: %s", code, output)
	}
	waitUntil(t, "no node and no server has the bytes", func() bool { return filesWith(secret, c.Root) == nil })
	if code, output := fpm("admin", "audit", "--deep"); code != 0 {
		t.Error(output)
	}
}

func TestClientsPassOverAServerThatCannotWrite(t *testing.T) {
	c, fpm := twoServers(t)
	w := workplace{T: t, dir: t.TempDir()}
	succeed := func(member string, args ...string) {
		t.Helper()
		if code, output := fpm(member, args...); code != 0 {
			t.Errorf("fpm %v: exit code %d: %s", args, code, output)
		}
	}
	first, both := fpmtest.URLs(c.Listens[0]), fpmtest.URLs(c.Listens...)

	lift := fpmtest.LimitFiles(c.Servers[0].Process, 1)
	succeed("lab-a", "submit", w.table(1), "--archive", both)
	lift()
	succeed("lab-a", "submit", w.table(2), "--archive", first)

	succeed("admin", "admin", "rotate-log-key", "--archive", fpmtest.URLs(c.Listens[1]))
	succeed("lab-a", "submit", w.table(3), "--archive", both)
	table := synthetic.Table{Seed: 3}.Files()[0].SHA256.String()
	succeed("lab-a", "prove", table, "-o", w.path("proof"), "--archive", both)
	if code, output := fpm("lab-a", "submit", w.table(4), "--archive", first); code != 3 || !strings.Contains(output, "log.key.next") {
		t.Errorf("exit code %d: %s", code, output)
	}
	key := synthetic.Must(os.ReadFile(filepath.Join(c.Root, "server-1/log.key")))
	synthetic.Must(0, os.WriteFile(filepath.Join(c.Root, "server-0/log.key.next"), key, 0o600))
	succeed("lab-a", "submit", w.table(4), "--archive", first)
	succeed("admin", "audit", "--deep")
}
