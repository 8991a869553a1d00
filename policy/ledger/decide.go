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
	key      int  // the signer's
	byAdmin  bool // the event is an act that takes the admin threshold
	edited   map[Number]*Submission
	promoted map[digest.Digest]*Submission // by this event, under each key of their configurations
}

// Decide applies the rules to an event whose signature has been checked.
func Decide(state State, event *events.Event, at Position) (Change, error) {
	d := &decision{state: state, event: event, index: at.Index, time: at.Time, isNew: at.IsNew, Change: Change{Archive: state.Archive()}}
	if event.Genesis != nil {
		err := d.genesis()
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
	switch {
	case d.Repeats != nil:
		return Change{Repeats: d.Repeats}, err
	case err == nil && d.byAdmin:
		return d.vote(), nil
	}
	return d.Change, err
}

func refuse(format string, args ...any) *fault.Error { return fault.Refused.Errorf(format, args...) }

const signAgain = "run the command again, so that it is signed afresh"

// fresh refuses an event that would override the one at index without its signer having seen it.
func (d *decision) fresh(index int64, what string) error {
	if index < d.event.Seen.Size {
		return nil
	}
	return refuse("stale event: %s changed at event %d, after this one was signed", what, index).
		Hintf(`look at the change with "fpm log", then %s`, signAgain)
}

func (d *decision) repeats(index int64) error {
	d.Repeats = &index
	return nil
}

func (d *decision) hasEnded(s *Submission) *fault.Error {
	err := refuse("%s was %s at event %d: %s", s, s.Standing.Status, s.Standing.Ended, s.Standing.Reason)
	if s.Standing.Successor != 0 {
		return err.Hintf(`its successor is %s; if the change was a mistake, an admin can run "fpm reinstate %s"`,
			d.read(s.Standing.Successor).Ref(), s.Ref())
	}
	return err.Hintf(`if that was a mistake, an admin can run "fpm reinstate %s"`, s.Ref())
}

func (d *decision) signature() Signature {
	return Signature{Index: d.index, Time: d.time, Member: d.event.Signer.Member, Key: d.key}
}
