package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"example.com/fpm/internal/archivetest"
	"example.com/fpm/internal/synthetic"
)

// gitRepository signs each commit with an Ed25519 SSH key, and syncs as fpm does.
type gitRepository string

func newGitRepository(dir string) gitRepository {
	check(os.MkdirAll(dir, 0o755))
	key := dir + ".key"
	timed(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key))
	g := gitRepository(dir)
	g.run("init", "-q")
	for name, value := range map[string]string{
		"user.name": "bench", "user.email": "bench@example.com", "gpg.format": "ssh", "user.signingkey": key, "commit.gpgsign": "true", "core.fsync": "all",
	} {
		g.run("config", name, value)
	}
	return g
}

func (g gitRepository) run(args ...string) time.Duration {
	command := exec.Command("git", args...)
	command.Dir, command.Env = string(g), append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null")
	return timed(command)
}

// race submits each folder that write makes, and adds and commits it, in turns.
func (b *bench) race(work string, a *archivetest.Archive, g gitRepository, rounds int, write func(dir string, i int) string) {
	var ours, theirs []time.Duration
	for i := range rounds {
		dir := write(must(os.MkdirTemp(string(g), "table")), i)
		ours = append(ours, timed(fpm(a, "lab-a", "submit", dir)))
		theirs = append(theirs, g.run("add", dir)+g.run("commit", "-q", "-m", "Add a table"))
	}
	b.timeRow(work, median(ours), "signed git add and commit", median(theirs))
}

func (b *bench) submits(dir string) {
	a, g := archivetest.New(dir, 1), newGitRepository(filepath.Join(dir, "git"))
	seed := uint64(0)
	tables := func(rows int) func(string, int) string {
		return func(dir string, _ int) string {
			seed++
			return synthetic.Write(dir, synthetic.Table{Seed: seed, Rows: rows}.Files()...)
		}
	}
	b.race("`fpm submit`, folder, 360 rows", a, g, 41, tables(360))
	b.race("`fpm submit`, folder, 1,000,000 rows", a, g, 3, tables(1_000_000))
	defer serve(a)()
	b.race("`fpm submit`, server, 360 rows", a, g, 41, tables(360))
}
