package service

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"sync"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/replay"
	"example.com/fpm/signing"
	"example.com/fpm/store"
	"example.com/fpm/store/merkle"
	"example.com/fpm/store/tiles"
)

// publicTree is the second copy. Whoever takes its lock holds the gate.
type publicTree struct {
	tiles.Dir
	mu      sync.Mutex
	size    int64     // of the log that it is known to hold, or 0
	failure lastError // why it could not be caught up
}

func (s *Service) warnOf(what string, err error) {
	if err != nil && s.ctx.Err() == nil {
		s.config.Log.Warn(what, "cause", err)
	}
}

const treeBehind = "the public tree is behind the log, and will be caught up"

// publish brings the tree up to date after an append. The events are safe in the log, so it fails none of them.
func (s *Service) publish(pack decided) {
	var err error
	for _, p := range pack.accepted {
		for object, staged := range p.staged {
			err = cmp.Or(err, s.tree.Place(staged, tiles.ObjectPath(object)))
		}
		p.staged = nil
	}
	// Copying another server's files may take long, and is a chore.
	if !s.config.Shared {
		s.tree.mu.Lock()
	} else if !s.tree.mu.TryLock() {
		s.followed.wake()
		return
	}
	defer s.tree.mu.Unlock()
	if err == nil && len(pack.entries) > 0 && pack.entries[0].Index == s.tree.size {
		if err = s.tree.Extend(pack.entries, storedLog{s}.Tile); err == nil {
			err = s.tree.Seal(s.tree.size, pack.checkpoint)
		}
		if err == nil {
			s.tree.size = pack.checkpoint.Size
			return
		}
	}
	s.warnOf("the public tree is being repaired", err)
	if s.config.Shared && err == nil {
		s.followed.wake()
		return
	}
	_, err = s.catchUpTree(err != nil)
	s.warnOf(treeBehind, err)
}

// catchUpTree writes what the tree lacks since its checkpoint. With mend it also looks at its partial files when it
// lacks nothing. The caller holds the tree's lock.
func (s *Service) catchUpTree(mend bool) (written []string, err error) {
	written, err = s.writeTreeTail(mend)
	if !fault.Is(err, fault.Integrity) { // damage is not put right by trying again
		s.tree.failure.set(err)
	}
	return written, err
}

func (s *Service) writeTreeTail(mend bool) (written []string, _ error) {
	var head merkle.Checkpoint
	note, from := s.tree.Checkpoint(), s.tree.size
	err := s.peek(func(tx *kv.Tx, state *projections.State) error {
		if head = store.ReadHead(tx).Checkpoint; from == 0 {
			if had, err := openCheckpoint(state, note); err == nil && state.Tree.Holds(had) {
				from = had.Size
			}
		}
		return nil
	})
	if err != nil || (s.tree.size == head.Size && !mend) {
		return nil, err
	}
	if from == 0 {
		s.config.Log.Warn("the public tree's checkpoint is missing or damaged, so the whole tree is repaired from the stream", "folder", s.tree.Path)
	}
	if err := s.eachFile(s.ctx, storedLog{s}.Entries, from, head.Size, func(file events.Subject) error { return s.copyToTree(s.tree.Dir, file, s.peekPlacement) }); err != nil {
		return nil, err
	}
	written, err = s.tree.Mend(s.ctx, storedLog{s}, tiles.Files(from, head.Size))
	if err != nil {
		return written, err
	}
	if !bytes.HasPrefix(note, head.Note) || !merkle.IsWellFormed(note) {
		note, written = head.Note, append(written, tiles.CheckpointFile)
	}
	if err = s.tree.Seal(from, merkle.Checkpoint{Size: head.Size, Note: note}); err == nil {
		s.tree.size = head.Size
	}
	return written, err
}

// eachFile visits each file that a range of the log names, but for those that are redacted. The caller holds the gate.
func (s *Service) eachFile(ctx context.Context, entries replay.Range, from, to int64, visit func(events.Subject) error) error {
	var redacted map[digest.Digest]bool
	if err := s.peek(func(_ *kv.Tx, state *projections.State) error { redacted = state.Redacted(); return nil }); err != nil {
		return err
	}
	return replay.Run(ctx, replay.Groups(entries, from, to), signing.Reopen, func(batch *replay.Batch) error {
		return batch.Each(func(_ merkle.Entry, event *events.Event) (err error) {
			for _, file := range event.Files() {
				if err == nil && !redacted[file.Digest.SHA256] {
					err = visit(file)
				}
			}
			return err
		})
	})
}

func (s *Service) peekPlacement(object digest.Digest) (placement store.Placement) {
	_ = s.db.View(func(tx *kv.Tx) error { placement, _ = store.Locate(tx, object); return nil })
	return placement
}

// copyToTree gives the tree a file from the stream, unless it has it. One that is lost there too is left for a scrub to name.
func (s *Service) copyToTree(tree tiles.Dir, file events.Subject, locate func(digest.Digest) store.Placement) error {
	placement := locate(file.Digest.SHA256)
	if placement.Extents == nil || tree.HasObject(file, true) {
		return nil
	}
	content, err := s.fromStream(s.ctx, placement)
	if fault.Is(err, fault.Integrity) {
		return nil
	} else if err != nil {
		return err
	}
	defer content.Remove()
	return tree.PutObject(content)
}

