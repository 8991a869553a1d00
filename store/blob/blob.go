// Package blob is a file's bytes with their digests: in memory when small, on disk when large.
package blob

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/zeebo/blake3"
	"golang.org/x/sync/errgroup"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
)

// Limits of a file's size.
const (
	MaxSize     = 16 << 30
	MaxInMemory = 1 << 20
)

// SpoolPrefix starts the name that a spooled file has for a moment.
// Earlier releases kept the name while they used the file.
const SpoolPrefix = "spool-"

// Blob is content that has been hashed.
type Blob struct {
	events.Digests
	Size  int64
	data  []byte
	path  string   // where the content is, if data is nil
	spool *os.File // or else a file that has no name, so that not even a process that is killed leaves it behind
}

// Content gives access to the bytes of a blob.
type Content interface {
	io.Reader
	io.ReaderAt
	io.Closer
}

// FromBytes hashes data, which must not change afterwards.
func FromBytes(data []byte) *Blob {
	digests := events.Digests{SHA256: digest.Of(data), BLAKE3: blake3.Sum256(data)}
	return &Blob{Digests: digests, Size: int64(len(data)), data: data}
}

// FromFile hashes a regular file.
func FromFile(path string) (*Blob, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	return FromInfo(path, info)
}

// FromInfo is FromFile for a caller that has just looked at the file.
func FromInfo(path string, info fs.FileInfo) (*Blob, error) {
	switch {
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > MaxSize:
		return nil, fmt.Errorf("%s has %d bytes, and the limit for one file is %d", path, info.Size(), int64(MaxSize))
	case info.Size() <= MaxInMemory:
		data, err := os.ReadFile(path)
		b := FromBytes(data)
		b.path = path
		return b, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	b := &Blob{path: path}
	return b, b.hash(file, io.Discard)
}

// Spool reads content of a known size. Large content goes to a nameless file in dir, which Remove frees.
func Spool(r io.Reader, size int64, dir string) (*Blob, error) {
	if size <= MaxInMemory {
		data := make([]byte, size)
		_, err := io.ReadFull(r, data)
		return FromBytes(data), err
	}
	file, err := os.CreateTemp(dir, SpoolPrefix)
	if err != nil {
		return nil, err
	}
	b := &Blob{spool: file}
	if err := os.Remove(file.Name()); err != nil {
		b.Remove()
		return nil, err
	}
	if err := b.hash(io.LimitReader(r, size), file); err != nil {
		b.Remove()
		return nil, err
	}
	return b, nil
}

// Hashed hashes a file that is still being written: r gives its content as it arrives.
// The blob then owns the file, which Remove closes.
func Hashed(r io.Reader, file *os.File) (*Blob, error) {
	b := &Blob{spool: file}
	return b, b.hash(r, io.Discard)
}

// Remove frees the file of a blob that came from Spool or Hashed.
func (b *Blob) Remove() {
	if b.spool != nil {
		_ = b.spool.Close()
	}
}

// Unload frees the memory of a blob that came from a file.
// Later reads go to that file, which may have changed, so their user checks the digests.
func (b *Blob) Unload() {
	if b.path != "" {
		b.data = nil
	}
}

func (b *Blob) isInMemory() bool { return b.data != nil || (b.path == "" && b.spool == nil) }

// hash reads r to its end, and sets the size and the digests.
func (b *Blob) hash(r io.Reader, copyTo io.Writer) error {
	sha, blake := sha256.New(), blake3.New()
	buffer := make([]byte, MaxInMemory)
	for {
		n, readErr := io.ReadFull(r, buffer)
		// Each stretch goes through the two hashes side by side.
		var second errgroup.Group
		second.Go(func() error {
			_, err := io.MultiWriter(blake, copyTo).Write(buffer[:n])
			return err
		})
		sha.Write(buffer[:n])
		if err := second.Wait(); err != nil {
			return err
		}
		b.Size += int64(n)
		if errors.Is(readErr, io.EOF) || errors.Is(readErr, io.ErrUnexpectedEOF) {
			break
		}
		if readErr != nil {
			return readErr
		}
	}
	b.SHA256 = digest.Digest(sha.Sum(nil))
	b.BLAKE3 = digest.Digest(blake.Sum(nil))
	return nil
}

// BLAKE3Of returns the zero digest for a file that cannot be read.
func BLAKE3Of(path string) digest.Digest {
	file, err := os.Open(path)
	if err != nil {
		return digest.Digest{}
	}
	defer file.Close()
	hash := blake3.New()
	// Hiding the file's other methods makes the copy use this buffer, which is large enough for BLAKE3's vector code.
	const bufferSize = 128 << 10
	if _, err := io.CopyBuffer(hash, struct{ io.Reader }{file}, make([]byte, bufferSize)); err != nil {
		return digest.Digest{}
	}
	return digest.Digest(hash.Sum(nil))
}

// borrowed is content that its blob keeps open.
type borrowed struct{ *io.SectionReader }

func (borrowed) Close() error { return nil }

type inMemory struct{ *bytes.Reader }

func (inMemory) Close() error { return nil }

// Open gives the bytes.
func (b *Blob) Open() (Content, error) {
	switch {
	case b.isInMemory():
		return inMemory{bytes.NewReader(b.data)}, nil
	case b.spool != nil:
		return borrowed{io.NewSectionReader(b.spool, 0, b.Size)}, nil
	}
	return os.Open(b.path)
}

// Bytes returns the whole content if it is within the limit. The caller must not change it.
func (b *Blob) Bytes(limit int64) ([]byte, error) {
	switch {
	case b.Size > limit:
		return nil, fmt.Errorf("it has %d bytes, and the limit for this kind of file is %d", b.Size, limit)
	case b.isInMemory():
		return b.data, nil
	case b.spool != nil:
		data := make([]byte, b.Size)
		_, err := b.spool.ReadAt(data, 0)
		return data, err
	}
	return os.ReadFile(b.path)
}

// Check returns an error of the given kind unless this is the content that a subject describes.
func (b *Blob) Check(file events.Subject, kind fault.Kind) error {
	switch {
	case b.SHA256 != file.Digest.SHA256 || b.Size != file.Annotations.Size:
		return kind.Errorf("%s: the event says SHA-256 %s and %d bytes, but the content has %s and %d",
			file.Name, file.Digest.SHA256, file.Annotations.Size, b.SHA256, b.Size).Hintf("%s", changedHint[kind])
	case b.BLAKE3 != file.Digest.BLAKE3:
		return kind.Errorf("%s: the event says BLAKE3 %s, but the content has %s",
			file.Name, file.Digest.BLAKE3, b.BLAKE3).Hintf("%s", changedHint[kind])
	}
	return nil
}

var changedHint = map[fault.Kind]string{
	fault.Refused:   "the file changed after the event was signed; run the command again",
	fault.Integrity: `do not use this copy; run "fpm audit --deep" and tell the archive's operator`,
}

// File is a blob with its place in a submission.
type File struct {
	*Blob
	Name string
	Role string
}

// Subject describes the file in an event.
func (f File) Subject() events.Subject {
	annotations := events.Annotations{Role: f.Role, Size: f.Size}
	return events.Subject{Name: f.Name, Digest: f.Digests, Annotations: annotations}
}

// Subjects describes each of the files.
func Subjects(files []File) []events.Subject {
	subjects := make([]events.Subject, len(files))
	for i, file := range files {
		subjects[i] = file.Subject()
	}
	return subjects
}

// TotalSize adds up the sizes of the files.
func TotalSize(files []File) (total int64) {
	for _, file := range files {
		total += file.Size
	}
	return total
}
