package service

import (
	"example.com/fpm/fault"
	"example.com/fpm/internal/server/worker"
)

// Ready returns the size of the log, and nil if the server can answer and write now. If a write has failed, it first
// tries to put that right.
func (s *Service) Ready() (size int64, _ error) {
	if s.requests.stopping.Load() {
		return 0, worker.ErrStopping
	}
	err := s.canWrite()
	head, headErr := s.projections.Newest()
	if err == nil {
		err = headErr
	}
	s.noteReadiness(err)
	return head.Size, err
}

func (s *Service) canWrite() error {
	checks := []func() error{
		s.storage.HasRoom,
		s.storage.StreamsWritable,
		func() error { return s.Sync(0) },
		s.topology.MayWrite,
		s.rewriteHead,
		s.storage.PublicFailure,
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
	if s.storage.HeadFailure() != nil {
		return s.sequencer.ReachEnd()
	}
	return nil
}

func (s *Service) holdsLogKey() error {
	archive, err := s.projections.Archive()
	if err != nil {
		return err
	}
	_, err = s.keys.SignerFor(archive)
	return err
}

// noteReadiness logs each change, since /readyz tells strangers no reason.
func (s *Service) noteReadiness(err error) {
	if err == nil {
		if s.readiness.Swap(nil) != nil {
			s.config.Log.Info("the server is ready again")
			s.storage.PublicLags.Wake()
		}
		return
	}
	reason := fault.From(err, fault.Unavailable)
	before := s.readiness.Swap(&reason.Message)
	if before == nil || *before != reason.Message {
		s.config.Log.Warn("the server is not ready", "cause", reason.Message, "hint", reason.Hint)
	}
}

// recoverWrites does, once there is room, what failed writes have left undone. Otherwise that would wait for a request.
func (s *Service) recoverWrites() {
	publicFailed := s.storage.PublicFailure() != nil
	if publicFailed {
		_ = s.storage.CompletePublic() // Ready reports a failure
	}
	if publicFailed || s.storage.HasFailedWrite() || s.readiness.Load() != nil {
		_, _ = s.Ready()
	}
}
