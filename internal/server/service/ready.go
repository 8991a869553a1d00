package service

import (
	"sync/atomic"

	"example.com/fpm/fault"
	"example.com/fpm/store"
)

// Ready returns the size of the log, and nil if the server can answer and write now. If a write has failed, it first
// tries to put that right.
func (s *Service) Ready() (size int64, _ error) {
	if s.stopping.Load() {
		return 0, errStopping
	}
	err := s.canWrite()
	head, headErr := s.newest()
	if err == nil {
		err = headErr
	}
	s.noteReadiness(err)
	return head.Size, err
}

func (s *Service) canWrite() error {
	checks := []func() error{
		func() error { return store.TryWrite(s.config.Scratch) },
		func() error { return s.store.Writable(s.ctx) },
		func() error { return s.Sync(0) },
		s.mayWrite,
		s.rewriteHead,
		s.tree.failure.get,
		s.holdsLogKey,
	}
	for _, check := range checks {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// rewriteHead catches up with the append whose checkpoint could not be kept, which writes the head file again.
func (s *Service) rewriteHead() error {
	if s.head.failure.get() == nil {
		return nil
	}
	return s.healing(func() error {
		s.writing.Lock()
		defer s.writing.Unlock()
		return s.reachEnd()
	})
}

func (s *Service) holdsLogKey() error {
	archive, err := s.archive()
	if err != nil {
		return err
	}
	_, err = s.keys.signerFor(archive)
	return err
}

// noteReadiness logs each change, since /readyz tells strangers no reason.
func (s *Service) noteReadiness(err error) {
	if err == nil {
		if s.readiness.Swap(nil) != nil {
			s.config.Log.Info("the server is ready again")
			s.followed.wake()
		}
		return
	}
	reason := fault.From(err, fault.Unavailable)
	if before := s.readiness.Swap(&reason.Message); before == nil || *before != reason.Message {
		s.config.Log.Warn("the server is not ready", "cause", reason.Message, "hint", reason.Hint)
	}
}

// recoverWrites does, once there is room, what failed writes have left undone. Otherwise that would wait for a request.
func (s *Service) recoverWrites() error {
	treeFailed := s.tree.failure.get() != nil
	if treeFailed {
		_ = s.completeTree() // Ready reports a failure
	}
	if treeFailed || s.store.HasFailed() || s.head.failure.get() != nil || s.readiness.Load() != nil {
		_, _ = s.Ready()
	}
	return nil
}

// lastError is the outcome of something that is tried again and again. Many goroutines may use it.
type lastError struct{ err atomic.Pointer[error] }

func (l *lastError) get() error {
	if err := l.err.Load(); err != nil {
		return *err
	}
	return nil
}

func (l *lastError) set(err error) { l.err.Store(&err) }
