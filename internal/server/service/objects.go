package service

import (
	"context"
	"io"

	"golang.org/x/sync/errgroup"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections"
	"example.com/fpm/store"
	"example.com/fpm/store/blob"
)

func objects(contents ...*blob.Blob) []store.Object {
	list := make([]store.Object, len(contents))
	for i, content := range contents {
		list[i] = store.Object{Digest: content.SHA256, Size: content.Size, Open: func() (io.ReadCloser, error) { return content.Open() }}
	}
	return list
}

// locate returns a placement with no extents for an object that the stream was never given.
func (s *Service) locate(object digest.Digest) (placement store.Placement, err error) {
	err = s.view(func(tx *kv.Tx, state *projections.State) error {
		placement, _ = store.Locate(tx, object)
		return inspect.NotRedacted(state, object)
	})
	return placement, err
}

func (s *Service) streamHas(object digest.Digest) bool {
	placement, err := s.locate(object)
	return err == nil && placement.Extents != nil && s.store.IsIntact(s.ctx, placement)
}

func errLost(object digest.Digest) error {
	return fault.Integrity.Errorf("the archive has no sound copy of the file %s", object).WithCode("lost").
		Hintf(`submit the same files again, or copy the file from a mirror into the archive's public/objects and run "fpm repair"`)
}

// fromStream returns an object that has its digest. The caller removes it.
func (s *Service) fromStream(ctx context.Context, placement store.Placement) (*blob.Blob, error) {
	content, err := inspect.Assemble(placement.Size(), s.config.Scratch, func(i int) ([]byte, error) { return s.store.ReadExtent(ctx, placement, i) })
	if err == nil && content.SHA256 != placement.Object {
		content.Remove()
	} else if !fault.Is(err, fault.Integrity) {
		return content, err
	}
	return nil, errLost(placement.Object)
}

// Object returns the tree's copy of an object, which it first repairs from the stream if need be.
func (s *Service) Object(ctx context.Context, object digest.Digest) (*blob.Blob, error) {
	placement, err := s.locate(object)
	if err != nil {
		return nil, err
	}
	if content := s.tree.Object(object); content != nil {
		return content, nil
	}
	content, err := s.fromStream(ctx, placement)
	if err == nil {
		s.warnOf("a file of the public tree could not be repaired", s.mendTree(content))
	}
	return content, err
}

// File implements door.Archive.
func (s *Service) File(ctx context.Context, file events.Subject) (*blob.Blob, error) {
	content, err := s.Object(ctx, file.Digest.SHA256)
	if err == nil {
		err = content.Check(file, fault.Integrity)
	}
	return content, err
}

