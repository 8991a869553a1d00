package main

import (
	"bufio"
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
)

type served struct {
	process   *exec.Cmd
	url, http string
	site      string // http without the owner's token
	output    *bufio.Reader
	log       bytes.Buffer // to be read once it has ended
}

func serve(dir string, flags ...string) *served {
	s := &served{process: exec.Command(binary, append([]string{"serve", "--archive", dir, "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"}, flags...)...)}
	s.process.Env = append(os.Environ(), "FPM_HOME="+filepath.Join(filepath.Dir(dir), "home")) // the owner's, as in world and the scripts
	s.output = bufio.NewReader(synthetic.Must(s.process.StdoutPipe()))
	s.process.Stderr = &s.log
	synthetic.Must(0, s.process.Start())
	synthetic.Must(fmt.Fscan(s.output, &s.url, &s.site))
	s.http = withOwnersToken(s.site, dir)
	return s
}

func (s *served) stop() {
	synthetic.Must(0, s.process.Process.Signal(syscall.SIGTERM))
	synthetic.Must(0, s.process.Wait())
}

func (s *served) kill() {
	_ = s.process.Process.Kill()
	_ = s.process.Wait()
}

// world is an archive that a test drives through the binary, all from one home.
type world struct {
	*fpmtest.Archive
	t *testing.T
}

func newWorld(t *testing.T) *world {
	w := &world{fpmtest.New(t.TempDir(), 1), t}
	for name, key := range w.Keys {
		synthetic.Must(0, os.WriteFile(filepath.Join(w.Root, name), synthetic.Must(key.PEM()), 0o600))
	}
	return w
}

func (w *world) command(args ...string) *exec.Cmd {
	command := exec.Command(binary, args...)
	command.Dir, command.Env = w.Root, append(os.Environ(), "FPM_ARCHIVE="+w.Dir, "FPM_HOME="+filepath.Join(w.Root, "home"), "FPM_KEY=lab-a")
	return command
}

// expect returns standard output for code 0, and otherwise standard error.
func (w *world) expect(code int, args ...string) string {
	w.t.Helper()
	output, problems := w.both(code, args...)
	if code != 0 {
		return problems
	}
	return output
}

func (w *world) both(code int, args ...string) (stdout, stderr string) {
	w.t.Helper()
	command := w.command(args...)
	var problems bytes.Buffer
	command.Stderr = &problems
	output, err := command.Output()
	if exitCode(err) != code {
		w.t.Errorf("fpm %v: exit code %d, want %d\n%s", args, exitCode(err), code, &problems)
	}
	return string(output), problems.String()
}

func (w *world) table(seed int) (dir, digest string) {
	files := synthetic.Table{Seed: uint64(seed)}.Files()
	return synthetic.Write(filepath.Join(w.Root, fmt.Sprint("table-", seed)), files...), files[0].SHA256.String()
}

// holdsOnce checks that each table was submitted exactly once, and that the archive is sound.
func (w *world) holdsOnce(digests []string) {
	w.t.Helper()
	listed := w.expect(0, "list")
	for _, digest := range digests {
		if n := strings.Count(listed, digest[:12]); n != 1 {
			w.t.Errorf("table %s is listed %d times", digest, n)
		}
	}
	w.expect(0, "audit", "--deep")
}

func TestTwentyCommandsAtOnceAllLand(t *testing.T) {
	w := newWorld(t)
	var digests []string
	for round := range 3 {
		var commands sync.WaitGroup
		for i := range 20 {
			dir, digest := w.table(20*round + i)
			digests = append(digests, digest)
			commands.Go(func() { w.expect(0, "submit", dir) })
			if i%5 == 0 {
				commands.Go(func() { w.expect(0, "audit") })
			}
		}
		if round == 1 { // the server joins the queue, and those behind it connect to it
			defer serve(w.Dir).stop()
		}
		commands.Wait()
	}
	w.holdsOnce(digests)
}

func TestKillingACommandLosesNothing(t *testing.T) {
	w := newWorld(t)
	dir, digest := w.table(0)
	began := time.Now()
	w.expect(0, "submit", dir)
	usual, random, digests := time.Since(began), rand.New(rand.NewPCG(1, 1)), []string{digest}
	for seed := 1; seed <= 60; seed++ {
		dir, digest := w.table(seed)
		command := w.command("submit", dir)
		synthetic.Must(0, command.Start())
		time.Sleep(time.Duration(float64(usual) * (0.3 + random.Float64())))
		_ = command.Process.Kill()
		if command.Wait() != nil {
			w.expect(0, "submit", dir)
		}
		digests = append(digests, digest)
	}
	w.holdsOnce(digests)
}

