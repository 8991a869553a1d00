package service

import (
	"errors"
	"time"

	"example.com/fpm/internal/wire"
)

// largeArchive is the number of events from which a scrub takes a while.
const largeArchive = 10_000

// DoChores is for a server that runs for long: it does ahead of time what a command would do only when it must.
func (s *Service) DoChores() {
	// A large archive that restarts should first serve those who waited for it.
	head, _ := s.newest()
	due := time.Now()
	if head.Size >= largeArchive {
		due = due.Add(time.Hour)
	}
	s.regularly(time.Hour, nil, "the storage could not be checked", func() error {
		if time.Now().Before(due) {
			return nil
		}
		due = time.Now().Add(24 * time.Hour)
		_, err := s.Scrub(wire.RepairRequest{Deep: true})
		return errors.Join(err, s.reclaim())
	})
	s.regularly(time.Minute, nil, "", s.uploads.expire)
	// A log that is never quiet would leave a long replay to the start after a crash.
	s.regularly(30*time.Second, nil, "the projections were not saved", func() error { return s.healing(s.db.Flush) })
	s.regularly(time.Minute, s.bans, "the banned rows could not be indexed", s.readBans)
	s.regularly(5*time.Second, nil, "", func() error { s.connections.Store(int64(s.config.Gate.Sweep())); return nil })
	s.regularly(time.Second, nil, "", s.recoverWrites)
	s.regularly(time.Minute, s.followed, treeBehind, s.followUp)
	s.eraseRegularly()
	if s.config.Shared {
		s.regularly(10*time.Second, nil, "the cluster cannot be written to", s.checkCluster)
		s.regularly(500*time.Millisecond, nil, "the cluster does not answer", func() error { return s.Sync(0) })
	}
}

// Connections is their number at the last sweep.
func (s *Service) Connections() int64 { return s.connections.Load() }

// reclaim deletes the stored files of events that never landed. No event lasts as long as these must have lain.
func (s *Service) reclaim() error {
	if err := s.Sync(0); err != nil {
		return err
	}
	return s.healing(func() error { return s.store.Reclaim(s.ctx, s.db, time.Now().Add(-24*time.Hour)) })
}

// regularly does a chore at once, then after each pause and whenever it is due.
func (s *Service) regularly(pause time.Duration, due alarm, failure string, chore func() error) {
	s.workers.Go(func() {
		for {
			s.warnOf(failure, chore())
			select {
			case <-time.After(pause):
			case <-due:
			case <-s.ctx.Done():
				return
			}
		}
	})
}