func (s *Service) completeTree() error {
	return s.repairing(func() error {
		s.tree.mu.Lock()
		defer s.tree.mu.Unlock()
		_, err := s.catchUpTree(false)
		return err
	})
}

// settleStorage finishes at the start whatever a crash cut short, and makes good what JetStream dropped.
func (s *Service) settleStorage() {
	var archive ledger.Archive
	var lost []digest.Digest
	s.store.UseDisk(s.config.Disk)
	_ = s.uploads.expire()
	defer func() { s.warnOf(notErased, s.eraseAtStart()) }()
	if s.config.Shared {
		return // a cluster has other replicas, and a server's chores do the rest
	}
	s.warnOf(treeBehind, s.completeTree())
	s.warnOf("the stored files could not be looked at", s.healing(func() (err error) {
		if lost, err = s.store.LostObjects(s.ctx, s.db); err != nil {
			return err
		}
		return s.peek(func(_ *kv.Tx, state *projections.State) error { archive = state.Archive(); return nil })
	}))
	for _, object := range lost {
		if err := s.mendStream(object, nil); !fault.Is(err, fault.Refused) {
			s.warnOf("the stream has lost a file", err)
		}
	}
	if len(archive.LogKeys) > 1 {
		s.settleLogKey(archive)
	}
}

// Scrub compares the two copies with the log's digests, and repairs each from the other.
// A deep one also searches for the bytes of redacted files, and erases them.
func (s *Service) Scrub(r wire.RepairRequest) (*wire.RepairReply, error) {
	reply := &wire.RepairReply{}
	var suspects []events.Subject
	before := s.salvages.Load()
	err := s.repairing(func() error {
		s.tree.mu.Lock()
		written, err := s.catchUpTree(true)
		size := s.tree.size
		s.tree.mu.Unlock()
		if err != nil {
			return err
		}
		// A full file never changes, so the writer can go on meanwhile.
		older, err := s.tree.Mend(s.ctx, storedLog{s}, tiles.FullFiles(size))
		for _, name := range append(written, older...) {
			s.config.Log.Warn("repaired a file in the public tree", "file", name)
			reply.Repaired = append(reply.Repaired, tiles.Folder+"/"+name)
		}
		if suspects = nil; err != nil || !r.Deep {
			return err
		}
		seen := map[digest.Digest]bool{}
		return s.eachFile(s.ctx, storedLog{s}.Entries, 0, size, func(file events.Subject) error {
			if object := file.Digest.SHA256; !seen[object] {
				if seen[object] = true; !s.tree.HasObject(file, true) || !s.store.IsIntact(s.ctx, s.peekPlacement(object)) {
					suspects = append(suspects, file)
				}
			}
			return nil
		})
	})
	if s.salvages.Load() != before {
		reply.Repaired = append(reply.Repaired, "the streams, from the public tree")
	}
	for i := 0; err == nil && i < len(suspects); i++ {
		err = s.mendBoth(suspects[i], reply)
	}
	if err != nil || !r.Deep {
		return reply, err
	}
	return reply, s.eraseRedacted(true)
}

func (s *Service) mendBoth(file events.Subject, reply *wire.RepairReply) error {
	content, err := s.Object(s.ctx, file.Digest.SHA256)
	if err == nil {
		defer content.Remove()
		err = s.mendStream(content.SHA256, content)
	}
	what := fmt.Sprintf("file %s (%s)", file.Digest.SHA256, file.Name)
	switch {
	case err == nil:
		reply.Repaired = append(reply.Repaired, what)
	case fault.Is(err, fault.Integrity):
		s.config.Log.Error("a file is lost in both copies", "sha256", file.Digest.SHA256)
		if len(reply.Lost) < 1000 {
			reply.Lost = append(reply.Lost, what)
		}
	case !fault.Is(err, fault.Refused): // or it has been redacted meanwhile
		return err
	}
	return nil
}

// LogFile makes a file of the tree from the log, so that it is right whatever lies on disk. It returns nil for a path
// that names none.
func (s *Service) LogFile(ctx context.Context, path string) (content []byte, err error) {
	if path == tiles.CheckpointFile {
		return s.cosignedSoFar()
	}
	err = s.repairing(func() error {
		var size int64
		if err := s.peek(func(_ *kv.Tx, state *projections.State) error { size = state.Tree.Size(); return nil }); err != nil {
			return err
		}
		if file, found := tiles.ParseFile(path, size); found {
			content, err = (&tiles.Renderer{Log: storedLog{s}}).Content(ctx, file)
			return err
		}
		return nil
	})
	return content, err
}

// Holds reports whether an event names an object that has not been redacted.
func (s *Service) Holds(object digest.Digest) bool {
	placement, err := s.locate(object)
	return err == nil && placement.Extents != nil
}
