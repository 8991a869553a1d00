package conformance

import (
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"example.com/fpm/internal/fpmtest/synthetic"
)

// story runs the demo outside the checkout, with one binary and the examples beside it.
func (w workplace) story(binDir, examples string) {
	if output := w.with("PATH="+binDir+":/usr/bin:/bin", "HOME="+w.dir).run(filepath.Join(examples, "demo.sh")); !strings.Contains(output, "VERIFIED: reviewed") {
		w.Error(output)
	}
}

// repository commits a copy of the working tree, so that a release is tested with what is not committed yet.
func (w workplace) repository() string {
	w.run("sh", "-ec", `mkdir source && tar -C "$0" --exclude=./.git --exclude=./bin --exclude=./dist -cf - . | tar -C source --no-same-owner -xf -
cd source && git init -q && git add -A && git -c user.name=test -c user.email=test@example.com -c commit.gpgsign=false commit -qm test`, synthetic.Must(filepath.Abs("..")))
	return w.path("source")
}

func TestTheReleaseArchiveIsReproducibleAndRuns(t *testing.T) {
	w, name := workplace{T: t, dir: t.TempDir()}, "fpm-v0.0.0-test-"+runtime.GOOS+"-"+runtime.GOARCH
	script := filepath.Join(w.repository(), "scripts/dist.sh")
	build := func(dir string) string {
		return w.with("VERSION=v0.0.0-test", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH, "DIST="+w.path(dir)).run(script)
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
	w.run("git", "clone", "--quiet", "file://"+w.repository(), "clone")
	w.with("GOBIN="+w.path("bin"), "GOWORK=off").run("go", "install", "-C", "clone", "./cmd/fpm")
	w.story(w.path("bin"), w.path("clone/examples"))
}
