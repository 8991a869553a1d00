package conformance

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"example.com/fpm/internal/synthetic"
)

// story runs the demo outside the checkout, with one binary and the examples beside it.
func (w workplace) story(binDir, examples string) {
	if output := w.with("PATH="+binDir+":/usr/bin:/bin", "HOME="+w.dir).run(filepath.Join(examples, "demo.sh")); !strings.Contains(output, "VERIFIED: reviewed") {
		w.Error(output)
	}
}

func TestTheReleaseArchiveIsReproducibleAndRuns(t *testing.T) {
	w, name := workplace{T: t, dir: t.TempDir()}, "fpm-v0.0.0-test-"+runtime.GOOS+"-"+runtime.GOARCH
	build := func(dir string) string {
		return w.with("VERSION=v0.0.0-test", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH, "DIST="+w.path(dir)).run(synthetic.Must(filepath.Abs("../scripts/dist.sh")))
	}
	if first, second := build("first"), build("second"); first != second {
		t.Errorf("two builds differ:\n%s%s", first, second)
	}
	w.run("tar", "xzf", "first/"+name+".tar.gz")
	if version := w.run(w.path(name+"/fpm"), "--version"); !strings.Contains(version, "v0.0.0-test") {
		t.Error(version)
	}
	w.story(w.path(name), w.path(name+"/examples"))
}

func TestGoInstallFromAGitURL(t *testing.T) {
	w := workplace{T: t, dir: t.TempDir()}
	w.run("git", "clone", "--quiet", "file://"+synthetic.Must(filepath.Abs("..")), "clone")
	w.with("GOBIN="+w.path("bin"), "GOWORK=off").run("go", "install", "-C", "clone", "./cmd/fpm")
	w.story(w.path("bin"), w.path("clone/examples"))
}
