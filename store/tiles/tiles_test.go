package tiles_test

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/store/blob"
	"example.com/fpm/store/merkle"
	"example.com/fpm/store/tiles"
)

// memoryLog is a log of synthetic entries, with the public tree that it has written.
type memoryLog struct {
	tiles.Dir
	entries []merkle.Entry
	hashes  []tlog.Hash
	head    merkle.Checkpoint
}

func newLog(t *testing.T, steps ...int) *memoryLog {
	l := &memoryLog{Dir: tiles.Dir{Path: t.TempDir(), Scratch: t.TempDir()}}
	for _, step := range steps {
		l.grow(step)
	}
	return l
}

func (l *memoryLog) ReadHashes(indexes []int64) (hashes []tlog.Hash, _ error) {
	for _, index := range indexes {
		hashes = append(hashes, l.hashes[index])
	}
	return hashes, nil
}

func (l *memoryLog) Entries(_ context.Context, from, to int64) ([]merkle.Entry, error) {
	return l.entries[from:to], nil
}

func (l *memoryLog) Tile(tile tlog.Tile) ([]byte, error) { return tlog.ReadTileData(tile, l) }

func (l *memoryLog) grow(count int) {
	from := l.head.Size
	size := from + int64(count)
	for index := from; index < size; index++ {
		bundle := fmt.Appendf(nil, `{"dsseEnvelope":"synthetic %d"}`, index)
		leaf := merkle.Leaf{Event: digest.Of(fmt.Append(nil, index)), Bundle: digest.Of(bundle), Time: index}
		l.entries = append(l.entries, merkle.Entry{Index: index, Leaf: leaf, Bundle: bundle})
		l.hashes = append(l.hashes, synthetic.Must(tlog.StoredHashesForRecordHash(index, leaf.Hash(), l))...)
	}
	root := synthetic.Must(tlog.TreeHash(size, l))
	l.head = merkle.Checkpoint{Size: size, Root: digest.Digest(root), Note: fmt.Appendf(nil, "origin\n%d\n%s\n", size, root)}
	synthetic.Must(0, l.Extend(l.entries[from:], l.Tile))
	synthetic.Must(0, l.Finish(from, l.head))
}

func (l *memoryLog) reader() *tiles.Reader { return synthetic.Must(tiles.NewReader(l.Path, nil)) }

// change rewrites a file, or removes it if edit returns nil.
func (l *memoryLog) change(name string, edit func([]byte) []byte) {
	path := filepath.Join(l.Path, name)
	changed := edit(synthetic.Must(os.ReadFile(path)))
	synthetic.Must(0, os.Remove(path))
	if changed != nil {
		synthetic.Must(0, os.WriteFile(path, changed, 0o644))
	}
}

func flip(offset int) func([]byte) []byte {
	return func(content []byte) []byte {
		content[offset] ^= 1
		return content
	}
}

func serve(t *testing.T, handler http.Handler) *tiles.Reader {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return synthetic.Must(tiles.NewReader(strings.Replace(server.URL, "//", "//fpm:secret@", 1)+"/", nil))
}

func TestPathsFollowC2SP(t *testing.T) {
	const size = 1_000*tiles.Width + 5
	var got []string
	for f := range tiles.Files(size-1, size) {
		got = append(got, f.Path())
		if parsed, ok := tiles.ParseFile(f.Path(), size); !ok || parsed != f {
			t.Errorf("%s is read as %v, %v", f.Path(), parsed, ok)
		}
	}
	want := []string{"events/x001/000", "tile/entries/x001/000.p/5", "tile/0/x001/000.p/5", "tile/1/003.p/232", "tile/2/000.p/3"}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	for _, path := range []string{
		"tile/0/x001/000", "tile/0/x001/000.p/6", "tile/0/x001/001.p/1", "events/x001/001", "events/000.p/5",
		"tile/data/000", "tile/8/0/000", "tile/7/000", "tile/3/000.p/1", "tile/0/0", "tile/0/../0/000", "checkpoint",
	} {
		if f, ok := tiles.ParseFile(path, size); ok {
			t.Errorf("%s is taken for %v", path, f)
		}
	}
	if full := slices.Collect(tiles.FullFiles(tiles.Width + 1)); len(full) != 3 {
		t.Errorf("one full group has the files %v", full)
	}
}

