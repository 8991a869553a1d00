package storage

import (
	"fmt"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
	"example.com/fpm/store/tiles"
)

// maxListedLosses keeps the answer to a scrub within one reply.
const maxListedLosses = 1000

// StartUpkeep follows Create or Resume. From here on, streams that fail a write can be restarted.
func (s *Storage) StartUpkeep() {
	s.streams.UseDisk(s.config.Disk)
	s.Uploads.Expire()
}

// MendAfterCrash finishes the public tree, and stores again the files that JetStream dropped when it started.
func (s *Storage) MendAfterCrash() {
	s.workers.Warn(PublicBehind, s.CompletePublic())

	var lost []digest.Digest
	err := s.projections.Use(func() (err error) {
		lost, err = s.streams.LostObjects(s.ctx, s.projections.DB)
		return err
	})
	s.workers.Warn("the stored files could not be looked at", err)
	for _, object := range lost {
		err := s.mendStream(object, nil)
		if isRedacted := fault.Is(err, fault.Refused); !isRedacted {
			s.workers.Warn("the stream has lost a file", err)
		}
	}
}

// Scrub compares the two copies with the log's digests, and repairs each from the other.
// A deep one reads every stored file. It also searches for the bytes of redacted files, and erases them.
func (s *Storage) Scrub(request wire.RepairRequest) (*wire.RepairReply, error) {
	reply := &wire.RepairReply{}
	var damaged []events.Subject
	salvages := s.salvages.Load()
	err := s.useLog(func() error {
		size, err := s.scrubTiles(reply)
		if err != nil || !request.Deep {
			return err
		}
		damaged, err = s.damagedFiles(size)
		return err
	})
	if s.salvages.Load() != salvages {
		reply.Repaired = append(reply.Repaired, "the streams, from the public tree")
	}
	if err != nil || !request.Deep {
		return reply, err
	}
	for _, file := range damaged {
		if err := s.scrubFile(file, reply); err != nil {
			return reply, err
		}
	}
	return reply, s.eraseRedacted(true)
}

// scrubTiles returns the size of the log that it has checked.
func (s *Storage) scrubTiles(reply *wire.RepairReply) (size int64, _ error) {
	s.public.mu.Lock()
	written, err := s.catchUpPublic(true)
	size = s.public.size
	s.public.mu.Unlock()
	if err != nil {
		return size, err
	}
	// A full tile never changes, so the writer can go on meanwhile.
	older, err := s.public.Mend(s.ctx, storedLog{s}, tiles.FullFiles(size))
	for _, name := range append(written, older...) {
		s.workers.Log.Warn("repaired a file in the public tree", "file", name)
		reply.Repaired = append(reply.Repaired, tiles.Folder+"/"+name)
	}
	return size, err
}

// damagedFiles lists the files of the first events of the log of which either copy is not sound.
func (s *Storage) damagedFiles(size int64) (damaged []events.Subject, err error) {
	seen := map[digest.Digest]bool{}
	err = s.eachFile(s.ctx, storedLog{s}.Entries, 0, size, func(file events.Subject) error {
		object := file.Digest.SHA256
		if seen[object] {
			return nil
		}
		seen[object] = true
		if !s.public.HasObject(file, true) || !s.streams.IsIntact(s.ctx, s.peekPlacement(object)) {
			damaged = append(damaged, file)
		}
		return nil
	})
	return damaged, err
}

func (s *Storage) scrubFile(file events.Subject, reply *wire.RepairReply) error {
	err := s.mendBoth(file.Digest.SHA256)
	what := fmt.Sprintf("file %s (%s)", file.Digest.SHA256, file.Name)
	switch {
	case err == nil:
		reply.Repaired = append(reply.Repaired, what)
	case fault.Is(err, fault.Integrity):
		s.workers.Log.Error("a file is lost in both copies", "sha256", file.Digest.SHA256)
		if len(reply.Lost) < maxListedLosses {
			reply.Lost = append(reply.Lost, what)
		}
	case fault.Is(err, fault.Refused): // it has been redacted meanwhile
	default:
		return err
	}
	return nil
}
