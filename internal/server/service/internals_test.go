package service

import (
	"maps"
	"slices"

	"example.com/fpm/internal/server/access"
)

// What the tests of requests need to see of a running service.

const CodeInternal = codeInternal

func (s *Service) Operations() []string { return slices.Sorted(maps.Keys(s.routes())) }

func (s *Service) InProgress() int64 { return s.inProgress.Load() }

func (s *Service) Rebuilds() int {
	s.gate.RLock()
	defer s.gate.RUnlock()
	return s.rebuilds
}

// HoldCores keeps every long read waiting, in the middle of its work, until release is called.
func (s *Service) HoldCores() (release func()) {
	for range cap(s.cores) {
		s.cores <- struct{}{}
	}
	return func() {
		for range cap(s.cores) {
			<-s.cores
		}
	}
}

func (s *Service) Session(connection string) *access.Session {
	return s.config.Gate.Session(connection)
}

func (s *Service) HasCancelledRequest() bool {
	for _, open := range s.cancellable.Range {
		if open.(*call).cancelled.Load() {
			return true
		}
	}
	return false
}
