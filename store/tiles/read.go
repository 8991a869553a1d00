package tiles

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/store/blob"
	"example.com/fpm/store/merkle"
)

const (
	maxCheckpoint = 1 << 20
	maxGroup      = Width * 2 * events.MaxSize
	// maxWidenings is how often a reader follows a partial tile that the log keeps outgrowing.
	maxWidenings = 50
	// idleConnections lets the reads of an audit, which run side by side, keep their connections.
	idleConnections = 16
)

// Reader reads a public tree that nobody vouches for, in a folder or on a web server.
type Reader struct {
	location string
	files    source
}

// NewReader takes a folder, or an http or https address. An archive's own folder stands for the public tree in it.
func NewReader(location string, trust *tls.Config) (*Reader, error) {
	lower := strings.ToLower(location)
	if strings.HasPrefix(lower, "http://") || strings.HasPrefix(lower, "https://") {
		return newSiteReader(location, trust)
	}
	if !isFolder(location) {
		return nil, fault.Refused.Errorf("%s is not a folder or an http(s) address", location).
			Hintf(`give a mirror, or the address of "fpm serve --http"`)
	}
	if inner := filepath.Join(location, Folder); isFolder(inner) {
		location = inner
	}
	location, err := filepath.Abs(location)
	if err != nil {
		return nil, err
	}
	return &Reader{location: location, files: folder(location)}, nil
}

