package main

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"example.com/fpm/internal/archivetest"
)

// reference is the Python script that the built-in policy replaces. It lies outside this repository.
func reference(args ...string) *exec.Cmd {
	return exec.Command(os.Getenv("FPM_PYTHON"), append([]string{filepath.Join(os.Getenv("FPM_SHARED"), "reference/check_dataset.py")}, args...)...)
}

// manyChecks has one Python process run the reference's own entry point a number of times.
const manyChecks = `
import runpy, sys
main = runpy.run_path(sys.argv[1])["main"]
sys.exit(max(main([checkout, sys.argv[2]]) for checkout in sys.argv[3:]))
`

func (b *bench) checks(dir string) {
	timed(exec.Command("tar", "xzf", filepath.Join(os.Getenv("FPM_SHARED"), "corpus/dataset.tar.gz"), "-C", dir))
	dataset := filepath.Join(dir, "dataset")
	sources := filepath.Join(dataset, "sources.json")
	check := func(checkouts ...string) *exec.Cmd {
		return exec.Command(*binary, slices.Concat([]string{"check", "--policy", "glm53flash", "--sources", sources}, checkouts)...)
	}
	b.timeRow("`fpm check`, checkout of 29 tables", repeat(21, func(int) time.Duration { return timed(check(dataset)) }),
		"Python reference", repeat(5, func(int) time.Duration { return timed(reference(dataset, sources)) }))

	// The policy admits fewer than a hundred leaves, so a thousand tables are many checkouts.
	copies := make([]string, 35)
	for i := range copies {
		copies[i] = fmt.Sprint(dataset, "-", i)
		timed(exec.Command("cp", "-R", dataset, copies[i]))
	}
	python := reference(append([]string{sources}, copies...)...)
	python.Args = slices.Insert(python.Args, 1, "-c", manyChecks)
	b.timeRow("`fpm check`, 1,015 tables in 35 checkouts", repeat(5, func(int) time.Duration { return timed(check(copies...)) }), "Python reference", timed(python))

	a, g := archivetest.New(dir, 1), newGitRepository(filepath.Join(dir, "git"))
	timed(fpm(a, "admin", "policy", "set", "glm53flash"))
	leaves := must(filepath.Glob(filepath.Join(dataset, "data/*/*/*/*/*/fpm")))
	leaf := func(first int) func(string, int) string {
		return func(dir string, i int) string {
			timed(exec.Command("cp", "-R", leaves[first+i]+"/.", dir))
			return dir
		}
	}
	b.race("`fpm submit`, folder, under `glm53flash`, 7 files", a, g, 15, leaf(0))
	stop := serve(a)
	b.race("`fpm submit`, server, under `glm53flash`, 7 files", a, g, 14, leaf(15))
	stop()
	b.transfers(dir, dataset)
}

// transfers times the dataset on its way in and out, with one large file added to a snapshot.
func (b *bench) transfers(dir, dataset string) {
	a, sources := archivetest.New(filepath.Join(dir, "small"), 1), filepath.Join(dataset, "sources.json")
	b.row("`fpm import`, 29 tables", short(timed(fpm(a, "admin", "import", dataset, "--sources", sources))), "", 0)
	b.row("`fpm export`, 29 tables", short(timed(fpm(a, "auditor", "export", filepath.Join(dir, "out")))), "", 0)

	for i, bundle := range must(filepath.Glob(filepath.Join(dataset, "data/*/*/*/*/*/measurements")))[:3] {
		file := must(os.Create(filepath.Join(bundle, "synthetic.bin")))
		must(io.CopyN(file, rand.NewChaCha8([32]byte{byte(i)}), 517_000_000))
		check(file.Close())
	}
	a = archivetest.New(filepath.Join(dir, "large"), 1)
	elapsed, memory := timedWithMemory(fpm(a, "admin", "import", dataset, "--sources", sources))
	b.row("`fpm import`, with three files of 517 MB", short(elapsed)+", "+memory, "", 0)
	elapsed, memory = timedWithMemory(fpm(a, "auditor", "export", filepath.Join(dir, "large-out")))
	b.row("`fpm export` of that", short(elapsed)+", "+memory, "", 0)
	for _, audit := range [][]string{{"folder"}, {"tree", "--tree", a.Dir, "--archive-id", a.ID.String()}} {
		elapsed, memory = timedWithMemory(fpm(a, "auditor", append([]string{"audit", "--deep"}, audit[1:]...)...))
		b.row("`fpm audit --deep` of that, "+audit[0], fmt.Sprintf("%.0f MB/s, %s", 3*517/elapsed.Seconds(), memory), "", 0)
	}
}