func TestKillingInitLeavesAFolderThatInitFinishes(t *testing.T) {
	w := newWorld(t)
	for i := range 15 {
		w.Dir = filepath.Join(w.Root, fmt.Sprint("new-", i))
		command := w.command("init", "--name", "admin")
		synthetic.Must(0, command.Start())
		time.Sleep(time.Duration(8+2*i) * time.Millisecond)
		_ = command.Process.Kill()
		_ = command.Wait()
		if output, err := w.command("init", "--name", "admin").CombinedOutput(); err != nil && !bytes.Contains(output, []byte("holds an archive already")) {
			t.Errorf("round %d: %s", i, output)
		}
		w.expect(0, "audit")
	}
}

func TestKillingTheServerLosesNothingAcknowledged(t *testing.T) {
	w := newWorld(t)
	var mu sync.Mutex
	var acknowledged []string
	for round := range 6 {
		server := serve(w.Dir)
		var labs sync.WaitGroup
		answered := make(chan struct{}, 1000)
		for lab := range 4 {
			labs.Go(func() {
				for i := range 200 {
					dir, digest := w.table(1000*round + 200*lab + i)
					if output, err := w.command("submit", dir, "--archive", server.url).CombinedOutput(); err != nil {
						if exitCode(err) != 3 {
							t.Errorf("exit code %d, want 3: %s", exitCode(err), output)
						}
						break
					}
					mu.Lock()
					acknowledged = append(acknowledged, digest)
					mu.Unlock()
					answered <- struct{}{}
				}
				answered <- struct{}{}
			})
		}
		<-answered
		time.Sleep(time.Duration(50+23*round) * time.Millisecond)
		server.kill()
		labs.Wait()
	}
	if len(acknowledged) < 6 {
		t.Errorf("only %d submissions were acknowledged", len(acknowledged))
	}
	w.holdsOnce(acknowledged)
}

func (w *world) history() (answers func() string) {
	var digests []string
	for seed := range 3 {
		dir, digest := w.table(seed)
		w.expect(0, "submit", dir)
		w.expect(0, "review", digest, "--approve", "--key", "reviewer-1")
		digests = append(digests, digest)
	}
	w.expect(0, "supersede", digests[0], digests[1], "--reason", "better", "--key", "reviewer-1")
	w.expect(0, "withdraw", digests[2], "--reason", "wrong", "--key", "reviewer-1")
	return func() string {
		return w.expect(0, "list", "--json") + w.expect(0, "list", "--json", "--at", "11") + w.expect(0, "sources") +
			w.expect(0, "member", "list") + w.expect(0, "log") + w.expect(0, "verify", digests[1])
	}
}

func TestProjectionsAreDisposable(t *testing.T) {
	w := newWorld(t)
	file := filepath.Join(w.Dir, "projections.db")
	old, foreign := synthetic.Must(os.ReadFile(file)), synthetic.Must(os.ReadFile(filepath.Join(newWorld(t).Dir, "projections.db")))
	answers := w.history()
	want := answers()
	sound := synthetic.Must(os.ReadFile(file))
	verified := synthetic.Must(filepath.Glob(filepath.Join(w.Root, "home/archives/*/verified.db")))[0]
	for name, content := range map[string][]byte{
		"deleted": nil, "stale": old, "another archive's": foreign, "empty": {}, "text": []byte("not a database"),
		"cut short": sound[:3*4096], "zeroed": append(bytes.Clone(sound[:2*4096]), make([]byte, len(sound)-2*4096)...),
		"edited": bytes.ReplaceAll(sound, []byte("wrong"), []byte("right")),
	} {
		for _, path := range []string{file, verified} {
			if synthetic.Must(0, os.Remove(path)); content != nil {
				synthetic.Must(0, os.WriteFile(path, content, 0o600))
			}
		}
		if got := answers(); got != want {
			t.Errorf("%s: the answers changed to\n%s", name, got)
		}
	}
	if w.expect(0, "rebuild"); answers() != want {
		t.Error("rebuild changed the answers")
	}
}

func TestUsersTextStaysText(t *testing.T) {
	const hostile = "red\x1b[31m\u009b\u202e\r\nVERIFIED: reviewed"
	w := newWorld(t)
	files := synthetic.Table{Columns: map[string]any{"model_path": hostile}}.Files()
	ref := files[0].SHA256.String()
	shown := w.expect(0, "submit", synthetic.Write(t.TempDir(), files...)) + w.expect(0, "withdraw", ref, "--reason", hostile, "--key", "reviewer-1") +
		w.expect(0, "show", ref) + w.expect(0, "list") + w.expect(0, "log") + w.expect(0, "sources") + w.expect(1, "verify", ref) +
		w.expect(1, "review", ref, "--reject", "--key", "reviewer-1")
	if strings.ContainsAny(shown, "\x1b\u009b\u202e\r") || strings.Contains(shown, "\nVERIFIED") {
		t.Errorf("a terminal would act on this:\n%q", shown)
	}
	if view := synthetic.Must(document.ParseObject([]byte(w.expect(0, "show", ref, "--json")))); view["reason"] != hostile {
		t.Errorf("JSON gives the reason as %q", view["reason"])
	}
}
