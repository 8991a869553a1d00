package blob

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"example.com/fpm/digest"
)

func names(t *testing.T, dir string) (found []string) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		found = append(found, entry.Name())
	}
	return found
}

func TestSpooledContentHasNoNameToLeaveBehind(t *testing.T) {
	dir, content := t.TempDir(), bytes.Repeat([]byte("synthetic"), MaxInMemory/4)
	b, err := Spool(bytes.NewReader(content), int64(len(content)), dir)
	if err != nil {
		t.Fatal(err)
	}
	defer b.Remove()
	if left := names(t, dir); left != nil {
		t.Errorf("a process that is killed now would leave %v", left)
	}
	for range 2 {
		opened, err := b.Open()
		if err != nil {
			t.Fatal(err)
		}
		if read, err := io.ReadAll(opened); err != nil || opened.Close() != nil || !bytes.Equal(read, content) {
			t.Errorf("read %d of %d bytes: %v", len(read), len(content), err)
		}
	}
	if whole, err := b.Bytes(MaxSize); err != nil || !bytes.Equal(whole, content) {
		t.Errorf("got %d of %d bytes: %v", len(whole), len(content), err)
	}
}

func TestOnlyTheGivenContentsAreRemoved(t *testing.T) {
	dir, secret, other := t.TempDir(), digest.Of([]byte("secret")), digest.Of([]byte("other"))
	for name, content := range map[string]string{
		secret.String(): "sec", secret.String() + "-1": "secret", other.String(): "oth",
		"spool-1": "secret", "spool-2": "other", "the user's own": "secret",
	} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	contents := map[digest.Digest]bool{secret: true}
	for _, folder := range []string{dir, filepath.Join(dir, "missing")} {
		if err := RemoveNamed(folder, contents); err != nil {
			t.Error(err)
		}
		if err := RemoveCopies(folder, SpoolPrefix, contents); err != nil {
			t.Error(err)
		}
	}
	if got, want := names(t, dir), []string{other.String(), "spool-2", "the user's own"}; !slices.Equal(got, want) {
		t.Errorf("%v are left, want %v", got, want)
	}
}
