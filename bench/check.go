package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"example.com/fpm/internal/fpmtest"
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
	referenceTime := repeat(5, func(int) time.Duration { return timed(reference(dataset, sources)) })
	b.timeRow("`fpm check`, checkout of 29 tables", repeat(21, func(int) time.Duration { return timed(check(dataset)) }),
		"Python reference", referenceTime)

	// The policy admits fewer than a hundred leaves, so a thousand tables are many checkouts.
	copies := make([]string, 35)
	for i := range copies {
		copies[i] = fmt.Sprint(dataset, "-", i)
		timed(exec.Command("cp", "-R", dataset, copies[i]))
	}
	python := reference(append([]string{sources}, copies...)...)
	python.Args = slices.Insert(python.Args, 1, "-c", manyChecks)
	b.timeRow("`fpm check`, 1,015 tables in 35 checkouts", repeat(5, func(int) time.Duration { return timed(check(copies...)) }), "Python reference", timed(python))

	a, g := fpmtest.New(dir, 1), newGitRepository(filepath.Join(dir, "git"))
	timed(fpm(a, "admin", "policy", "set", "glm53flash"))
	leaves := must(filepath.Glob(filepath.Join(dataset, "data/*/*/*/*/*/fpm")))
	leaf := func(first int) func(string, int) string {
		return func(dir string, i int) string {
			timed(exec.Command("cp", "-R", leaves[first+i]+"/.", dir))
			return dir
		}
	}
	// With one table's share of the work, and the whole of Python's start.
	python = exec.Command(os.Getenv("FPM_PYTHON"), "-c", "import pyarrow.parquet")
	oneTable := repeat(5, func(int) time.Duration { return timed(exec.Command(python.Args[0], python.Args[1:]...)) })
	oneTable += (referenceTime - oneTable) / 29
	ours, commit := b.race("`fpm submit`, folder, under `glm53flash`, 7 files", a, g, 15, leaf(0))
	b.timeRow("The same", ours, "the Python reference on one table, then git", oneTable+commit)
	stop := serve(a).stop
	b.race("`fpm submit`, server, under `glm53flash`, 7 files", a, g, 14, leaf(15))
	stop()
	b.transfers(dir, dataset)
}

func (b *bench) transfers(dir, dataset string) {
	a, sources := fpmtest.New(filepath.Join(dir, "small"), 1), filepath.Join(dataset, "sources.json")
	b.row("`fpm import`, 29 tables", short(timed(fpm(a, "admin", "import", dataset, "--sources", sources))), "", 0)
	b.row("`fpm export`, 29 tables", short(timed(fpm(a, "auditor", "export", filepath.Join(dir, "out")))), "", 0)
}
