package service

import (
	"cmp"

	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/store"
)

// Several servers can share a cluster's streams. The guard on each append is all that orders them: the loser catches
// up, and decides again.

// Sync returns once the projections have all that any server had acknowledged, and at least a size that the caller has seen.
func (s *Service) Sync(seen int64) error {
	if !s.config.Shared {
		return nil
	}
	last, err := s.lastSequence.Join(func() (uint64, error) { return s.store.LastSequence(s.ctx) })
	if err != nil {
		return err
	}
	return s.healing(func() error {
		head, err := s.peekHead()
		if err == nil && head.Sequence < last {
			s.writing.Lock()
			defer s.writing.Unlock()
			head, err = s.followOthers(last)
		}
		return cmp.Or(err, lagging(head.Checkpoint.Size, seen))
	})
}

// lagging is no verdict on the log: a node that is cut off answers for a moment with what it last knew.
func lagging(size, seen int64) error {
	if size >= seen {
		return nil
	}
	return fault.Unavailable.Errorf("this server finds %d events in its cluster, and you have seen %d", size, seen).
		Hintf("try again; if it lasts, the cluster has lost events, so tell its operator")
}

func (s *Service) peekHead() (head store.Head, err error) {
	err = s.db.View(func(tx *kv.Tx) error { head = store.ReadHead(tx); return nil })
	return head, err
}

// followOthers is for a caller that holds the gate, and the lock for writing.
func (s *Service) followOthers(last uint64) (store.Head, error) {
	head, err := s.peekHead()
	if err != nil || (head.Sequence >= last && !s.behind) {
		return head, err
	}
	err = s.follow(s.ctx, max(last, head.Sequence))
	s.behind = err != nil
	s.followed.wake()
	s.bans.wake()
	s.cosigner.due.wake()
	if err != nil {
		return head, err
	}
	return s.peekHead()
}

// followUp does what follows an append, for the events of other servers and those whose append seemed to fail.
func (s *Service) followUp() error {
	archive, err := s.archive()
	if err != nil {
		return err
	}
	s.settleLogKey(archive)
	return s.completeTree()
}

// checkCluster stops writes while a node that answers is set up to lose them. One that is down is seen when it returns.
func (s *Service) checkCluster() error {
	if !s.config.Shared {
		return nil
	}
	err := store.CheckCluster(s.ctx, s.config.Streams)
	if !fault.Is(err, fault.Unavailable) {
		s.unsafe.Store(&err)
	}
	return err
}

func (s *Service) mayWrite() error { return *cmp.Or(s.unsafe.Load(), new(error)) }
