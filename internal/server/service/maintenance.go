package service

import (
	"errors"
	"time"

	"example.com/fpm/internal/server/storage"
	"example.com/fpm/internal/wire"
)

const (
	// largeArchive is the number of events from which a scrub takes a while.
	largeArchive = 10_000
	scrubPause   = 24 * time.Hour
	// flushPause bounds the replay after a crash of a server whose log is never quiet.
	flushPause = 30 * time.Second
	sweepPause = 5 * time.Second
)

// Maintain is for a server that runs for long: it does ahead of time what a command would do only when it must.
func (s *Service) Maintain() {
	s.scrubRegularly()
	s.always(time.Minute, s.storage.Uploads.Expire)
	s.workers.Regularly(flushPause, nil, "the projections were not saved", s.projections.Flush)
	s.workers.Regularly(time.Minute, s.banned, "the banned rows could not be indexed", s.copies.ReadBans)
	s.always(sweepPause, func() { s.connections.Store(int64(s.config.Gate.Sweep())) })
	s.always(time.Second, s.recoverWrites)
	s.workers.Regularly(time.Minute, s.storage.PublicLags, storage.PublicBehind, s.followUp)
	s.storage.EraseRegularly()
	s.topology.maintain()
}

// Connections is their number at the last sweep.
func (s *Service) Connections() int64 { return s.connections.Load() }

// always repeats a task that cannot fail.
func (s *Service) always(pause time.Duration, task func()) {
	s.workers.Regularly(pause, nil, "", func() error {
		task()
		return nil
	})
}

func (s *Service) scrubRegularly() {
	due := time.Now()
	// A large archive that restarts should first serve those who waited for it.
	if head, _ := s.projections.Newest(); head.Size >= largeArchive {
		due = due.Add(time.Hour)
	}
	s.workers.Regularly(time.Hour, nil, "the storage could not be checked", func() error {
		if time.Now().Before(due) {
			return nil
		}
		due = time.Now().Add(scrubPause)
		_, err := s.storage.Scrub(wire.RepairRequest{Deep: true})
		return errors.Join(err, s.reclaim())
	})
}

func (s *Service) reclaim() error {
	if err := s.Sync(0); err != nil {
		return err
	}
	return s.storage.Reclaim()
}

// followUp does what follows an append, for the events of other servers and those whose append seemed to fail.
func (s *Service) followUp() error {
	archive, err := s.projections.Archive()
	if err != nil {
		return err
	}
	s.keys.Promote(archive)
	return s.storage.CompletePublic()
}
