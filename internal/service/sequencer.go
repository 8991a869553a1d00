package service

import (
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/projections"
	"example.com/fpm/store"
)

const (
	// maxPack is enough events to make a sync cheap, and few enough that clients can send more meanwhile.
	maxPack = 256
	// idleFlush is how long the log must be quiet before the projections are saved.
	idleFlush = 2 * time.Second
)

// proposal is an event that has passed the door, with its files stored.
type proposal struct {
	event  *events.Event
	bundle []byte
	placed []store.Placement
	answer func(*api.Receipt, error)

	offered bool // it was in a pack that may have reached the log
	receipt *api.Receipt
	refusal error
}

// turn is a place in the sequencer's queue. It gets a proposal, or nil if the request went elsewhere.
// Places are given on arrival, so events whose signatures are still being checked count as waiting, and share a pack.
type turn chan *proposal

// sequence is the log's one writer. It packs whatever is waiting, so one sync serves many events and none waits for a timer.
func (s *Service) sequence() {
	idle := time.NewTimer(idleFlush)
	for {
		select {
		case <-s.ctx.Done():
			return
		case <-idle.C:
			s.save(s.healing(s.db.Flush))
		case first := <-s.turns:
			if batch := s.gather(first); len(batch) > 0 {
				s.settle(batch)
			}
			idle.Reset(idleFlush)
		}
	}
}

func (s *Service) gather(next turn) (batch []*proposal) {
	for size, taken := 0, 1; ; next, taken = <-s.turns, taken+1 {
		select {
		case p := <-next:
			if p != nil {
				batch, size = append(batch, p), size+len(p.bundle)
			}
		case <-s.ctx.Done():
			return nil
		}
		if len(s.turns) == 0 || taken == maxPack || size >= api.PageSize {
			return batch
		}
	}
}

// settle commits a batch and answers it. When the outcome of an append is unknown, it catches up with the stream and
// decides again: events that did land then count as repeats, and get their receipts.
func (s *Service) settle(batch []*proposal) {
	var err error
	for range 2 {
		if err = s.healing(func() error { return s.commit(batch) }); !fault.Is(err, fault.Unavailable) || s.ctx.Err() != nil {
			break
		}
	}
	for _, p := range batch {
		if !p.offered {
			s.store.Discard(s.ctx, p.placed)
		}
		if err != nil {
			p.answer(nil, err)
		} else {
			p.answer(p.receipt, p.refusal)
		}
	}
}

func (s *Service) commit(batch []*proposal) error {
	if s.signer.Key == nil {
		return fault.Integrity.Errorf("the archive's log key is missing or not its own, so it can only be read").
			Hintf("put log.key back in the archive's folder from your backup")
	}
	if s.behind {
		if err := s.catchUp(s.ctx); err != nil {
			return err
		}
	}
	s.behind = true
	err := s.db.Update(func(tx *kv.Tx) error {
		state := projections.Open(tx)
		accepted, entries, placed := decide(state, batch)
		if len(accepted) == 0 {
			return nil
		}
		checkpoint, err := s.store.Append(s.ctx, state.Tree, s.signer, entries, placed)
		if err != nil {
			return err
		}
		// No receipt leaves before this sync, so an acknowledged index is never given out again.
		if err := s.head.write(checkpoint.Note); err != nil {
			return fault.Unavailable.Errorf("cannot keep the checkpoint: %v", err).Hintf("check the archive's disk, then try again")
		}
		for i, p := range accepted {
			entry := entries[i]
			p.receipt = &api.Receipt{Index: entry.Index, Bundle: entry.Leaf.Bundle, Time: entry.Leaf.Time, Checkpoint: checkpoint.Note}
			if p.receipt.Proof, err = state.Tree.ProveInclusion(entry.Index, checkpoint.Size); err != nil {
				return err
			}
		}
		return nil
	})
	s.behind = err != nil
	return err
}

// decide applies the rules to each proposal in turn, so that each sees what those before it changed.
func decide(state *projections.State, batch []*proposal) (accepted []*proposal, entries []store.Entry, placed []store.Placement) {
	now := logTime(state)
	for _, p := range batch {
		change, err := state.Decide(p.event, now)
		p.receipt, p.refusal = nil, err
		switch {
		case err != nil:
		case change.Repeats != nil:
			p.receipt = &api.Receipt{Index: *change.Repeats, Repeat: true}
		default:
			leaf := store.Leaf{Event: p.event.ID, Bundle: digest.Of(p.bundle), Time: now}
			entries = append(entries, store.Entry{Index: state.Tree.Size(), Leaf: leaf, Bundle: p.bundle})
			state.Record(p.event, leaf, change)
			accepted, placed, p.offered = append(accepted, p), append(placed, p.placed...), true
		}
	}
	return accepted, entries, placed
}

// logTime is the clock, held back from ever going back.
func logTime(state *projections.State) int64 { return max(time.Now().UnixMilli(), state.Time()) }
