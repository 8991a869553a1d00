package service

import (
	"time"

	"example.com/fpm/internal/api"
)

// DoChores is for a server that runs for long: it does ahead of time what a command would do only when it must.
func (s *Service) DoChores() {
	s.regularly(24*time.Hour, nil, "the storage could not be checked", func() error {
		_, err := s.Scrub(api.RepairRequest{Deep: true})
		return err
	})
	s.regularly(time.Minute, s.bans, "the banned rows could not be indexed", s.readBans)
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
