package storage

import (
	"crypto/rand"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"sync"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
	"example.com/fpm/store"
	"example.com/fpm/store/blob"
)

// Limits of uploads.
const (
	uploadIdle    = 6 * time.Hour    // then its files are deleted
	uploadStalled = 10 * time.Minute // then its member's next upload ends it, and may go on with its files
	maxSubmission = 64 << 30
	maxUploads    = 64 // of one member at once
)

// Uploads keeps files that are too large to travel with their event. Each lies under its member and its digest, so a
// later try goes on from where an earlier one was cut, even after a restart.
type Uploads struct {
	dir, scratch string

	mu       sync.Mutex // guards the fields below and the files in dir; no other lock of this package is taken under it
	byToken  map[string]*Upload
	redacted map[digest.Digest]bool // as of the last erasure
}

func newUploads(dir, scratch string) *Uploads {
	return &Uploads{dir: dir, scratch: scratch, byToken: map[string]*Upload{}}
}

// Upload is the files of one event. After Take, its exported methods also work on nil, an upload that is gone.
type Upload struct {
	event   *events.Event
	dir     string
	touched time.Time
	resumed bool
	failure error // why a piece could not be written
}

func (u *Upload) path(i int) string {
	return filepath.Join(u.dir, u.event.Files()[i].Digest.SHA256.String())
}

// CheckUploadSizes refuses an event whose files are too large to be taken.
func CheckUploadSizes(event *events.Event) error {
	total := event.FileSize()
	for _, file := range event.Files() {
		if file.Annotations.Size > blob.MaxSize || total > maxSubmission {
			return fault.Refused.
				Errorf("%s has %d bytes, of %d in all; the limits are %d for a file and %d for a submission",
					file.Name, file.Annotations.Size, total, int64(blob.MaxSize), int64(maxSubmission)).
				Hintf("divide it, or leave out bulky evidence")
		}
	}
	return nil
}

// Begin takes an event's files, only at the sizes that it declares. mayStore judges the bytes that its member would
// then have pending.
func (u *Uploads) Begin(event *events.Event, mayStore func(pending int64) error) (*wire.Upload, error) {
	dir := filepath.Join(u.dir, digest.Of([]byte(event.Signer.Member)).String())
	own := &Upload{event: event, dir: dir, touched: time.Now()}
	u.mu.Lock()
	defer u.mu.Unlock()

	sizes := sizesIn(dir)
	reply := &wire.Upload{Token: rand.Text()}
	for i, file := range event.Files() {
		have := min(sizes[own.path(i)], file.Annotations.Size)
		reply.Have = append(reply.Have, have)
		own.resumed = own.resumed || have > 0
	}

	maps.DeleteFunc(u.byToken, func(_ string, other *Upload) bool {
		return other.dir == dir && time.Since(other.touched) > uploadStalled
	})
	open := []*Upload{own}
	for _, other := range u.byToken {
		if other.dir == dir && other.failure == nil {
			open = append(open, other)
		}
	}
	if len(open) > maxUploads {
		return nil, wire.ErrBusy
	}
	if err := mayStore(pendingBytes(sizes, open)); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, store.NoRoom(err)
	}
	u.byToken[reply.Token] = own
	return reply, nil
}

// sizesIn gives the size of each file in a folder, by its path.
func sizesIn(dir string) map[string]int64 {
	sizes := map[string]int64{}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			sizes[filepath.Join(dir, entry.Name())] = info.Size()
		}
	}
	return sizes
}

// pendingBytes is what a folder with files of these sizes will hold once the open uploads are whole.
func pendingBytes(sizes map[string]int64, open []*Upload) (pending int64) {
	for _, upload := range open {
		for i, file := range upload.event.Files() {
			sizes[upload.path(i)] = max(sizes[upload.path(i)], file.Annotations.Size)
		}
	}
	for _, size := range sizes {
		pending += size
	}
	return pending
}

