package ledger

import (
	"time"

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

func (d *decision) authenticate() error {
	e := d.event
	if e.Archive != d.Archive.ID {
		return refuse("the event is for archive %s, and this is archive %s", e.Archive, d.Archive.ID).
			Hintf("check --archive, and sign the event for this archive")
	}
	if d.time > e.Expires {
		return refuse("the event expired at %s", time.UnixMilli(e.Expires).UTC().Format(time.RFC3339)).
			Hintf("check this machine's clock, then %s", signAgain)
	}
	if root, ok := d.state.Root(e.Seen.Size); !ok || e.Seen.Size > d.index || root != e.Seen.Root {
		return refuse("the event's signer saw a log of %d events that is no prefix of this one", e.Seen.Size).
			Hintf(`it was signed against another copy of the archive; run "fpm audit" on both`)
	}
	if e.Signer.IsKeyless() && e.Signer.Root != d.Archive.TrustedRoot {
		return refuse("the identity was checked against a trusted root that is not the archive's").Hintf("%s", signAgain)
	}
	if e.Member != nil && e.Member.Recovery {
		if e.Signer.Member != events.RecoverySigner || !e.Signer.Is(events.Credential{Key: d.Archive.RecoveryKey}) {
			return refuse("%s is not the archive's recovery key", e.Signer.Credential).Hintf(`"fpm admin show" names that key, if the archive has one`)
		}
		return nil
	}
	signer, found := d.state.Member(e.Signer.Member)
	if d.signer, d.key = signer, signer.KeyNumber(e.Signer.Credential); !found || signer.Name != e.Signer.Member || d.key < 0 {
		return UnknownKey(e.Signer.Credential, e.Signer.Member)
	}
	return signer.CheckKey(signer.Keys[d.key])
}

// CheckKey says why one of the member's keys may not sign or log in. It returns nil for a usable one.
func (m Member) CheckKey(key Key) error {
	if key.Retired != 0 {
		return refuse("%s of %s was retired or revoked at event %d", key.Credential, m.Name, key.Retired).
			Hintf(`sign with another key; an admin can enrol one with "fpm key add"`)
	}
	if key.Suspended != 0 {
		return refuse("%s of %s was enrolled through a revoked key, and has not counted since event %d", key.Credential, m.Name, key.Suspended).
			Hintf(`an admin who knows that it is yours can run "fpm admin confirm"`)
	}
	return nil
}

// UnknownKey is the refusal for a credential that is not enrolled, or not for the member that is named.
func UnknownKey(key events.Credential, member string) error {
	whose := "any member of this archive"
	if member != "" {
		whose = "the member " + member
	}
	return refuse("unknown key: %s is not enrolled for %s", key, whose).
		Hintf(`check --key, or ask an admin to run "fpm member add NAME --role ROLE --pubkey KEY.pub"`)
}

// Need refuses an action unless the member has a role.
func (m Member) Need(role events.Role, action string) error {
	if m.Has(role) {
		return nil
	}
	return refuse("%s may not %s: that takes the %s role, and they have %v", m.Name, action, role, m.Roles).
		Hintf(`use another --key, or ask an admin for the role ("fpm member set")`)
}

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

func (d *decision) read(n Number) *Submission {
	if s, ok := d.edited[n]; ok {
		return s
	}
	return new(d.state.Submission(n))
}

// edit marks a submission as changed by this event.
func (d *decision) edit(s *Submission) *Standing {
	if d.edited[s.Number] == nil {
		if d.edited == nil {
			d.edited = map[Number]*Submission{}
		}
		d.edited[s.Number] = s
		d.Submissions = append(d.Submissions, s)
		s.Standing.Changed = d.index
	}
	return &s.Standing
}

func (d *decision) create(s *Submission) {
	d.Archive.Submissions++
	s.Number, s.Index = d.Archive.Submissions, d.index
	s.Standing = Standing{Status: Submitted, Opened: d.index}
	d.edit(s)
}

// find returns the first of the submissions that matches, or nil.
func (d *decision) find(numbers []Number, match func(*Submission) bool) *Submission {
	for _, n := range numbers {
		if s := d.read(n); match(s) {
			return s
		}
	}
	return nil
}

// target returns the submission that a subject names. For a table that is the bare one, or nil.
func (d *decision) target(subject events.Subject) (*Submission, error) {
	id := subject.Digest.SHA256
	if subject.Name == events.AboutTable {
		return d.find(d.state.WithTable(id), (*Submission).IsBare), nil
	}
	n, found := d.state.NumberOf(id)
	if !found {
		return nil, noSuch(id)
	}
	return d.read(n), nil
}

func (d *decision) existingTarget(subject events.Subject) (*Submission, error) {
	s, err := d.target(subject)
	if s == nil && err == nil {
		err = noSuch(subject.Digest.SHA256)
	}
	return s, err
}

func noSuch(id digest.Digest) error {
	return refuse("the archive has no submission %s", id).Hintf(`"fpm list" shows what it has`)
}

// promote makes a reviewed submission current, unless its configuration has a current table.
func (d *decision) promote(s *Submission) {
	for _, key := range s.Configuration {
		if n := d.state.Current(key); n != 0 && d.read(n).Standing.Current {
			return
		}
		if other := d.promoted[key]; other != nil && other.Standing.Current {
			return
		}
	}
	d.edit(s).Current = true
	if d.promoted == nil {
		d.promoted = map[digest.Digest]*Submission{}
	}
	for _, key := range s.Configuration {
		d.promoted[key] = s
	}
}

func (d *decision) hasEnded(s *Submission) *fault.Error {
	err := refuse("%s was %s at event %d: %s", s, s.Standing.Status, s.Standing.Ended, s.Standing.Reason)
	if s.Standing.Successor != 0 {
		return err.Hintf(`its successor is %s; if the change was a mistake, an admin can run "fpm reinstate %s"`,
			d.read(s.Standing.Successor).Ref(), s.Ref())
	}
	return err.Hintf(`if that was a mistake, an admin can run "fpm reinstate %s"`, s.Ref())
}