func newSiteReader(location string, trust *tls.Config) (*Reader, error) {
	address, err := url.Parse(strings.TrimSuffix(location, "/"))
	if err != nil {
		return nil, fault.Usage.Errorf("the tree's address is not a URL").
			Hintf("give https://HOST:PORT, or https://fpm:TOKEN@HOST:PORT for a private one")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = trust
	transport.MaxIdleConnsPerHost = idleConnections
	files := site{address: address.String(), client: &http.Client{Transport: transport}}
	address.User = nil // the token stays out of messages and of the client's home
	return &Reader{location: address.String(), files: files}, nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// Folder is the name of the public tree inside an archive's folder.
const Folder = "public"

// Location is the address, or the absolute path.
func (r *Reader) Location() string { return r.location }

// IsLocal reports whether the files are in a folder, which is cheap to read again.
func (r *Reader) IsLocal() bool {
	_, local := r.files.(folder)
	return local
}

// Damaged is the error for a file that is not what the log says.
func (r *Reader) Damaged(name, format string, args ...any) error {
	return fault.Integrity.Errorf("%s/%s %s", r.location, name, fmt.Sprintf(format, args...)).
		Hintf(`do not trust this copy; a mirror is mended by "fpm mirror DIR --deep", and an archive's own tree by "fpm repair"`)
}

// failed sorts the error of a read: a missing file is damage, and most else may pass.
func (r *Reader) failed(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return r.Damaged(name, "is missing")
	}
	if fault.Is(err, fault.Refused) {
		return fmt.Errorf("%s: %w", r.location, err)
	}
	return fault.Unavailable.Errorf("cannot read %s/%s: %v", r.location, name, err).
		Hintf("check the address or the folder, then try again")
}

// Checkpoint returns the checkpoint, unchecked.
func (r *Reader) Checkpoint(ctx context.Context) ([]byte, error) {
	note, err := readFile(ctx, r.files, CheckpointFile, maxCheckpoint)
	if err != nil {
		return nil, r.failed(CheckpointFile, err)
	}
	return note, nil
}

// Tile returns a tile of hashes or of entries. If the log has grown past a partial one, a wider one stands in.
func (r *Reader) Tile(ctx context.Context, f File) ([]byte, error) {
	itemSize := tlog.HashSize
	if f.L == entriesLevel {
		itemSize = entrySize
	}
	have := f
	content, err := readFile(ctx, r.files, have.Path(), int64(have.W*itemSize))
	for range maxWidenings {
		if !errors.Is(err, fs.ErrNotExist) || have.W == Width {
			break
		}
		wider := fileOf(f.L, f.N, r.claimedSize(ctx))
		if wider.W <= have.W {
			break
		}
		have = wider
		content, err = readFile(ctx, r.files, have.Path(), int64(have.W*itemSize))
	}
	if err != nil {
		return nil, r.failed(f.Path(), err)
	}
	if len(content) != have.W*itemSize {
		return nil, r.Damaged(have.Path(), "does not have the %d bytes of such a tile", have.W*itemSize)
	}
	return content[:f.W*itemSize], nil
}

// claimedSize is the size in the checkpoint as it is now, or 0 if that cannot be read.
func (r *Reader) claimedSize(ctx context.Context) int64 {
	note, _ := r.Checkpoint(ctx)
	checkpoint, _ := merkle.Claimed(note)
	return checkpoint.Size
}

// Group returns the group of entries that an index is in, in a log of this size. Its three files must agree.
func (r *Reader) Group(ctx context.Context, index, size int64) ([]merkle.Entry, error) {
	n := index / Width
	leafFile := fileOf(entriesLevel, n, size)
	hashFile := fileOf(0, n, size)
	name := fileOf(eventsLevel, n, size).Path()
	leaves, err := r.Tile(ctx, leafFile)
	if err != nil {
		return nil, err
	}
	hashes, err := r.Tile(ctx, hashFile)
	if err != nil {
		return nil, err
	}
	rest, err := readFile(ctx, r.files, name, maxGroup)
	if err != nil {
		return nil, r.failed(name, err)
	}
	entries := make([]merkle.Entry, leafFile.W)
	for i := range entries {
		entry := merkle.Entry{Index: n*Width + int64(i)}
		entry.Leaf, err = leafAt(leaves, i)
		if err != nil || entry.Leaf.Hash() != tlog.Hash(hashes[i*tlog.HashSize:]) {
			return nil, r.Damaged(leafFile.Path(),
				"and %s disagree about event %d, so one of them is damaged", hashFile.Path(), entry.Index)
		}
		var ended bool
		entry.Bundle, rest, ended = bytes.Cut(rest, []byte{'\n'})
		if !ended || !entry.IsWhole() {
			return nil, r.Damaged(name, "does not have the bundle of event %d on line %d", entry.Index, i+1)
		}
		entries[i] = entry
	}
	// In a group that is not full, events that a later checkpoint will cover may follow.
	if len(rest) > 0 && (len(entries) == Width || !startsLikeBundle(rest)) {
		return nil, r.Damaged(name, "has something other than events after line %d", len(entries))
	}
	return entries, nil
}

// startsLikeBundle also accepts a bundle of which only the first few bytes are written yet.
func startsLikeBundle(text []byte) bool {
	const opening = `{"dsseEnvelope":`
	length := min(len(text), len(opening))
	return string(text[:length]) == opening[:length]
}

// Object returns a file that an event names, checked. The caller removes it.
func (r *Reader) Object(ctx context.Context, file events.Subject, scratch string) (*blob.Blob, error) {
	name := ObjectPath(file.Digest.SHA256)
	source, err := r.files.open(ctx, name)
	if err != nil {
		return nil, r.failed(name, err)
	}
	defer source.Close()
	var content *blob.Blob
	if local, isLocal := source.(*os.File); isLocal {
		content, err = blob.FromFile(local.Name())
	} else {
		content, err = blob.Spool(source, file.Annotations.Size, scratch)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, r.Damaged(name, "is cut short")
	}
	if err != nil {
		return nil, r.failed(name, err)
	}
	if err := content.Check(file, fault.Integrity); err != nil {
		content.Remove()
		return nil, r.Damaged(name, "is damaged: %v", err)
	}
	return content, nil
}

// Hashes reads the hashes of a checkpoint's tree, and checks each tile against its root.
func (r *Reader) Hashes(ctx context.Context, checkpoint merkle.Checkpoint) tlog.HashReader {
	return tlog.HashReaderFunc(func(indexes []int64) ([]tlog.Hash, error) {
		tiles := &tileReader{ctx: ctx, files: r}
		tree := tlog.Tree{N: checkpoint.Size, Hash: tlog.Hash(checkpoint.Root)}
		hashes, err := tlog.TileHashReader(tree, tiles).ReadHashes(indexes)
		if _, sorted := errors.AsType[*fault.Error](err); err != nil && !sorted {
			err = r.Damaged(CheckpointFile, "does not have the root that these tiles give: %s", strings.Join(tiles.names, ", "))
		}
		return hashes, err
	})
}

// tileReader implements tlog.TileReader, and keeps the names of what it has read for the message about damage.
type tileReader struct {
	ctx   context.Context
	files *Reader
	names []string
}

func (*tileReader) Height() int                     { return height }
func (*tileReader) SaveTiles([]tlog.Tile, [][]byte) {}

func (t *tileReader) ReadTiles(tiles []tlog.Tile) (contents [][]byte, _ error) {
	for _, tile := range tiles {
		content, err := t.files.Tile(t.ctx, File(tile))
		if err != nil {
			return nil, err
		}
		contents = append(contents, content)
		t.names = append(t.names, File(tile).Path())
	}
	return contents, nil
}
