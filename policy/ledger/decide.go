package ledger

import (
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
)

// Position is the place and time that an event has, or would get, in the log.
type Position struct {
	Index int64
	Time  int64 // Unix milliseconds
	IsNew bool  // the event asks to be logged, and is not being replayed
}

// decision is one run of the rules. Its lookups see the changes made so far.
type decision struct {
	Change
	state    State
	event    *events.Event
	index    int64
	time     int64
	isNew    bool
	signer   Member
	key      int  // the place of the signing key among the signer's keys
	byAdmin  bool // the event is an act that takes the admin threshold
	edited   map[Number]*Submission
	promoted map[digest.Digest]*Submission // by this event, under each key of their configurations
}

// newDecision starts a run of the rules that has changed nothing yet.
func newDecision(state State, event *events.Event, at Position) *decision {
	return &decision{
		Change: Change{Archive: state.Archive()},
		state:  state,
		event:  event,
		index:  at.Index,
		time:   at.Time,
		isNew:  at.IsNew,
	}
}

// Decide applies the rules to an event whose signature has been checked.
func Decide(state State, event *events.Event, at Position) (Change, error) {
	d := newDecision(state, event, at)
	if event.Genesis != nil { // it enrols its own signer, so there is nobody to authenticate
		err := d.dispatch()
		return d.Change, err
	}
	if err := d.authenticate(); err != nil {
		return Change{}, err
	}
	return d.apply()
}

// apply decides an event whose signer is known.
func (d *decision) apply() (Change, error) {
	if err := d.notRedacted(); err != nil {
		return Change{}, err
	}
	if err := d.namesItsAdmission(); err != nil {
		return Change{}, err
	}
	err := d.dispatch()
	if d.Repeats != nil {
		return Change{Repeats: d.Repeats}, err
	}
	if err != nil || !d.byAdmin {
		return d.Change, err
	}
	return d.vote(), nil
}

// fresh refuses an event that would override the one at index without its signer having seen it.
func (d *decision) fresh(index int64, what string) error {
	if index < d.event.Seen.Size {
		return nil
	}
	return refuse(CodeStale, "stale event: %s changed at event %d, after this one was signed", what, index)
}

// repeats ends a rule whose event says what the one at an index has said already. That is no error.
func (d *decision) repeats(index int64) error {
	d.Repeats = &index
	return nil
}

// hasEnded refuses an event that needs a live submission.
func (d *decision) hasEnded(s *Submission) *fault.Error {
	standing := &s.Standing
	refusal := refuse(CodeEnded, "%s was %s at event %d: %s", s, standing.Status, standing.Ended, standing.Reason).
		WithDetail(DetailRef, s.Ref())
	if standing.Successor == 0 {
		return refusal
	}
	return refusal.WithCode(CodeReplaced).WithDetail(DetailSuccessor, d.read(standing.Successor).Ref())
}

// signature is that of this event.
func (d *decision) signature() Signature {
	return Signature{Index: d.index, Time: d.time, Member: d.event.Signer.Member, Key: d.key}
}
