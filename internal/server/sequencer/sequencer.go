// Package sequencer is the log's one writer: it decides on events in order, appends them and gives receipts.
// It also holds the log key, and gathers the witnesses' cosignatures.
package sequencer

import (
	"errors"
	"sync"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/server/guarded"
	"example.com/fpm/internal/server/worker"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/store"
	"example.com/fpm/store/merkle"
)

// MaxTurns is the length of the queue: more events than the gate lets in.
const MaxTurns = 1 << 13

const (
	// maxPack is enough events to make a sync cheap, and few enough that clients can send more meanwhile.
	maxPack = 256
	// idleFlush is how long the log must be quiet before the projections are saved.
	idleFlush = 2 * time.Second
	// A batch is given up after maxFailures. A race that is lost counts as none until raceTime has passed.
	maxFailures = 2
	raceTime    = 5 * time.Second
)

// Log is where events are kept. Append and Follow are called inside a use of the projections, one at a time.
type Log interface {
	// Append adds a pack. After nil, it survives a crash. After an error, it may or may not be in the log.
	Append(*projections.State, merkle.Signer, []merkle.Entry, []store.Placement) (merkle.Checkpoint, error)
	// Discard deletes objects that were stored for an event which never reached the log.
	Discard([]store.Placement)
	// LastSequence asks where the log ends.
	LastSequence() (uint64, error)
	// Follow folds the packs up to a sequence into the projections.
	Follow(last uint64) error
}

// Peers is what the sequencer has to know about the log's other writers, if there are any.
type Peers interface {
	// MayWrite returns why nothing may be appended now, or nil.
	MayWrite() error
	// ReachEnd brings the projections to the end of the log.
	ReachEnd(Tail) error
	// Lagging returns an error if a log of this size, for a client who has seen another, means that this server is
	// behind the others.
	Lagging(size, seen int64) error
}

// Config is what a Sequencer runs on.
type Config struct {
	Workers     *worker.Group
	Projections *guarded.Projections
	Log         Log
	Peers       Peers
	Keys        *Keyring
	// MayStore judges a member's quota.
	MayStore func(member string, stored, more int64) error
	// LacksNextKey is the kind of error for a change to a log key that this server does not hold.
	LacksNextKey fault.Kind
	// Committed is called after each append, inside its use of the projections, and before any receipt leaves.
	Committed func(Pack)
	// Followed is called after other writers' packs were folded in, or that was tried.
	Followed func()
}

// Sequencer orders events. It decides nothing until Start.
type Sequencer struct {
	config      Config
	workers     *worker.Group
	projections *guarded.Projections
	turns       chan Turn

	// writeMu is held from a commit's or a catch-up's first read of the projections until its last write, so that no
	// event is decided against a state that another has changed. Take it inside a use of the projections.
	writeMu sync.Mutex
	behind  bool // the log may hold packs that the projections lack; guarded by writeMu
}

// New makes a sequencer.
func New(config Config) *Sequencer {
	return &Sequencer{
		config:      config,
		workers:     config.Workers,
		projections: config.Projections,
		turns:       make(chan Turn, MaxTurns),
	}
}

// Guard carries a check that was made beforehand to the moment of the decision.
type Guard interface {
	// Check refuses the event if something that matters to the check has been logged since.
	Check(*projections.State) error
	// Record adds what the check has learnt to the projections, along with the accepted event.
	Record(*projections.State, *events.Event, ledger.Change)
}

// Proposal is an event that has passed inspection, with its files stored. With no event, it only says where objects
// lie.
type Proposal struct {
	Event  *events.Event
	Bundle []byte
	Since  int64 // the size of the client's checkpoint, from which the receipt proves consistency
	Placed []store.Placement
	Staged map[digest.Digest]string // copies on their way into the public tree, for Config.Committed
	Guard  Guard                    // may be nil
	// Answer is called once, unless the server stops first. It must not wait.
	Answer func(*wire.Receipt, error)

	offered bool // it was in a pack that may have reached the log
	receipt *wire.Receipt
	refusal error
}

// Turn is a place in the queue. The sequencer waits until it is given a proposal or nil, or is closed.
type Turn chan *Proposal

// TakeTurn gives a place to an event as it arrives. So events whose signatures are still being checked count as
// waiting, and share a pack. It returns nil if the queue is full.
func (s *Sequencer) TakeTurn() Turn {
	turn := make(Turn, 1)
	select {
	case s.turns <- turn:
		return turn
	default:
		return nil
	}
}

// Propose queues a proposal that has no turn yet.
func (s *Sequencer) Propose(p *Proposal) {
	turn := make(Turn, 1)
	turn <- p
	select {
	case s.turns <- turn:
	case <-s.workers.Context().Done():
	}
}

// Place logs where objects lie, and waits until that is done.
func (s *Sequencer) Place(placed []store.Placement) error {
	done := make(chan error, 1)
	s.Propose(&Proposal{Placed: placed, Answer: func(_ *wire.Receipt, err error) { done <- err }})
	select {
	case err := <-done:
		return err
	case <-s.workers.Context().Done():
		return s.workers.Context().Err()
	}
}

// AppendGenesis starts an empty log. Nothing else may be running yet.
func (s *Sequencer) AppendGenesis(event *events.Event, bundle []byte) error {
	first := &Proposal{Event: event, Bundle: bundle}
	err := s.commit([]*Proposal{first})
	return errors.Join(err, first.refusal)
}

// Start begins to work through the queue, until the workers stop.
func (s *Sequencer) Start() { s.workers.Go(s.run) }

// run packs whatever is waiting, so one sync serves many events and none waits for a timer.
func (s *Sequencer) run() {
	idle := time.NewTimer(idleFlush)
	for {
		select {
		case <-s.workers.Context().Done():
			return
		case <-idle.C:
			s.projections.NoteSaved(s.projections.Flush())
		case first := <-s.turns:
			if batch := s.gather(first); len(batch) > 0 {
				err := s.commitWithRetries(batch)
				s.answer(batch, err)
			}
			idle.Reset(idleFlush)
		}
	}
}

func (s *Sequencer) gather(next Turn) (batch []*Proposal) {
	size := 0
	for taken := 1; ; taken++ {
		select {
		case p := <-next:
			if p != nil {
				batch = append(batch, p)
				size += len(p.Bundle)
			}
		case <-s.workers.Context().Done():
			return nil
		}
		if len(s.turns) == 0 || taken == maxPack || size >= wire.PageSize {
			return batch
		}
		next = <-s.turns
	}
}

// commitWithRetries decides again, without a pause, when the outcome of an append is unknown. The next commit first
// catches up with the log, so events that did land count as repeats, and get their receipts.
func (s *Sequencer) commitWithRetries(batch []*Proposal) (err error) {
	start := time.Now()
	for failures := 0; failures < maxFailures && s.workers.Stopped() == nil; {
		err = s.projections.Use(func() error { return s.commit(batch) })
		if !fault.Is(err, fault.Unavailable) {
			break
		}
		if !errors.Is(err, store.ErrOvertaken) || time.Since(start) > raceTime {
			failures++
		}
	}
	if err != nil {
		return err
	}
	return s.workers.Stopped()
}

// answer gives each proposal its own outcome, or the failure of the whole batch.
func (s *Sequencer) answer(batch []*Proposal, failure error) {
	for _, p := range batch {
		if !p.offered {
			s.config.Log.Discard(p.Placed)
		}
		if failure != nil {
			p.Answer(nil, failure)
		} else {
			p.Answer(p.receipt, p.refusal)
		}
	}
}
