package sequencer

// Tail has the two ways to reach the end of the log. It is good only during the call that it is passed to, which
// holds the writer's lock.
type Tail struct{ s *Sequencer }

// IfInDoubt reads the log only after an append whose outcome is unknown. That is enough for the log's only writer.
func (t Tail) IfInDoubt() error {
	if !t.s.behind {
		return nil
	}
	last, err := t.s.config.Log.LastSequence()
	if err != nil {
		return err
	}
	return t.s.config.Log.Follow(last)
}

// Always asks where the log ends, and folds in what other writers have added.
func (t Tail) Always() error {
	last, err := t.s.config.Log.LastSequence()
	if err != nil {
		return err
	}
	return t.s.followOthers(last)
}

// ReachEnd brings the projections to the end of the log, as the next commit would.
func (s *Sequencer) ReachEnd() error {
	return s.projections.Use(func() error {
		s.writeMu.Lock()
		defer s.writeMu.Unlock()
		return s.config.Peers.ReachEnd(Tail{s})
	})
}

// FollowTo returns the size of the projections once they have the log up to a sequence. If they have that already,
// it does not wait for the writer.
func (s *Sequencer) FollowTo(last uint64) (size int64, err error) {
	err = s.projections.Use(func() error {
		head, err := s.projections.PeekHead()
		size = head.Checkpoint.Size
		if err != nil || head.Sequence >= last {
			return err
		}
		s.writeMu.Lock()
		defer s.writeMu.Unlock()
		if err := s.followOthers(last); err != nil {
			return err
		}
		head, err = s.projections.PeekHead()
		size = head.Checkpoint.Size
		return err
	})
	return size, err
}

// followOthers is for a caller that holds writeMu.
func (s *Sequencer) followOthers(last uint64) error {
	head, err := s.projections.PeekHead()
	if err != nil {
		return err
	}
	if head.Sequence >= last && !s.behind {
		return nil
	}
	err = s.config.Log.Follow(max(last, head.Sequence))
	s.behind = err != nil
	s.config.Followed()
	return err
}