// Write stores a piece. It holds the lock throughout, so that no piece lands after Take.
func (u *Uploads) Write(piece wire.Piece) (*wire.None, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	found := u.byToken[piece.Token]
	if found == nil {
		return nil, wire.ErrUploadGone
	}
	if found.failure != nil {
		return nil, found.failure
	}
	found.touched = time.Now()
	files := found.event.Files()
	if !fits(piece, files) {
		return nil, fault.Refused.Errorf("the upload goes beyond the files that its event declares").
			Hintf("a file changed after the event was signed; run the command again")
	}
	if u.redacted[files[piece.File].Digest.SHA256] {
		return nil, wire.ErrUploadGone // beginning again tells the client why
	}
	err := writePiece(found.path(piece.File), piece)
	if err != nil && !errors.Is(err, wire.ErrUploadGone) {
		return nil, found.giveUp(err)
	}
	return &wire.None{}, err
}

func fits(piece wire.Piece, files []events.Subject) bool {
	if piece.File < 0 || piece.File >= len(files) {
		return false
	}
	return piece.Offset >= 0 && piece.Offset <= files[piece.File].Annotations.Size-int64(len(piece.Data))
}

func writePiece(path string, piece wire.Piece) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	if size, _ := file.Seek(0, io.SeekEnd); size < piece.Offset {
		err = wire.ErrUploadGone // another event has taken the file
	} else {
		_, err = file.WriteAt(piece.Data, piece.Offset)
	}
	return errors.Join(err, file.Close())
}

// giveUp deletes an upload that did not fit. Kept for a later try, it would hold the disk full for hours.
func (u *Upload) giveUp(cause error) error {
	for i := range u.event.Files() {
		_ = os.Remove(u.path(i))
	}
	u.failure = store.NoRoom(cause)
	return u.failure
}

// Take moves an upload out of reach, so that the bytes that are stored are the bytes that were hashed. It returns nil
// for an unknown token.
func (u *Uploads) Take(token string) *Upload {
	u.mu.Lock()
	defer u.mu.Unlock()
	found := u.byToken[token]
	if found == nil {
		return nil
	}
	delete(u.byToken, token)
	dir, err := os.MkdirTemp(u.scratch, "upload-")
	if err != nil {
		return nil
	}
	taken := *found
	taken.dir = dir
	for i := range found.event.Files() {
		_ = os.Rename(found.path(i), taken.path(i)) // File tells if one is missing
	}
	return &taken
}

// erase deletes what has arrived of redacted files, and takes no more of them.
func (u *Uploads) erase(redacted map[digest.Digest]bool) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.redacted = redacted
	return blob.RemoveNamed(u.dir, redacted)
}

// Expire deletes the files of abandoned uploads.
func (u *Uploads) Expire() {
	u.mu.Lock()
	defer u.mu.Unlock()
	maps.DeleteFunc(u.byToken, func(_ string, open *Upload) bool { return time.Since(open.touched) > uploadIdle })
	inUse := map[string]bool{}
	for _, open := range u.byToken {
		inUse[open.dir] = true
	}
	members, _ := os.ReadDir(u.dir)
	for _, member := range members {
		if dir := filepath.Join(u.dir, member.Name()); !inUse[dir] {
			removeIdleFiles(dir)
		}
	}
}

func removeIdleFiles(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > uploadIdle {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
	_ = os.Remove(dir) // if it is empty
}

// WasResumed reports whether a part of the files came from an earlier try.
func (u *Upload) WasResumed() bool { return u != nil && u.resumed }

// File hashes one of the event's files.
func (u *Upload) File(i int) (*blob.Blob, error) {
	if u == nil {
		return nil, wire.ErrUploadGone
	}
	if u.event.Files()[i].Annotations.Size == 0 {
		return blob.FromBytes(nil), nil
	}
	content, err := blob.FromFile(u.path(i))
	if errors.Is(err, os.ErrNotExist) {
		return nil, wire.ErrUploadGone
	}
	return content, err
}

// Remove deletes the files.
func (u *Upload) Remove() {
	if u != nil {
		_ = os.RemoveAll(u.dir)
	}
}
