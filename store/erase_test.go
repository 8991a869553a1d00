package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"example.com/fpm/digest"
	"example.com/fpm/internal/fpmtest/synthetic"
)

// testDisk is a real JetStream in a folder.
type testDisk struct {
	*server.Server
	dir string
}

func (d testDisk) Dir() string     { return filepath.Join(d.dir, "jetstream", "$G", "streams") }
func (testDisk) WriteError() error { return nil }

func (d testDisk) Restart(whileClosed func()) error {
	if err := d.GlobalAccount().DisableJetStream(); err != nil {
		return err
	}
	whileClosed()
	return d.GlobalAccount().EnableJetStream(nil, nil)
}

type diskStore struct {
	*Store
	t    *testing.T
	kept []Placement
}

func newDiskStore(t *testing.T) *diskStore {
	dir := t.TempDir()
	options := &server.Options{DontListen: true, NoSigs: true, JetStream: true, StoreDir: dir, MaxPayload: MaxMessage}
	disk := testDisk{synthetic.Must(server.NewServer(options)), dir}
	disk.Start()
	t.Cleanup(func() {
		disk.Shutdown()
		disk.WaitForShutdown()
	})
	if !disk.ReadyForConnections(time.Minute) {
		t.Fatal("NATS did not start")
	}
	conn := synthetic.Must(nats.Connect("", nats.InProcessServer(disk)))
	t.Cleanup(conn.Close)
	s := synthetic.Must(Create(t.Context(), conn, false))
	s.UseDisk(disk)
	return &diskStore{Store: s, t: t}
}

func (s *diskStore) add(content []byte) Placement {
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	object := Object{Digest: digest.Of(content), Size: int64(len(content)), Open: open}
	return synthetic.Must(s.PutObjects(s.t.Context(), []Object{object}))[0]
}

// keep stores files that the erasure must leave whole.
func (s *diskStore) keep(count, size int) {
	for range count {
		s.kept = append(s.kept, s.add(append(fmt.Append(nil, len(s.kept)), synthetic.Bytes(size)...)))
	}
}

func (s *diskStore) block() string { return filepath.Join(s.disk.Dir(), objectStream, "msgs", "1.blk") }

// restartAsAfterACrash has JetStream learn from the blocks alone what they hold.
func (s *diskStore) restartAsAfterACrash() {
	synthetic.Must(0, s.disk.Restart(func() {
		synthetic.Must(0, removeDurably(filepath.Join(filepath.Dir(s.block()), blockIndex)))
	}))
}

func (s *diskStore) filesWith(content []byte) (paths []string) {
	synthetic.Must(0, filepath.WalkDir(s.disk.Dir(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && bytes.Contains(synthetic.Must(os.ReadFile(path)), content) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestErasureReachesWhatJetStreamHasForgotten(t *testing.T) {
	secret := []byte("a synthetic secret that must go")
	harms := map[string]func(s *diskStore, stored Placement){
		"live":         func(*diskStore, Placement) {},
		"stored twice": func(s *diskStore, _ Placement) { s.add(secret) },
		"deleted, and not overwritten": func(s *diskStore, stored Placement) {
			s.Discard(s.t.Context(), []Placement{stored})
		},
		"with a damaged checksum": func(s *diskStore, _ Placement) {
			synthetic.Must(0, s.disk.Restart(func() {
				block := synthetic.Must(os.ReadFile(s.block()))
				block[bytes.Index(block, secret)+len(secret)] ^= 1
				synthetic.Must(0, os.WriteFile(s.block(), block, 0o600))
			}))
		},
		"in the half-written copy of a block": func(s *diskStore, _ Placement) {
			block := synthetic.Must(os.ReadFile(s.block()))
			synthetic.Must(0, os.WriteFile(s.block()+".tmp", block[:bytes.Index(block, secret)+len(secret)], 0o600))
		},
	}
	layouts := map[string]struct{ before, after, size int }{
		"alone": {0, 0, 0}, "first": {0, 2, 10}, "in the middle": {2, 2, 10}, "last": {2, 0, 10}, "in a full block": {1, 9, 1_000_000},
	}
	for harmName, harm := range harms {
		for layoutName, layout := range layouts {
			t.Run(harmName+", "+layoutName, func(t *testing.T) {
				s := newDiskStore(t)
				s.keep(layout.before, layout.size)
				stored := s.add(secret)
				s.keep(layout.after, layout.size)
				harm(s, stored)

				found := synthetic.Must(s.Search(t.Context(), map[digest.Digest]bool{stored.Object: true}))
				if want := s.filesWith(secret); fmt.Sprint(found.Files) != fmt.Sprint(want) {
					t.Errorf("the search found %v, and the bytes are in %v", found.Files, want)
				}
				if err := s.Erase(t.Context(), found); err != nil {
					t.Fatal(err)
				}
				if left := s.filesWith(secret); left != nil {
					t.Errorf("the bytes are still in %v", left)
				}
				s.keep(2, 10)
				s.restartAsAfterACrash()
				for i, placement := range s.kept {
					if !s.IsIntact(t.Context(), placement) {
						t.Errorf("file %d of %d was lost with them", i, len(s.kept))
					}
				}
			})
		}
	}
}

func TestAFileThatQuotesADigestIsNoTraceOfIt(t *testing.T) {
	s := newDiskStore(t)
	redacted := digest.Of([]byte("gone"))
	s.add(append([]byte("see "), redacted[:]...))
	if found := synthetic.Must(s.Search(t.Context(), map[digest.Digest]bool{redacted: true})); found.Files != nil {
		t.Errorf("a file of another digest would be destroyed: %v", found.Files)
	}
}

func TestAFolderThatTakesNoFileIsNotWritable(t *testing.T) {
	if err := newDiskStore(t).Writable(t.Context()); err != nil {
		t.Errorf("a sound store is not writable: %v", err)
	}
	if err := TryWrite(filepath.Join(t.TempDir(), "missing")); !errors.Is(err, ErrNoRoom) {
		t.Errorf("got %v", err)
	}
}
