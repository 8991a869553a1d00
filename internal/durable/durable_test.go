package durable_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"example.com/fpm/internal/durable"
)

func TestCreateKeepsAFileAndReplaceDoesNot(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	for _, step := range []struct {
		write         func(string, []byte, fs.FileMode) error
		content, want string
		err           error
	}{
		{durable.Create, "first", "first", nil},
		{durable.Create, "second", "first", fs.ErrExist},
		{durable.Replace, "third", "third", nil},
	} {
		err := step.write(path, []byte(step.content), 0o600)
		got, _ := os.ReadFile(path)
		if !errors.Is(err, step.err) || string(got) != step.want {
			t.Errorf("writing %q leaves %q and gives %v; want %q and %v", step.content, got, err, step.want, step.err)
		}
		if entries, _ := os.ReadDir(dir); len(entries) != 1 {
			t.Errorf("writing %q leaves the files %v", step.content, entries)
		}
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the file is %v, %v; want the mode 600", info, err)
	}
}

func TestAFailureNamesTheFileThatWasMeant(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing", "file")
	err := durable.Replace(path, nil, 0o600)
	if failure, ok := errors.AsType[*fs.PathError](err); !ok || failure.Path != path || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestSyncAllFollowsNoSymbolicLink(t *testing.T) {
	dir := t.TempDir()
	broken := filepath.Join(dir, "broken")
	if err := os.Symlink("nowhere", broken); err != nil {
		t.Fatal(err)
	}
	if err := durable.SyncAll(dir); err != nil {
		t.Errorf("a folder with a broken link gives %v", err)
	}
	for _, sync := range []func(string) error{durable.SyncAll, durable.SyncDir} {
		if err := sync(filepath.Join(dir, "missing")); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a missing folder gives %v", err)
		}
	}
}