func TestExtendingGivesJustTheFilesOfTheLog(t *testing.T) {
	l := newLog(t, 1, 2, 253, 1, 300)
	want := []string{tiles.CheckpointFile}
	for f := range tiles.Files(0, l.head.Size) {
		want = append(want, f.Path())
	}
	var got []string
	synthetic.Must(0, fs.WalkDir(os.DirFS(l.Path), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got = append(got, path)
		}
		return err
	}))
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("the files are %v, want %v", got, want)
	}
	if written, err := l.Mend(t.Context(), l, tiles.Files(0, l.head.Size)); written != nil || err != nil {
		t.Errorf("a fresh rendering differs in %v: %v", written, err)
	}
	for _, r := range []*tiles.Reader{l.reader(), serve(t, http.FileServer(http.Dir(l.Path)))} {
		// The partial tiles of the size 2 are long gone.
		for _, size := range []int64{2, l.head.Size} {
			first := (size - 1) / tiles.Width * tiles.Width
			if group, err := r.Group(t.Context(), size-1, size); err != nil || !reflect.DeepEqual(group, l.entries[first:size]) {
				t.Errorf("%s at size %d gives %d entries and %v", r.Location(), size, len(group), err)
			}
		}
		if root, err := tlog.TreeHash(l.head.Size, r.Hashes(t.Context(), l.head)); digest.Digest(root) != l.head.Root {
			t.Errorf("%s gives the root %s and %v", r.Location(), root, err)
		}
	}
}

func TestDamageIsNamedAndMended(t *testing.T) {
	for name, edit := range map[string]func([]byte) []byte{
		"changed":  flip(1),
		"missing":  func([]byte) []byte { return nil },
		"cut":      func(content []byte) []byte { return content[:len(content)-1] },
		"extended": func(content []byte) []byte { return append(content, "more"...) },
	} {
		for _, file := range []string{"events/000", "tile/entries/000.p/3", "tile/0/000.p/3"} {
			l := newLog(t, 3)
			l.Durable = true
			l.change(file, edit)
			_, err := l.reader().Group(t.Context(), 0, 3)
			if !fault.Is(err, fault.Integrity) || !strings.Contains(err.Error(), file) {
				t.Errorf("%s, %s, gives %v", file, name, err)
			}
			if written, err := l.Mend(t.Context(), l, tiles.Files(0, 3)); err != nil || !slices.Equal(written, []string{file}) {
				t.Errorf("%s, %s: mending wrote %v: %v", file, name, written, err)
			}
		}
	}
}

func TestHashesAreHeldToTheRoot(t *testing.T) {
	l := newLog(t, 3)
	l.change("tile/0/000.p/3", flip(0))
	if _, err := l.reader().Hashes(t.Context(), l.head).ReadHashes([]int64{0}); !fault.Is(err, fault.Integrity) {
		t.Errorf("got %v", err)
	}
}

func TestABrokenTileIsNotExtended(t *testing.T) {
	l := newLog(t, 3)
	l.change("tile/entries/000.p/3", func(content []byte) []byte { return content[1:] })
	if err := l.Extend([]merkle.Entry{{Index: 3}}, l.Tile); !strings.Contains(fmt.Sprint(err), "is not whole") {
		t.Errorf("got %v", err)
	}
}

