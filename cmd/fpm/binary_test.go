package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// binary is the real command, built once. It has the race detector if these tests do, and it counts coverage if
// FPM_COVER names a folder, which "go tool covdata" can then read.
var binary string

// instrumentation has the variables that each run of the binary needs for those two. They are in os.Environ too.
var instrumentation []string

// withRaceDetector is set by race_test.go.
var withRaceDetector bool

// bareEnv is an environment that has nothing of the user's.
func bareEnv(variables ...string) []string { return append(variables, instrumentation...) }

func TestMain(m *testing.M) {
	if err := runTests(m); err != nil {
		fmt.Fprintln(os.Stderr, "FAIL:", err)
		os.Exit(1)
	}
}

// runTests fails only for what lies outside the tests. Once TestMain returns, package testing exits with their result.
func runTests(m *testing.M) error {
	dir, err := os.MkdirTemp("", "fpm-test-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "fpm")
	races, counters := filepath.Join(dir, "races"), filepath.Join(dir, "counters")
	coverDir := os.Getenv("FPM_COVER")

	if err := buildBinary(coverDir != ""); err != nil {
		return err
	}
	if withRaceDetector {
		// Reports go to files, since a test may expect a failure, ignore standard error or kill the process.
		if err := instrument("GORACE", "atexit_sleep_ms=0 log_path="+filepath.Join(races, "report"), races); err != nil {
			return err
		}
	}
	if coverDir != "" {
		if err := instrument("GOCOVERDIR", counters, counters); err != nil {
			return err
		}
	}
	m.Run()
	return errors.Join(raceReports(races), keepCounters(counters, coverDir))
}

func buildBinary(cover bool) error {
	args, cgo := []string{"build", "-o", binary}, "CGO_ENABLED=0"
	if withRaceDetector {
		args, cgo = append(args, "-race"), "CGO_ENABLED=1"
	}
	if cover {
		args = append(args, "-cover", "-coverpkg=example.com/fpm/...")
	}
	build := exec.Command("go", append(args, ".")...)
	build.Env = append(os.Environ(), cgo)
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("build fpm: %w\n%s", err, output)
	}
	return nil
}

// instrument sets a variable that makes the binary write into a new folder.
// Anyone may write there, since some tests run the binary as another user.
func instrument(name, value, dir string) error {
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	if err := os.Chmod(dir, 0o777); err != nil {
		return err
	}
	instrumentation = append(instrumentation, name+"="+value)
	return os.Setenv(name, value)
}

// raceReports is an error with all that the detector has written.
func raceReports(dir string) error {
	var reports strings.Builder
	err := eachFile(dir, func(_ string, report []byte) error {
		reports.Write(report)
		return nil
	})
	if reports.Len() > 0 {
		return fmt.Errorf("the race detector has reported on the binary:\n%s", &reports)
	}
	return err
}

func keepCounters(from, to string) error {
	if to == "" {
		return nil
	}
	if err := os.MkdirAll(to, 0o755); err != nil {
		return err
	}
	return eachFile(from, func(name string, content []byte) error {
		return os.WriteFile(filepath.Join(to, name), content, 0o644)
	})
}

// eachFile takes a missing folder as empty.
func eachFile(dir string, use func(name string, content []byte) error) error {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return err
		}
		if err := use(entry.Name(), content); err != nil {
			return err
		}
	}
	return nil
}

// exitCode is -1 for a command that did not run.
func exitCode(err error) int {
	if err == nil {
		return 0
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	}
	return -1
}
