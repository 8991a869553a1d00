// Package conformance holds the checks that need other people's files or programs. "make conformance" runs them.
package conformance

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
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
	env []string
}

// newWorkplace has the members admin, lab and reviewer, whose key files have their names.
func newWorkplace(t *testing.T) workplace {
	w := workplace{T: t, dir: t.TempDir()}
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
	command.Env = append(os.Environ(), "FPM_ARCHIVE=archive", "FPM_HOME=home", "FPM_KEY=", "FPM_ARCHIVE_ID=", "SSH_AUTH_SOCK=")
	command.Env = append(command.Env, w.env...)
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

func (w workplace) with(env ...string) workplace {
	w.env = append(slices.Clone(w.env), env...)
	return w
}

// field returns a field of a command's JSON.
func (w workplace) field(name string, args ...string) string {
	w.Helper()
	return document.As[string](synthetic.Must(document.ParseObject([]byte(w.fpm(append(args, "--json")...)))), name)
}

func (w workplace) write(name, content string) {
	synthetic.Must(0, os.WriteFile(w.path(name), []byte(content), 0o600))
}

// table writes a synthetic table, and returns its folder.
func (w workplace) table(seed uint64) string {
	return synthetic.Write(w.path(fmt.Sprint("table-", seed)), synthetic.Table{Seed: seed}.Files()...)
}

// start runs a server until the test ends, and waits until it listens at an address.
func (w workplace) start(network, address, program string, args ...string) (stop func()) {
	w.Helper()
	command, output := exec.Command(program, args...), synthetic.Must(os.CreateTemp(w.dir, "log"))
	command.Dir, command.Stdout, command.Stderr, command.Env = w.dir, output, output, append(os.Environ(), w.env...)
	synthetic.Must(0, command.Start())
	stop = sync.OnceFunc(func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	})
	w.Cleanup(stop)
	for start := time.Now(); time.Since(start) < 30*time.Second; time.Sleep(20 * time.Millisecond) {
		if conn, err := net.Dial(network, address); err == nil {
			_ = conn.Close()
			return stop
		}
	}
	w.Fatalf("%s did not start:\n%s", program, synthetic.Must(os.ReadFile(output.Name())))
	return nil
}

// serve starts fpm serve, and returns the address of its public tree.
func (w workplace) serve(args ...string) (tree string, stop func()) {
	address := fpmtest.FreeAddress()
	stop = w.start("tcp", address, binary, append([]string{"serve", "--archive", "archive", "--listen", "127.0.0.1:0", "--http", address}, args...)...)
	link := w.field("url", "link", "--tree") // waits for the archive
	return strings.TrimSuffix(link, "/"), stop
}
