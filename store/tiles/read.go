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
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/store/blob"
	"example.com/fpm/store/merkle"
)

const (
	maxCheckpoint = 1 << 20
	maxGroup      = Width * 2 * events.MaxSize
	// patience is how long a server may be silent.
	patience = 30 * time.Second
)

// Reader reads a tree that nobody vouches for, in a folder or on a web server.
type Reader struct {
	location string
	files    interface {
		open(ctx context.Context, name string) (io.ReadCloser, error)
	}
}

// NewReader takes a folder, or an http or https address. An archive's own folder stands for the tree inside it.
func NewReader(location string, trust *tls.Config) (*Reader, error) {
	if lower := strings.ToLower(location); strings.HasPrefix(lower, "http://") || strings.HasPrefix(lower, "https://") {
		address, err := url.Parse(strings.TrimSuffix(location, "/"))
		if err != nil {
			return nil, fault.Usage.Errorf("the tree's address is not a URL").Hintf("give https://HOST:PORT, or https://fpm:TOKEN@HOST:PORT for a private one")
		}
		transport := http.DefaultTransport.(*http.Transport).Clone()
		transport.TLSClientConfig, transport.MaxIdleConnsPerHost = trust, 16
		s := site{address.String(), &http.Client{Transport: transport}}
		address.User = nil // the token stays out of messages and of the client's home
		return &Reader{address.String(), s}, nil
	}
	if info, err := os.Stat(location); err != nil || !info.IsDir() {
		return nil, fault.Refused.Errorf("%s is not a folder or an http(s) address", location).Hintf(`give a mirror, or the address of "fpm serve --http"`)
	}
	if info, err := os.Stat(filepath.Join(location, Folder)); err == nil && info.IsDir() {
		location = filepath.Join(location, Folder)
	}
	location, err := filepath.Abs(location)
	return &Reader{location, folder(location)}, err
}

// Folder is the name of the tree inside an archive's folder.
const Folder = "public"

// Location is the tree's address, or its absolute path.
func (r *Reader) Location() string { return r.location }

// IsLocal reports whether the tree is a folder, which is cheap to read again.
func (r *Reader) IsLocal() bool {
	_, local := r.files.(folder)
	return local
}

// read returns at most one byte more than the limit.
func (r *Reader) read(ctx context.Context, name string, limit int64) ([]byte, error) {
	file, err := r.files.open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var content bytes.Buffer
	if local, isLocal := file.(*os.File); isLocal {
		if info, err := local.Stat(); err == nil {
			content.Grow(int(min(info.Size(), limit)) + bytes.MinRead)
		}
	}
	_, err = content.ReadFrom(io.LimitReader(file, limit+1))
	return content.Bytes(), err
}

// Damaged is the error for a file that is not what the log says.
func (r *Reader) Damaged(name, format string, args ...any) error {
	return fault.Integrity.Errorf("%s/%s %s", r.location, name, fmt.Sprintf(format, args...)).
		Hintf(`do not trust this copy; a mirror is mended by "fpm mirror DIR --deep", and an archive's own tree by "fpm repair"`)
}

func (r *Reader) failed(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return r.Damaged(name, "is missing")
	} else if fault.Is(err, fault.Refused) {
		return fmt.Errorf("%s: %w", r.location, err)
	}
	return fault.Unavailable.Errorf("cannot read %s/%s: %v", r.location, name, err).Hintf("check the address or the folder, then try again")
}

// Checkpoint returns the tree's checkpoint, unchecked.
func (r *Reader) Checkpoint(ctx context.Context) ([]byte, error) {
	note, err := r.read(ctx, CheckpointFile, maxCheckpoint)
	if err != nil {
		return nil, r.failed(CheckpointFile, err)
	}
	return note, nil
}

