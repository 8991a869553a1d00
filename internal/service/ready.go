package service

import (
	"cmp"
)

// Ready returns the size of the log, and nil if the server can answer now.
func (s *Service) Ready() (size int64, _ error) {
	if s.stopping.Load() {
		return 0, errStopping
	}
	err := cmp.Or(s.Sync(0), s.mayWrite())
	head, headErr := s.newest()
	return head.Size, cmp.Or(err, headErr)
}