// piece gives a client a part of an object, which the client checks as a whole.
func (s *Service) piece(r wire.ReadRequest) (*[]byte, error) {
	placement, err := s.locate(r.Object)
	if err == nil {
		err = hasPiece(placement, r.Piece)
	}
	if err != nil {
		return nil, err
	}
	if !r.Mend {
		if data, err := s.readPiece(r); !fault.Is(err, fault.Integrity) {
			return data, err
		}
	}
	good, err := s.Object(s.ctx, r.Object)
	if err != nil {
		return nil, err
	}
	defer good.Remove()
	if err := s.mendStream(r.Object, good); err != nil {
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

func (s *Service) readPiece(r wire.ReadRequest) (*[]byte, error) {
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
		if data := s.tree.Piece(r.Object, offset, length); data != nil {
			return &data, nil
		}
	}
	data, err := s.store.ReadExtent(s.ctx, placement, r.Piece)
	return &data, err
}

// mendStream stores an object again if the stream's copy is damaged: from good, or if that is nil from the tree.
func (s *Service) mendStream(object digest.Digest, good *blob.Blob) error {
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	if _, err := s.locate(object); err != nil || s.streamHas(object) {
		return err
	}
	if good == nil {
		if good = s.tree.Object(object); good == nil {
			return errLost(object)
		}
	}
	placed, err := s.store.PutObjects(s.ctx, objects(good))
	if err == nil {
		s.config.Log.Warn("repaired a file in the stream", "sha256", object)
		err = s.place(placed)
	}
	return err
}

func (s *Service) mendTree(good *blob.Blob) error {
	s.upkeep.Lock()
	defer s.upkeep.Unlock()
	if _, err := s.locate(good.SHA256); err != nil {
		return err
	}
	if !s.config.Shared || s.tree.Piece(good.SHA256, 0, 0) != nil { // or another server has only just stored it
		s.config.Log.Warn("repaired a file in the public tree", "sha256", good.SHA256)
	}
	return s.tree.PutObject(good)
}

// wantsAgain reports whether the log has a file of which one copy is damaged.
func (s *Service) wantsAgain(file events.Subject) bool {
	placement, err := s.locate(file.Digest.SHA256)
	return err == nil && (placement.Extents != nil) && (!s.tree.HasObject(file, true) || !s.store.IsIntact(s.ctx, placement))
}

// mendWith uses the files of an event that the log has already.
func (s *Service) mendWith(files []blob.File) error {
	for _, file := range files {
		if !s.wantsAgain(file.Subject()) {
			continue
		}
		err := s.mendStream(file.SHA256, file.Blob)
		if err == nil && !s.tree.HasObject(file.Subject(), true) {
			err = s.mendTree(file.Blob)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// keep stores the files that either copy of the archive lacks. The proposal must be answered afterwards.
func (s *Service) keep(p *proposal, files []blob.File) error {
	answer, end := p.answer, s.intake.begin()
	p.answer = func(receipt *wire.Receipt, err error) {
		end()
		answer(receipt, err)
	}
	kept := false
	defer func() {
		if !kept { // also after a panic, which is answered elsewhere
			p.dropStaged()
			end()
		}
	}()

	for _, file := range files {
		// One may have been redacted while they were inspected, and its erasure be over.
		if _, err := s.locate(file.SHA256); err != nil {
			return err
		}
	}
	p.staged = map[digest.Digest]string{}
	var staging errgroup.Group
	staging.Go(func() error { return s.stage(p, files) })
	var missing []*blob.Blob
	seen := map[digest.Digest]bool{}
	for _, file := range files {
		if !seen[file.SHA256] && !s.streamHas(file.SHA256) {
			missing = append(missing, file.Blob)
		}
		seen[file.SHA256] = true
	}
	placed, err := s.store.PutObjects(s.ctx, objects(missing...))
	if stagingErr := staging.Wait(); err == nil && stagingErr != nil {
		s.store.Discard(s.ctx, placed)
		return store.NoRoom(stagingErr)
	}
	p.placed, kept = placed, err == nil
	return err
}

// stage copies the files that the public tree lacks to where they can be moved into it at once.
func (s *Service) stage(p *proposal, files []blob.File) error {
	for _, file := range files {
		if _, done := p.staged[file.SHA256]; done || s.tree.HasObject(file.Subject(), true) {
			continue
		}
		staged, err := s.tree.StageBlob(file.Blob)
		if err != nil {
			return err
		}
		p.staged[file.SHA256] = staged
	}
	return nil
}

// rebuildOnRequest keeps the projections if the disk is full: without them the server could not even be read.
func (s *Service) rebuildOnRequest(wire.None) (*wire.None, error) {
	if err := store.TryWrite(s.config.Scratch); err != nil {
		return nil, err
	}
	return &wire.None{}, s.rebuildAfter(-1)
}

func (s *Service) storageRoutes(r router) {
	handle(r, access.Readers, wire.BeginUpload, s.beginUpload)
	handle(r, access.Readers, wire.UploadPiece, s.uploads.write)
	handle(r, access.Readers, wire.Read, s.piece)
	handle(r, access.Auditors, wire.Repair, s.Scrub)
	handle(r, access.Admins, wire.Erase, s.eraseAndCheck)
	handle(r, access.Readers, wire.Redacted, s.redactedFiles)
	handle(r, access.Admins, wire.Rebuild, s.rebuildOnRequest)
}
