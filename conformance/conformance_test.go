//go:build conformance

// Package conformance holds the checks that need other people's files or programs. "make conformance" runs them.
package conformance

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"example.com/fpm/internal/synthetic"
)

var binary = synthetic.Must(filepath.Abs("../bin/fpm"))

// shared returns a path in the folder of outside material.
func shared(t *testing.T, path string) string {
	t.Helper()
	path = filepath.Join(os.Getenv("FPM_SHARED"), path)
	if _, err := os.Stat(path); err != nil {
		t.Fatalf("%v; see CONTRIBUTING.md", err)
	}
	return path
}

// workplace is a folder with an archive, in which commands run.
type workplace struct {
	*testing.T
	dir string
}

// newWorkplace has the members admin, lab and reviewer, whose key files have their names.
func newWorkplace(t *testing.T) workplace {
	w := workplace{t, t.TempDir()}
	w.fpm("keygen", "admin")
	w.fpm("init", "--name", "admin", "--key", "admin")
	for _, name := range []string{"lab", "reviewer"} {
		w.fpm("keygen", name)
		w.fpm("member", "add", name, "--role", name, "--pubkey", name+".pub", "--key", "admin")
	}
	return w
}

func (w workplace) path(name string) string { return filepath.Join(w.dir, name) }

// try runs a program, and returns its exit code with its standard output and standard error.
func (w workplace) try(program string, args ...string) (code int, stdout, stderr string) {
	w.Helper()
	var out, problems bytes.Buffer
	command := exec.Command(program, args...)
	command.Dir, command.Stdout, command.Stderr = w.dir, &out, &problems
	command.Env = append(os.Environ(), "FPM_ARCHIVE=archive", "FPM_HOME=home", "FPM_KEY=", "FPM_ARCHIVE_ID=")
	err := command.Run()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else if err != nil {
		w.Fatal(err)
	}
	return code, out.String(), problems.String()
}

func (w workplace) run(program string, args ...string) string {
	w.Helper()
	code, stdout, stderr := w.try(program, args...)
	if code != 0 {
		w.Fatalf("%s %s: exit code %d\n%s%s", program, strings.Join(args, " "), code, stdout, stderr)
	}
	return stdout
}

func (w workplace) fpm(args ...string) string {
	w.Helper()
	return w.run(binary, args...)
}
