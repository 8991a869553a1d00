package sequencer

import (
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/store"
	"example.com/fpm/store/merkle"
)

// Pack is what a batch adds to the log. It may be empty.
type Pack struct {
	Accepted   []*Proposal // one for each entry
	Entries    []merkle.Entry
	Checkpoint merkle.Checkpoint

	placed  []store.Placement
	archive ledger.Archive // after its events
}

// commit decides on a batch and appends what is accepted. The caller is inside a use of the projections.
func (s *Sequencer) commit(batch []*Proposal) error {
	s.writeMu.Lock()
	defer s.writeMu.Unlock()
	if err := s.config.Peers.MayWrite(); err != nil {
		return err
	}
	if err := s.config.Peers.ReachEnd(Tail{s}); err != nil {
		return err
	}

	s.behind = true // until the append is known to have succeeded
	var pack Pack
	err := s.projections.DB.Update(func(tx *kv.Tx) error {
		state := projections.Open(tx)
		pack = s.decide(state, batch)
		return s.append(state, &pack)
	})
	if err != nil {
		return err
	}
	s.behind = false

	s.config.Committed(pack)
	for _, p := range pack.Accepted {
		if p.Event.Settings != nil {
			s.config.Keys.Promote(pack.archive)
		}
	}
	return nil
}

// append writes a pack, and completes its receipts.
func (s *Sequencer) append(state *projections.State, pack *Pack) (err error) {
	if len(pack.Entries)+len(pack.placed) == 0 {
		return nil
	}
	pack.archive = state.Archive()
	var signer merkle.Signer
	if len(pack.Entries) > 0 { // placements alone need no new checkpoint, and so no key
		signer, err = s.config.Keys.SignerFor(pack.archive)
		if err != nil {
			return err
		}
	}
	pack.Checkpoint, err = s.config.Log.Append(state, signer, pack.Entries, pack.placed)
	if err != nil {
		return err
	}
	for _, p := range pack.Accepted {
		if err := p.prove(state.Tree, pack.Checkpoint); err != nil {
			return err
		}
	}
	return nil
}

func (p *Proposal) prove(tree *store.Tree, checkpoint merkle.Checkpoint) (err error) {
	p.receipt.Checkpoint = checkpoint.Note
	p.receipt.Proof, err = tree.ProveInclusion(p.receipt.Index, checkpoint.Size)
	if err != nil {
		return err
	}
	if p.Since > 0 && p.Since < checkpoint.Size {
		p.receipt.Link, err = tree.ProveConsistency(p.Since, checkpoint.Size)
	}
	return err
}

// decide applies the rules to each proposal in turn, so that each sees what those before it changed.
func (s *Sequencer) decide(state *projections.State, batch []*Proposal) (pack Pack) {
	clock := time.Now()
	for _, p := range batch {
		if p.Event == nil {
			pack.placed = append(pack.placed, p.Placed...)
			p.offered = true
			continue
		}
		now := logTime(state, p.Event, clock)
		change, err := s.judge(state, p.Event, now)
		if err == nil && change.Repeats == nil && p.Guard != nil {
			err = p.Guard.Check(state)
		}
		p.receipt, p.refusal = nil, err // in place of an earlier try's
		if err != nil {
			continue
		}
		p.receipt = receiptFor(state, change)
		if !p.receipt.Repeat {
			pack.accept(state, p, change, now)
		}
	}
	return pack
}

// accept adds an event to the pack and to the projections.
func (pack *Pack) accept(state *projections.State, p *Proposal, change ledger.Change, now int64) {
	leaf := merkle.Leaf{Event: p.Event.ID, Bundle: digest.Of(p.Bundle), Time: now}
	p.receipt.Bundle, p.receipt.Time = leaf.Bundle, now
	p.offered = true
	pack.Entries = append(pack.Entries, merkle.Entry{Index: state.Tree.Size(), Leaf: leaf, Bundle: p.Bundle})
	pack.Accepted = append(pack.Accepted, p)
	pack.placed = append(pack.placed, p.Placed...)
	state.Record(p.Event, leaf, change)
	if p.Guard != nil {
		p.Guard.Record(state, p.Event, change)
	}
}

// DryRun decides on an event as a commit would now, and changes nothing. It returns a receipt only for a repeat.
func (s *Sequencer) DryRun(event *events.Event) (repeat *wire.Receipt, err error) {
	err = s.projections.View(func(_ *kv.Tx, state *projections.State) error {
		change, err := s.judge(state, event, logTime(state, event, time.Now()))
		if change.Repeats != nil {
			repeat = receiptFor(state, change)
		}
		return err
	})
	return repeat, err
}

// judge is the ledger's decision, and then what only a server can know: its keys, its quotas, today's warnings.
func (s *Sequencer) judge(state *projections.State, event *events.Event, now int64) (ledger.Change, error) {
	if err := s.config.Peers.Lagging(state.Tree.Size(), event.Seen.Size); err != nil {
		return ledger.Change{}, err
	}
	change, err := state.Decide(event, now)
	if err != nil || change.Repeats != nil || event.Genesis != nil {
		return change, err
	}
	if _, err := s.config.Keys.SignerFor(state.Archive()); err != nil {
		return change, err
	}
	if event.Review != nil && event.Review.Approve {
		// Disputes, other claims and revoked keys give warnings too, up to this very moment.
		reviewed := state.View(state.Submission(change.Submissions[0].Number), state.Tree.Size())
		if err := event.Review.Accepts(reviewed.Findings); err != nil {
			return change, err
		}
	}
	if event.Settings != nil && event.Settings.LogKey != nil && !s.config.Keys.holds(event.Settings.LogKey) {
		return change, s.config.LacksNextKey.Errorf("the server does not hold the new log key").
			Hintf(`use "fpm admin rotate-log-key"`)
	}
	if size := event.FileSize(); size > 0 {
		member := event.Signer.Member
		return change, s.config.MayStore(member, state.Stored(member), size)
	}
	return change, nil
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
