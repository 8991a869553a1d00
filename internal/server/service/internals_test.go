package service

import (
	"maps"
	"slices"

	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/server/worker"
)

// What the tests of requests need to see of a running service.

const CodeInternal = worker.CodeInternal

func (s *Service) Operations() []string { return slices.Sorted(maps.Keys(s.routes())) }

func (s *Service) InProgress() int64 { return s.requests.inProgress.Load() }

func (s *Service) Rebuilds() (count int) {
	_ = s.projections.Use(func() error {
		count = s.projections.Rebuilds()
		return nil
	})
	return count
}

// HoldCores keeps every long read waiting, in the middle of its work, until release is called.
func (s *Service) HoldCores() (release func()) {
	for range cap(s.requests.cores) {
		s.requests.cores <- struct{}{}
	}
	return func() {
		for range cap(s.requests.cores) {
			<-s.requests.cores
		}
	}
}

func (s *Service) Session(connection string) *access.Session {
	return s.config.Gate.Session(connection)
}

func (s *Service) HasCancelledRequest() bool {
	for _, open := range s.requests.cancellable.Range {
		if open.(*call).cancelled.Load() {
			return true
		}
	}
	return false
}
