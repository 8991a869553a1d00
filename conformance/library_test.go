package conformance

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
)

const libraryOutput = `before its review: refused
listed: lab-a reviewed
verified: reviewed
fetched: 2 files
pinned: [synthetic]
watched: submit submitted
watched: review reviewed
its proof: go on
its proof, for another table: refused
another archive: stop
`

// buildOutside builds testdata/library as a module whose path lets it import nothing under internal.
func (w workplace) buildOutside() string {
	w.Helper()
	checkout := synthetic.Must(filepath.Abs(".."))
	read := func(path string) string { return string(synthetic.Must(os.ReadFile(path))) }
	w.write("main.go", read("testdata/library/main.go"))
	w.write("go.sum", read("../go.sum"))
	// The checkout's own requirements, so that the build has no versions to look for.
	w.write("go.mod", read("../go.mod"))
	w.run("go", "mod", "edit", "-module=example.org/outside",
		"-require=example.com/fpm@v0.0.0", "-replace=example.com/fpm="+checkout)
	w.with("GOWORK=off").run("go", "build", "-o", "outside", ".")
	return w.path("outside")
}

func TestAnOutsideModuleUsesTheLibrary(t *testing.T) {
	w := workplace{T: t, dir: t.TempDir()}
	program := w.buildOutside()
	if strings.Contains(w.run("go", "version", "-m", program), "nats-io/nats-server") {
		t.Error("the library links the NATS server")
	}

	archive := fpmtest.New(t.TempDir(), 1).Serve()
	defer archive.Stop()
	for _, member := range []string{"lab-a", "reviewer-1"} {
		w.write(member, string(synthetic.Must(archive.Keys[member].PEM())))
	}
	args := []string{archive.Server.URL, archive.ID.String(), "lab-a", "reviewer-1", w.table(1), "fetched"}
	if got := w.run(program, args...); got != libraryOutput {
		t.Errorf("it wrote:\n%s\nwant:\n%s", got, libraryOutput)
	}

	archive.Stop()
	if _, _, stderr := w.try(program, args...); !strings.Contains(stderr, "retry: ") {
		t.Errorf("with the server stopped it wrote %q, want it to know that it may retry", stderr)
	}
}
