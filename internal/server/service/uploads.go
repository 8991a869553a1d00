package service

import (
	"crypto/rand"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/wire"
	"example.com/fpm/projections"
	"example.com/fpm/signing"
	"example.com/fpm/store"
	"example.com/fpm/store/blob"
)

// Limits of uploads.
const (
	uploadIdle    = 6 * time.Hour // then its files are deleted
	maxSubmission = 64 << 30
	maxUploads    = 64 // of one member at once
)

// uploads keeps files that are too large to travel with their event. Each lies under its member and its digest, so a
// later try goes on from where an earlier one was cut, even after a restart.
type uploads struct {
	dir      string
	mu       sync.Mutex
	byToken  map[string]*upload
	redacted map[digest.Digest]bool // as of the last erasure
}

type upload struct {
	event   *events.Event
	dir     string
	touched time.Time
	resumed bool
	failure error // why a piece could not be written
}

func (u *upload) path(i int) string {
	return filepath.Join(u.dir, u.event.Files()[i].Digest.SHA256.String())
}

// beginUpload takes files only for an event that the ledger would accept, and only at the sizes that it declares.
func (s *Service) beginUpload(bundle []byte) (*wire.Upload, error) {
	event, err := signing.Roots(s.trustedRoot).Open(bundle)
	if err != nil {
		return nil, err
	}
	if repeat, err := s.preview(event); err != nil || (repeat != nil && !slices.ContainsFunc(event.Files(), s.wantsAgain)) {
		return &wire.Upload{}, err
	}
	for _, file := range event.Files() {
		if file.Annotations.Size > blob.MaxSize || event.FileSize() > maxSubmission {
			return nil, fault.Refused.Errorf("%s has %d bytes, of %d in all; the limits are %d for a file and %d for a submission",
				file.Name, file.Annotations.Size, event.FileSize(), int64(blob.MaxSize), int64(maxSubmission)).Hintf("divide it, or leave out bulky evidence")
		}
	}
	var stored int64
	if err := s.view(func(_ *kv.Tx, state *projections.State) error { stored = state.Stored(event.Signer.Member); return nil }); err != nil {
		return nil, err
	}
	return s.uploads.begin(event, func(pending int64) error { return s.config.Gate.MayStore(event.Signer.Member, stored, pending) })
}

func (u *uploads) begin(event *events.Event, mayStore func(int64) error) (*wire.Upload, error) {
	own := &upload{event: event, dir: filepath.Join(u.dir, digest.Of([]byte(event.Signer.Member)).String()), touched: time.Now()}
	u.mu.Lock()
	defer u.mu.Unlock()
	sizes, open := map[string]int64{}, 0
	entries, _ := os.ReadDir(own.dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			sizes[filepath.Join(own.dir, entry.Name())] = info.Size()
		}
	}
	reply := &wire.Upload{Token: rand.Text()}
	for i, file := range event.Files() {
		reply.Have = append(reply.Have, min(sizes[own.path(i)], file.Annotations.Size))
		own.resumed = own.resumed || reply.Have[i] > 0
	}
	maps.DeleteFunc(u.byToken, func(_ string, other *upload) bool {
		return other.dir == own.dir && time.Since(other.touched) > 10*time.Minute
	})
	for _, other := range append(slices.Collect(maps.Values(u.byToken)), own) {
		if other.dir == own.dir && other.failure == nil {
			open++
			for i, file := range other.event.Files() {
				sizes[other.path(i)] = max(sizes[other.path(i)], file.Annotations.Size)
			}
		}
	}
	var pending int64
	for _, size := range sizes {
		pending += size
	}
	if open > maxUploads {
		return nil, wire.ErrBusy
	}
	if err := mayStore(pending); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(own.dir, 0o700); err != nil {
		return nil, store.NoRoom(err)
	}
	u.byToken[reply.Token] = own
	return reply, nil
}

// write holds the lock throughout, so that no piece lands after take.
func (u *uploads) write(piece wire.Piece) (*wire.None, error) {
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
	if piece.File < 0 || piece.File >= len(files) || piece.Offset < 0 || piece.Offset > files[piece.File].Annotations.Size-int64(len(piece.Data)) {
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
func (u *upload) giveUp(cause error) error {
	for i := range u.event.Files() {
		_ = os.Remove(u.path(i))
	}
	u.failure = store.NoRoom(cause)
	return u.failure
}

// take moves an upload out of reach, so that the bytes that are stored are the bytes that were hashed. It returns nil
// for an unknown token.
func (u *uploads) take(token, scratch string) *upload {
	u.mu.Lock()
	defer u.mu.Unlock()
	found := u.byToken[token]
	if delete(u.byToken, token); found == nil {
		return nil
	}
	taken := *found
	var err error
	if taken.dir, err = os.MkdirTemp(scratch, "upload-"); err != nil {
		return nil
	}
	for i := range found.event.Files() {
		_ = os.Rename(found.path(i), taken.path(i)) // file tells if one is missing
	}
	return &taken
}

// erase deletes what has arrived of redacted files, and takes no more of them.
func (u *uploads) erase(redacted map[digest.Digest]bool) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.redacted = redacted
	return blob.RemoveNamed(u.dir, redacted)
}

// expire reclaims the files of abandoned uploads.
func (u *uploads) expire() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	maps.DeleteFunc(u.byToken, func(_ string, open *upload) bool { return time.Since(open.touched) > uploadIdle })
	members, _ := os.ReadDir(u.dir)
	for _, member := range members {
		dir := filepath.Join(u.dir, member.Name())
		if entries, _ := os.ReadDir(dir); !slices.ContainsFunc(slices.Collect(maps.Values(u.byToken)), func(open *upload) bool { return open.dir == dir }) {
			for _, entry := range entries {
				if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > uploadIdle {
					_ = os.Remove(filepath.Join(dir, entry.Name()))
				}
			}
			_ = os.Remove(dir) // if it is empty
		}
	}
	return nil
}

func (u *upload) file(i int) (*blob.Blob, error) {
	if u == nil {
		return nil, wire.ErrUploadGone
	} else if u.event.Files()[i].Annotations.Size == 0 {
		return blob.FromBytes(nil), nil
	}
	content, err := blob.FromFile(u.path(i))
	if errors.Is(err, os.ErrNotExist) {
		return nil, wire.ErrUploadGone
	}
	return content, err
}

func (u *upload) remove() {
	if u != nil {
		_ = os.RemoveAll(u.dir)
	}
}