// Tile returns a tile of hashes or of entries. If the tree has grown past a partial one, a wider one stands in.
func (r *Reader) Tile(ctx context.Context, f File) ([]byte, error) {
	itemSize := tlog.HashSize
	if f.L == entriesLevel {
		itemSize = entrySize
	}
	for tries, have := 0, f; ; tries++ {
		content, err := r.read(ctx, have.Path(), int64(have.W*itemSize))
		switch {
		case errors.Is(err, fs.ErrNotExist) && have.W < Width && tries < 50:
			note, _ := r.Checkpoint(ctx)
			if now, _ := merkle.Claimed(note); fileOf(f.L, f.N, now.Size).W > have.W {
				have = fileOf(f.L, f.N, now.Size)
				continue
			}
			fallthrough
		case err != nil:
			return nil, r.failed(f.Path(), err)
		case len(content) != have.W*itemSize:
			return nil, r.Damaged(have.Path(), "does not have the %d bytes of such a tile", have.W*itemSize)
		}
		return content[:f.W*itemSize], nil
	}
}

// Group returns the group of entries that an index is in, in the tree of a size. Its three files must agree.
func (r *Reader) Group(ctx context.Context, index, size int64) ([]merkle.Entry, error) {
	n := index / Width
	leafFile, hashFile, name := fileOf(entriesLevel, n, size), fileOf(0, n, size), fileOf(eventsLevel, n, size).Path()
	leaves, err := r.Tile(ctx, leafFile)
	if err != nil {
		return nil, err
	}
	hashes, err := r.Tile(ctx, hashFile)
	if err != nil {
		return nil, err
	}
	rest, err := r.read(ctx, name, maxGroup)
	if err != nil {
		return nil, r.failed(name, err)
	}
	entries := make([]merkle.Entry, leafFile.W)
	for i := range entries {
		entry, whole := &entries[i], false
		entry.Index = n*Width + int64(i)
		if entry.Leaf, err = parseEntry(leaves[i*entrySize:]); err != nil || entry.Leaf.Hash() != tlog.Hash(hashes[i*tlog.HashSize:]) {
			return nil, r.Damaged(leafFile.Path(), "and %s disagree about event %d, so one of them is damaged", hashFile.Path(), entry.Index)
		}
		if entry.Bundle, rest, whole = bytes.Cut(rest, []byte{'\n'}); !whole || digest.Of(entry.Bundle) != entry.Leaf.Bundle {
			return nil, r.Damaged(name, "does not have the bundle of event %d on line %d", entry.Index, i+1)
		}
	}
	// Events that a later checkpoint will cover may follow.
	const opening = `{"dsseEnvelope":`
	if start := min(len(rest), len(opening)); start > 0 && (len(entries) == Width || string(rest[:start]) != opening[:start]) {
		return nil, r.Damaged(name, "has something other than events after line %d", len(entries))
	}
	return entries, nil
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
	} else if content, err = blob.Spool(source, file.Annotations.Size, scratch); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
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
		tiles := &tileReader{ctx: ctx, tree: r}
		hashes, err := tlog.TileHashReader(tlog.Tree{N: checkpoint.Size, Hash: tlog.Hash(checkpoint.Root)}, tiles).ReadHashes(indexes)
		if _, sorted := errors.AsType[*fault.Error](err); err != nil && !sorted {
			err = r.Damaged(CheckpointFile, "does not have the root that these tiles give: %s", strings.Join(tiles.names, ", "))
		}
		return hashes, err
	})
}

type tileReader struct {
	ctx   context.Context
	tree  *Reader
	names []string
}

func (*tileReader) Height() int                     { return height }
func (*tileReader) SaveTiles([]tlog.Tile, [][]byte) {}

func (t *tileReader) ReadTiles(tiles []tlog.Tile) (contents [][]byte, _ error) {
	for _, tile := range tiles {
		content, err := t.tree.Tile(t.ctx, File(tile))
		if err != nil {
			return nil, err
		}
		contents, t.names = append(contents, content), append(t.names, File(tile).Path())
	}
	return contents, nil
}
