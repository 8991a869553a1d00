package blob_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
	"testing/iotest"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/store/blob"
)

func TestEveryWayInGivesTheSameBlob(t *testing.T) {
	for _, size := range []int{0, 1, blob.MaxInMemory, blob.MaxInMemory + 1, 2 * blob.MaxInMemory} {
		data := synthetic.Bytes(size)
		want := blob.File{Blob: blob.FromBytes(data)}.Subject()
		path := filepath.Join(t.TempDir(), "file")
		synthetic.Must(0, os.WriteFile(path, data, 0o600))
		unloaded := synthetic.Must(blob.FromFile(path))
		unloaded.Unload()
		for way, b := range map[string]*blob.Blob{
			"a file":   synthetic.Must(blob.FromFile(path)),
			"unloaded": unloaded,
			"spooled":  synthetic.Must(blob.Spool(bytes.NewReader(data), int64(size), t.TempDir())),
			"hashed":   synthetic.Must(blob.Hashed(bytes.NewReader(data), synthetic.Must(os.Open(path)))),
		} {
			content := synthetic.Must(b.Open())
			if !bytes.Equal(synthetic.Must(io.ReadAll(content)), data) || !bytes.Equal(synthetic.Must(b.Bytes(b.Size)), data) {
				t.Errorf("%d bytes, %s, come back changed", size, way)
			}
			if err := errors.Join(b.Check(want, fault.Integrity), content.Close()); err != nil {
				t.Errorf("%d bytes, %s: %v", size, way, err)
			}
			if _, err := b.Bytes(b.Size - 1); err == nil {
				t.Errorf("%d bytes, %s, pass a lower limit", size, way)
			}
			b.Remove()
		}
		if got := blob.BLAKE3Of(path); got != want.Digest.BLAKE3 {
			t.Errorf("%d bytes have the BLAKE3 %s, want %s", size, got, want.Digest.BLAKE3)
		}
	}
}

func TestCheckLooksAtBothDigestsAndTheSize(t *testing.T) {
	files := []blob.File{{Blob: blob.FromBytes([]byte("synthetic"))}}
	for name, change := range map[string]func(*events.Subject){
		"SHA-256": func(s *events.Subject) { s.Digest.SHA256 = digest.Digest{} },
		"BLAKE3":  func(s *events.Subject) { s.Digest.BLAKE3 = digest.Digest{} },
		"size":    func(s *events.Subject) { s.Annotations.Size = blob.TotalSize(files) + 1 },
	} {
		subject := blob.Subjects(files)[0]
		change(&subject)
		if err := files[0].Check(subject, fault.Refused); !fault.Is(err, fault.Refused) {
			t.Errorf("another %s gives %v", name, err)
		}
	}
}

func TestWhatCannotBeReadIsNoBlob(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{dir, filepath.Join(dir, "missing")} {
		if _, err := blob.FromFile(path); err == nil || !blob.BLAKE3Of(path).IsZero() {
			t.Errorf("%s is hashed", path)
		}
	}
	for _, size := range []int64{1, blob.MaxInMemory + 1} {
		if _, err := blob.Spool(iotest.ErrReader(iotest.ErrTimeout), size, dir); !errors.Is(err, iotest.ErrTimeout) {
			t.Errorf("a failed read of %d bytes gives %v", size, err)
		}
	}
}
