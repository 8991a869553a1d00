package storage

import (
	"context"
	"io"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections"
	"example.com/fpm/store"
	"example.com/fpm/store/blob"
)

func objects(contents ...*blob.Blob) []store.Object {
	list := make([]store.Object, len(contents))
	for i, content := range contents {
		open := func() (io.ReadCloser, error) { return content.Open() }
		list[i] = store.Object{Digest: content.SHA256, Size: content.Size, Open: open}
	}
	return list
}

// locate refuses a redacted object. It returns a placement with no extents for one that the stream was never given.
func (s *Storage) locate(object digest.Digest) (placement store.Placement, err error) {
	err = s.projections.View(func(tx *kv.Tx, state *projections.State) error {
		placement, _ = store.Locate(tx, object)
		return inspect.NotRedacted(state, object)
	})
	return placement, err
}

// Holds reports whether an event names an object that has not been redacted.
func (s *Storage) Holds(object digest.Digest) bool {
	placement, err := s.locate(object)
	return err == nil && placement.Extents != nil
}

func (s *Storage) streamHas(object digest.Digest) bool {
	placement, err := s.locate(object)
	return err == nil && placement.Extents != nil && s.streams.IsIntact(s.ctx, placement)
}

func errLost(object digest.Digest) error {
	return fault.Integrity.Errorf("the archive has no sound copy of the file %s", object).WithCode("lost").
		Hintf(`submit the same files again, or copy the file from a mirror into the archive's public/objects ` +
			`and run "fpm repair"`)
}

// fromStream returns an object that has its digest. The caller removes it.
func (s *Storage) fromStream(ctx context.Context, placement store.Placement) (*blob.Blob, error) {
	readPiece := func(i int) ([]byte, error) { return s.streams.ReadExtent(ctx, placement, i) }
	content, err := inspect.Assemble(placement.Size(), s.config.Scratch, readPiece)
	if fault.Is(err, fault.Integrity) {
		return nil, errLost(placement.Object)
	}
	if err != nil {
		return nil, err
	}
	if content.SHA256 != placement.Object {
		content.Remove()
		return nil, errLost(placement.Object)
	}
	return content, nil
}

// Object returns the public tree's copy of an object, which it first repairs from the stream if need be.
// The caller removes it.
func (s *Storage) Object(ctx context.Context, object digest.Digest) (*blob.Blob, error) {
	placement, err := s.locate(object)
	if err != nil {
		return nil, err
	}
	if content := s.public.Object(object); content != nil {
		return content, nil
	}
	content, err := s.fromStream(ctx, placement)
	if err != nil {
		return nil, err
	}
	s.workers.Warn("a file of the public tree could not be repaired", s.mendPublic(content))
	return content, nil
}

// File is Object for a file that an event describes, checked against that description.
func (s *Storage) File(ctx context.Context, file events.Subject) (*blob.Blob, error) {
	content, err := s.Object(ctx, file.Digest.SHA256)
	if err != nil {
		return nil, err
	}
	return content, content.Check(file, fault.Integrity)
}

// Piece gives a client a part of an object, which the client checks as a whole.
func (s *Storage) Piece(r wire.ReadRequest) (*[]byte, error) {
	placement, err := s.locate(r.Object)
	if err != nil {
		return nil, err
	}
	if err := hasPiece(placement, r.Piece); err != nil {
		return nil, err
	}
	if !r.Mend {
		data, err := s.readPiece(r)
		if !fault.Is(err, fault.Integrity) {
			return data, err
		}
	}
	if err := s.mendBoth(r.Object); err != nil {
		return nil, err
	}
	return s.readPiece(r)
}

// hasPiece refuses a request for what was never stored, which is no damage.
func hasPiece(placement store.Placement, piece int) error {
	pieces := len(placement.Extents)
	isLost := pieces > 0 && placement.Extents[0].Sequence == 0 // and the number of its pieces with it
	if piece < 0 || (piece >= pieces && !isLost) {
		return wire.ErrNoSuchFile
	}
	return nil
}

func (s *Storage) readPiece(r wire.ReadRequest) (*[]byte, error) {
	placement, err := s.locate(r.Object)
	if err != nil {
		return nil, err
	}
	if r.Piece >= len(placement.Extents) {
		return nil, errLost(r.Object)
	}
	// JetStream would keep each block of a large file in memory for a while.
	if len(placement.Extents) > 1 {
		offset, length := int64(r.Piece)*store.PieceSize, int(placement.Extents[r.Piece].Length)
		if data := s.public.Piece(r.Object, offset, length); data != nil {
			return &data, nil
		}
	}
	data, err := s.streams.ReadExtent(s.ctx, placement, r.Piece)
	return &data, err
}

// mendBoth repairs whichever copy of an object is damaged from the other.
func (s *Storage) mendBoth(object digest.Digest) error {
	good, err := s.Object(s.ctx, object)
	if err != nil {
		return err
	}
	defer good.Remove()
	return s.mendStream(object, good)
}

// mendStream stores an object again if the stream's copy is damaged: from good, or else from the public tree.
func (s *Storage) mendStream(object digest.Digest, good *blob.Blob) error {
	s.upkeepMu.Lock()
	defer s.upkeepMu.Unlock()
	if _, err := s.locate(object); err != nil {
		return err
	}
	if s.streamHas(object) {
		return nil
	}
	if good == nil {
		good = s.public.Object(object)
	}
	if good == nil {
		return errLost(object)
	}
	placed, err := s.streams.PutObjects(s.ctx, objects(good))
	if err != nil {
		return err
	}
	s.workers.Log.Warn("repaired a file in the stream", "sha256", object)
	return s.config.Place(placed)
}

func (s *Storage) mendPublic(good *blob.Blob) error {
	s.upkeepMu.Lock()
	defer s.upkeepMu.Unlock()
	if _, err := s.locate(good.SHA256); err != nil {
		return err
	}
	isOnlyLate := s.config.FilesArriveLate && s.public.Piece(good.SHA256, 0, 0) == nil
	if !isOnlyLate {
		s.workers.Log.Warn("repaired a file in the public tree", "sha256", good.SHA256)
	}
	return s.public.PutObject(good)
}

// WantsAgain reports whether the log has a file of which one copy is damaged.
func (s *Storage) WantsAgain(file events.Subject) bool {
	placement, err := s.locate(file.Digest.SHA256)
	if err != nil || placement.Extents == nil {
		return false
	}
	return !s.public.HasObject(file, true) || !s.streams.IsIntact(s.ctx, placement)
}

// MendWith repairs both copies from the files of an event that the log has already.
func (s *Storage) MendWith(files []blob.File) error {
	for _, file := range files {
		if !s.WantsAgain(file.Subject()) {
			continue
		}
		if err := s.mendStream(file.SHA256, file.Blob); err != nil {
			return err
		}
		if s.public.HasObject(file.Subject(), true) {
			continue
		}
		if err := s.mendPublic(file.Blob); err != nil {
			return err
		}
	}
	return nil
}