func TestRemainsAreTheEntriesThatDamageSpared(t *testing.T) {
	l := newLog(t, 4)
	if !l.StartsWith(l.entries[0].Leaf.Event) || l.StartsWith(l.entries[1].Leaf.Event) {
		t.Error("the first event is mistaken")
	}
	l.change("tile/entries/000.p/4", flip(0))
	l.change("events/000", func(lines []byte) []byte { return bytes.Replace(lines, []byte("synthetic 2"), nil, 1) })
	if got, want := l.Remains(0), (map[int64]merkle.Entry{1: l.entries[1], 3: l.entries[3]}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestObjectsAreChecked(t *testing.T) {
	l := newLog(t, 1)
	l.Durable = true
	file := blob.File{Blob: blob.FromBytes([]byte("synthetic")), Name: "file"}
	readers := []*tiles.Reader{l.reader(), serve(t, http.FileServer(http.Dir(l.Path)))}
	expect := func(state string, whole bool) {
		t.Helper()
		if l.HasObject(file.Subject(), true) != whole || (l.Object(file.SHA256) != nil) != whole {
			t.Errorf("the writer is wrong about an object that is %s", state)
		}
		for _, r := range readers {
			_, err := r.Object(t.Context(), file.Subject(), l.Scratch)
			if (whole && err != nil) || (!whole && !fault.Is(err, fault.Integrity)) {
				t.Errorf("an object that is %s in %s gives %v", state, r.Location(), err)
			}
		}
	}
	synthetic.Must(0, l.PutObject(file.Blob))
	expect("whole", true)
	if piece := l.Piece(file.SHA256, 3, 3); string(piece) != "the" || l.Piece(file.SHA256, 8, 2) != nil {
		t.Errorf("a piece is %q, or one past the end is given", piece)
	}
	l.change(tiles.ObjectPath(file.SHA256), flip(0))
	expect("changed", false)
	l.change(tiles.ObjectPath(file.SHA256), func(content []byte) []byte { return content[1:] })
	expect("cut", false)
	for range 2 {
		synthetic.Must(0, l.RemoveObject(file.SHA256))
	}
	expect("removed", false)
}

func TestAServersAnswerSaysWhetherToRetry(t *testing.T) {
	for status, want := range map[int]fault.Kind{
		http.StatusNotFound:     fault.Integrity,
		http.StatusUnauthorized: fault.Refused,
		http.StatusBadGateway:   fault.Unavailable,
		http.StatusOK:           fault.Unavailable, // its body is cut off
	} {
		r := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "10")
			w.WriteHeader(status)
		}))
		_, err := r.Checkpoint(t.Context())
		if !fault.Is(err, want) || strings.Contains(err.Error(), "secret") || r.IsLocal() {
			t.Errorf("status %d gives %v, want the kind %d and no token", status, err, want)
		}
	}
	for location, want := range map[string]fault.Kind{"http://%": fault.Usage, filepath.Join(t.TempDir(), "no"): fault.Refused} {
		if _, err := tiles.NewReader(location, nil); !fault.Is(err, want) {
			t.Errorf("%s gives %v", location, err)
		}
	}
}

func TestTheTopFolderDecidesAccess(t *testing.T) {
	l := newLog(t, 1)
	expectMode := func(path string, want fs.FileMode) {
		t.Helper()
		if got := synthetic.Must(os.Stat(path)).Mode().Perm(); got != want {
			t.Errorf("%s has the mode %v, want %v", path, got, want)
		}
	}
	synthetic.Must(0, l.SetAccess(false))
	expectMode(l.Path, 0o700)
	synthetic.Must(0, l.SetAccess(true))
	expectMode(l.Path, 0o755)

	checkpoint := filepath.Join(l.Path, tiles.CheckpointFile)
	symlink := filepath.Join(l.Scratch, "symlink")
	synthetic.Must(0, os.Symlink(checkpoint, symlink))
	synthetic.Must(0, tiles.CloseEntry(symlink))
	synthetic.Must(0, tiles.CloseEntry(symlink+"-missing"))
	expectMode(checkpoint, 0o644)
	synthetic.Must(0, tiles.CloseEntry(checkpoint))
	expectMode(checkpoint, 0o600)
}
