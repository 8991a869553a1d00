package service

import (
	"cmp"
	"errors"
	"os"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/store"
	"example.com/fpm/store/merkle"
)

const (
	// maxPack is enough events to make a sync cheap, and few enough that clients can send more meanwhile.
	maxPack = 256
	// idleFlush is how long the log must be quiet before the projections are saved.
	idleFlush = 2 * time.Second
)

// proposal is an event that has passed the door, with its files stored. With no event, it only says where objects lie.
type proposal struct {
	event  *events.Event
	bundle []byte
	since  int64
	placed []store.Placement
	staged map[digest.Digest]string // copies on their way into the public tree
	copies copyGuard
	answer func(*wire.Receipt, error)

	offered bool // it was in a pack that may have reached the log
	receipt *wire.Receipt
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

func (p *proposal) dropStaged() {
	for _, staged := range p.staged {
		_ = os.Remove(staged)
	}
}

// propose queues a proposal that has no turn yet.
func (s *Service) propose(p *proposal) {
	t := make(turn, 1)
	t <- p
	select {
	case s.turns <- t:
	case <-s.ctx.Done():
	}
}

// place logs where objects lie, and waits until that is done.
func (s *Service) place(placed []store.Placement) error {
	done := make(chan error, 1)
	s.propose(&proposal{placed: placed, answer: func(_ *wire.Receipt, err error) { done <- err }})
	select {
	case err := <-done:
		return err
	case <-s.ctx.Done():
		return s.ctx.Err()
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
		if len(s.turns) == 0 || taken == maxPack || size >= wire.PageSize {
			return batch
		}
	}
}

// settle commits a batch and answers it. When the outcome of an append is unknown, it catches up with the stream and
// decides again: events that did land then count as repeats, and get their receipts.
func (s *Service) settle(batch []*proposal) {
	var err error
	for start, failures := time.Now(), 0; failures < 2 && s.ctx.Err() == nil; {
		if err = s.healing(func() error { return s.commit(batch) }); !fault.Is(err, fault.Unavailable) {
			break
		} else if !errors.Is(err, store.ErrOvertaken) || time.Since(start) > 5*time.Second {
			failures++
		}
	}
	err = cmp.Or(err, s.stopped())
	for _, p := range batch {
		if !p.offered {
			s.store.Discard(s.ctx, p.placed)
		}
		p.dropStaged()
		if err != nil {
			p.answer(nil, err)
		} else {
			p.answer(p.receipt, p.refusal)
		}
	}
}

func (s *Service) commit(batch []*proposal) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if err := cmp.Or(s.mayWrite(), s.reachEnd()); err != nil {
		return err
	}
	s.behind = true
	var pack decided
	err := s.db.Update(func(tx *kv.Tx) (err error) {
		state := projections.Open(tx)
		if pack = s.decide(state, batch); len(pack.entries)+len(pack.placed) == 0 {
			return nil
		}
		var signer merkle.Signer
		if pack.archive = state.Archive(); len(pack.entries) > 0 {
			if signer, err = s.keys.signerFor(pack.archive); err != nil {
				return err
			}
		}
		if pack.checkpoint, err = s.store.Append(s.ctx, state.Tree, signer, pack.entries, pack.placed); err != nil {
			return err
		}
		// No receipt leaves before this sync, so an acknowledged index is never given out again.
		if err := s.head.write(pack.checkpoint.Note); err != nil {
			return fault.Unavailable.Errorf("cannot keep the checkpoint: %v", err).Hintf("check the archive's disk, then try again")
		}
		for _, p := range pack.accepted {
			p.receipt.Checkpoint = pack.checkpoint.Note
			if p.receipt.Proof, err = state.Tree.ProveInclusion(p.receipt.Index, pack.checkpoint.Size); err != nil {
				return err
			}
			if p.since > 0 && p.since < pack.checkpoint.Size {
				if p.receipt.Link, err = state.Tree.ProveConsistency(p.since, pack.checkpoint.Size); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if s.behind = err != nil; err == nil {
		s.committed(pack)
	}
	return err
}

// reachEnd always asks a cluster, since a refusal is decided with no append whose guard could fail.
func (s *Service) reachEnd() error {
	if s.config.Shared {
		last, err := s.store.LastSequence(s.ctx)
		if err == nil {
			_, err = s.followOthers(last)
		}
		return err
	} else if s.behind {
		return s.catchUp(s.ctx)
	}
	return nil
}

// decided is what a batch adds to the log.
type decided struct {
	accepted   []*proposal // one for each entry
	entries    []merkle.Entry
	placed     []store.Placement
	archive    ledger.Archive
	checkpoint merkle.Checkpoint
}

// committed does what follows an append. The tree is written before the receipts leave, so that both copies have
// whatever was acknowledged when the process is killed.
func (s *Service) committed(pack decided) {
	s.updateRoster()
	s.publish(pack)
	for _, p := range pack.accepted {
		switch {
		case p.event.Settings != nil:
			s.settleLogKey(pack.archive)
		case p.event.Redact != nil:
			s.workers.Go(func() { s.warnOf("redacted files are not erased yet", s.erase()) })
		case p.event.Withdraw != nil:
			s.bans.wake()
		}
	}
	s.cosigner.due.wake()
}

// decide applies the rules to each proposal in turn, so that each sees what those before it changed.
func (s *Service) decide(state *projections.State, batch []*proposal) (pack decided) {
	clock := time.Now()
	for _, p := range batch {
		if p.event == nil {
			pack.placed, p.offered = append(pack.placed, p.placed...), true
			continue
		}
		now := logTime(state, p.event, clock)
		change, err := s.foretell(state, p.event, now)
		if err == nil && change.Repeats == nil {
			err = p.copies.check(state)
		}
		if p.receipt, p.refusal = nil, err; err != nil {
			continue
		}
		if p.receipt = receiptFor(state, change); p.receipt.Repeat {
			continue
		}
		leaf := merkle.Leaf{Event: p.event.ID, Bundle: digest.Of(p.bundle), Time: now}
		p.receipt.Bundle, p.receipt.Time, p.offered = leaf.Bundle, now, true
		pack.entries = append(pack.entries, merkle.Entry{Index: state.Tree.Size(), Leaf: leaf, Bundle: p.bundle})
		pack.accepted, pack.placed = append(pack.accepted, p), append(pack.placed, p.placed...)
		state.Record(p.event, leaf, change)
		p.copies.record(state, p.event, change)
	}
	return pack
}

// foretell is the ledger's decision, for an event that this server could sign a checkpoint for.
func (s *Service) foretell(state *projections.State, event *events.Event, now int64) (ledger.Change, error) {
	if err := lagging(state.Tree.Size(), event.Seen.Size); err != nil && s.config.Shared {
		return ledger.Change{}, err
	}
	change, err := state.Decide(event, now)
	if err != nil || change.Repeats != nil || event.Genesis != nil {
		return change, err
	}
	if _, err := s.keys.signerFor(state.Archive()); err != nil {
		return change, err
	}
	if event.Review != nil && event.Review.Approve {
		// Disputes, other claims and revoked keys give warnings too, up to this very moment.
		reviewed := state.View(state.Submission(change.Submissions[0].Number), state.Tree.Size())
		if err := event.Review.Accepts(reviewed.Findings); err != nil {
			return change, err
		}
	}
	if size := event.FileSize(); size > 0 {
		err = s.config.Gate.MayStore(event.Signer.Member, state.Stored(event.Signer.Member), size)
	}
	if event.Settings != nil && event.Settings.LogKey != nil {
		if key, _ := s.keys.find(event.Settings.LogKey); key == nil {
			err = s.lacksNewLogKey()
		}
	}
	return change, err
}

// lacksNewLogKey sends the client of a cluster on to the server that made the key.
func (s *Service) lacksNewLogKey() error {
	kind := fault.Refused
	if s.config.Shared {
		kind = fault.Unavailable
	}
	return kind.Errorf("the server does not hold the new log key").Hintf(`use "fpm admin rotate-log-key"`)
}

// receiptFor starts the receipt for a change that is yet to be recorded.
func receiptFor(state *projections.State, change ledger.Change) *wire.Receipt {
	receipt := &wire.Receipt{Index: state.Tree.Size(), Repeat: change.Repeats != nil}
	if receipt.Repeat {
		receipt.Index = *change.Repeats
	}
	receipt.Lacks = state.Lacks(change.Motion)
	return receipt
}

// clockSlack is how far ahead of the clock the log may be, before that is taken for a mistake and not waited out.
const clockSlack = time.Minute

// logTime is the time to give an event. It goes back only after a wrong clock, and only as far as the rules allow.
func logTime(state *projections.State, event *events.Event, clock time.Time) int64 {
	if state.Time() > clock.Add(clockSlack).UnixMilli() {
		return max(clock.UnixMilli(), state.EarliestTime(event))
	}
	return max(clock.UnixMilli(), state.Time())
}
