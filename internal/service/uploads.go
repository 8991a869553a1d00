package service

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"time"

	"example.com/fpm/events"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/fault"
	"example.com/fpm/signing"
)

// uploadIdle is how long an upload may be silent before its files are deleted.
const uploadIdle = 15 * time.Minute

// uploads stages files that are too large to travel with their event.
type uploads struct {
	mu      sync.Mutex
	byToken map[string]*upload
}

type upload struct {
	event   *events.Event
	dir     string
	touched time.Time
}

// beginUpload takes files only for an event that the ledger would accept, and only at the sizes that it declares.
func (s *Service) beginUpload(bundle []byte) (*api.Upload, error) {
	event, err := signing.Roots(s.trustedRoot).Open(bundle)
	if err != nil {
		return nil, err
	}
	if repeat, err := s.preview(event); err != nil || (repeat != nil && !slices.ContainsFunc(event.Files(), s.wantsAgain)) {
		return &api.Upload{}, err
	}
	for _, file := range event.Files() {
		if file.Annotations.Size > blob.MaxSize {
			return nil, fault.Refused.Errorf("%s has %d bytes, and the limit for one file is %d", file.Name, file.Annotations.Size, int64(blob.MaxSize)).
				Hintf("divide it into smaller files")
		}
	}
	dir, err := os.MkdirTemp(s.config.Scratch, "upload-")
	if err != nil {
		return nil, err
	}
	token := rand.Text()
	s.uploads.mu.Lock()
	defer s.uploads.mu.Unlock()
	if s.uploads.byToken == nil {
		s.uploads.byToken = map[string]*upload{}
	}
	s.uploads.byToken[token] = &upload{event: event, dir: dir, touched: time.Now()}
	return &api.Upload{Token: token}, nil
}

var errUploadGone = fault.Unavailable.Errorf("the upload has expired, or the server was restarted").Hintf("run the command again")

func (u *upload) path(i int) string { return filepath.Join(u.dir, strconv.Itoa(i)) }

// write holds the lock throughout, so that no piece lands after take.
func (u *uploads) write(piece api.Piece) (*api.None, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	found := u.byToken[piece.Token]
	if found == nil {
		return nil, errUploadGone
	}
	found.touched = time.Now()
	files := found.event.Files()
	if piece.File < 0 || piece.File >= len(files) || piece.Offset < 0 || piece.Offset > files[piece.File].Annotations.Size-int64(len(piece.Data)) {
		return nil, fault.Refused.Errorf("the upload goes beyond the files that its event declares").
			Hintf("a file changed after the event was signed; run the command again")
	}
	file, err := os.OpenFile(found.path(piece.File), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	_, err = file.WriteAt(piece.Data, piece.Offset)
	return &api.None{}, errors.Join(err, file.Close())
}

// take ends an upload, so that the bytes that are stored are the bytes that were hashed. It returns nil for an unknown token.
func (u *uploads) take(token string) *upload {
	u.mu.Lock()
	defer u.mu.Unlock()
	found := u.byToken[token]
	delete(u.byToken, token)
	return found
}

func (u *uploads) expire(idle time.Duration) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for token, candidate := range u.byToken {
		if time.Since(candidate.touched) >= idle {
			candidate.remove()
			delete(u.byToken, token)
		}
	}
}

func (u *upload) file(i int) (*blob.Blob, error) {
	if u == nil {
		return nil, errUploadGone
	}
	content, err := blob.FromFile(u.path(i))
	if errors.Is(err, os.ErrNotExist) {
		return blob.FromBytes(nil), nil
	}
	return content, err
}

func (u *upload) remove() {
	if u != nil {
		_ = os.RemoveAll(u.dir)
	}
}
