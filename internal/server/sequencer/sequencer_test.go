package sequencer

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/server/servertest"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/store"
	"example.com/fpm/store/merkle"
)

var errNoAnswer = fault.Unavailable.Errorf("synthetic: no acknowledgement")

// faultyLog fails a number of appends, before or after they land.
type faultyLog struct {
	*servertest.Log
	failBefore, failAfter int
	discarded             []store.Placement
}

func (l *faultyLog) Append(
	state *projections.State, signer merkle.Signer, entries []merkle.Entry, placed []store.Placement,
) (merkle.Checkpoint, error) {
	if l.failBefore > 0 {
		l.failBefore--
		return merkle.Checkpoint{}, errNoAnswer
	}
	checkpoint, err := l.Log.Append(state, signer, entries, placed)
	if l.failAfter > 0 {
		l.failAfter--
		return merkle.Checkpoint{}, errNoAnswer
	}
	return checkpoint, err
}

func (l *faultyLog) Discard(placed []store.Placement) { l.discarded = append(l.discarded, placed...) }

type peers struct {
	reachEnd func(Tail) error
	refusal  error
}

func (p *peers) MayWrite() error          { return p.refusal }
func (p *peers) ReachEnd(tail Tail) error { return p.reachEnd(tail) }
func (*peers) Lagging(_, _ int64) error   { return nil }

// alone is a sequencer with no other part of the server.
type alone struct {
	*servertest.Rig
	*Sequencer
	log   *faultyLog
	peers *peers
	keys  *Keyring
	quota error
	packs []int // the number of events in each commit
}

func newAlone(t *testing.T) *alone {
	t.Helper()
	r := servertest.New(t)
	a := &alone{Rig: r, log: &faultyLog{Log: r.NewLog()}, peers: &peers{reachEnd: Tail.IfInDoubt}}
	a.keys = NewKeyring(filepath.Join(r.Dir, "log.key"), fault.Integrity, r.Workers.Log)
	r.Check(WriteLogKey(a.keys.path, r.LogKey))
	a.Sequencer = New(Config{
		Workers:      r.Workers,
		Projections:  r.Projections,
		Log:          a.log,
		Peers:        a.peers,
		Keys:         a.keys,
		MayStore:     func(string, int64, int64) error { return a.quota },
		LacksNextKey: fault.Refused,
		Committed:    func(pack Pack) { a.packs = append(a.packs, len(pack.Entries)) },
		Followed:     func() {},
	})
	r.Check(a.AppendGenesis(r.Genesis.Event, r.Genesis.Bundle))
	for _, enrolment := range r.Enrolments() {
		r.Commit(a.log, enrolment)
	}
	a.packs = nil
	return a
}

type outcome struct {
	receipt *wire.Receipt
	err     error
}

func (a *alone) queue(signed servertest.Signed, p Proposal) <-chan outcome {
	answered := make(chan outcome, 1)
	p.Event, p.Bundle = signed.Event, signed.Bundle
	p.Answer = func(receipt *wire.Receipt, err error) { answered <- outcome{receipt: receipt, err: err} }
	a.TakeTurn() <- &p
	return answered
}

func (a *alone) ban(label any) servertest.Signed {
	return a.Sign(servertest.Reviewer, servertest.BanOfBytes(fmt.Sprint(label)))
}

func TestWhatWaitsSharesAPackAndEachReceiptProvesItsEvent(t *testing.T) {
	a := newAlone(t)
	before := a.Newest()
	var signed []servertest.Signed
	var answers []<-chan outcome
	for i := range maxPack + 2 {
		signed = append(signed, a.ban(i))
		answers = append(answers, a.queue(signed[i], Proposal{Since: before.Size}))
	}
	a.Start()
	for i, answer := range answers {
		got := <-answer
		a.Check(got.err)
		checkpoint, err := a.Signer().Open(got.receipt.Checkpoint)
		a.Check(err)
		leaf := merkle.Leaf{Event: signed[i].Event.ID, Bundle: digest.Of(signed[i].Bundle), Time: got.receipt.Time}
		if !checkpoint.Includes(before.Size+int64(i), leaf, got.receipt.Proof) || !checkpoint.Extends(before, got.receipt.Link) {
			t.Fatalf("the receipt of event %d proves nothing: %+v", i, got.receipt)
		}
	}
	if len(a.packs) != 2 || a.packs[0] != maxPack {
		t.Errorf("the packs have %v events", a.packs)
	}
}

func TestAFailedAppendLogsAnEventOnceOrNotAtAll(t *testing.T) {
	for name, c := range map[string]struct {
		failBefore, failAfter int
		wantErr               error
		wantRepeat            bool
		wantEvents            int64
	}{
		"it never landed":   {failBefore: 1, wantEvents: 1},
		"it landed":         {failAfter: 1, wantRepeat: true, wantEvents: 1},
		"it keeps failing ": {failBefore: maxFailures, wantErr: errNoAnswer},
	} {
		t.Run(name, func(t *testing.T) {
			a := newAlone(t)
			size := a.Newest().Size
			a.log.failBefore, a.log.failAfter = c.failBefore, c.failAfter
			answer := a.queue(a.ban(1), Proposal{Placed: []store.Placement{{Extents: []store.Extent{{}}}}})
			a.Start()
			got := <-answer
			if !errors.Is(got.err, c.wantErr) {
				t.Fatalf("got %v, want %v", got.err, c.wantErr)
			}
			if got.err == nil && (got.receipt.Index != size || got.receipt.Repeat != c.wantRepeat) {
				t.Errorf("the receipt is %+v", got.receipt)
			}
			a.Check(a.ReachEnd())
			if added := a.Newest().Size - size; added != c.wantEvents {
				t.Errorf("the log has grown by %d", added)
			}
			if a.log.discarded != nil {
				t.Error("files were deleted that the log may name")
			}
		})
	}
}

type refusingGuard struct{}

func (refusingGuard) Check(*projections.State) error                          { return wire.ErrBusy }
func (refusingGuard) Record(*projections.State, *events.Event, ledger.Change) {}

func TestARefusalTakesItsOwnFilesAndNoNeighbourWithIt(t *testing.T) {
	a := newAlone(t)
	a.quota = errors.New("synthetic quota")
	placed := []store.Placement{{Object: digest.Of(nil)}}
	outdated := a.queue(a.ban(1), Proposal{Guard: refusingGuard{}, Placed: placed})
	noRole := a.queue(a.Sign(servertest.Lab, servertest.BanOfBytes("2")), Proposal{})
	tooLarge := a.queue(a.Submission(synthetic.Table{}.Files()), Proposal{})
	close(a.TakeTurn()) // a request that went elsewhere
	sound := a.queue(a.ban(3), Proposal{})
	a.Start()

	if got := <-outdated; !errors.Is(got.err, wire.ErrBusy) {
		t.Errorf("an outdated search gives %v", got.err)
	}
	if got := <-noRole; !fault.Is(got.err, fault.Refused) {
		t.Errorf("a lab's ban gives %v", got.err)
	}
	if got := <-tooLarge; !errors.Is(got.err, a.quota) {
		t.Errorf("a submission beyond its quota gives %v", got.err)
	}
	a.Check((<-sound).err)
	if len(a.log.discarded) != 1 || len(a.packs) != 1 || a.packs[0] != 1 {
		t.Errorf("it discarded %v, and logged packs of %v", a.log.discarded, a.packs)
	}
}

func TestNothingIsLoggedWhilePeersForbidIt(t *testing.T) {
	a := newAlone(t)
	a.peers.refusal = errors.New("synthetic: a node would lose writes")
	a.Start()
	if err := a.Place([]store.Placement{{Object: digest.Of(nil)}}); !errors.Is(err, a.peers.refusal) {
		t.Errorf("got %v", err)
	}
}

func TestAnotherWritersEventsAreFollowed(t *testing.T) {
	a := newAlone(t)
	a.peers.reachEnd = Tail.Always
	ban := a.ban(1)
	entry := a.Commit(a.log, ban)
	last, err := a.log.LastSequence()
	a.Check(err)

	a.Check(a.Projections.DB.Reset()) // so the whole log is another's
	size, err := a.FollowTo(last - 1)
	if err != nil || size != entry.Index {
		t.Fatalf("it followed to %d events, and not %d: %v", size, entry.Index, err)
	}
	if repeat, err := a.DryRun(ban.Event); repeat != nil || err != nil {
		t.Errorf("before it has the event, a dry run gives %+v, %v", repeat, err)
	}
	a.Check(a.ReachEnd())
	if repeat, err := a.DryRun(ban.Event); err != nil || repeat == nil || repeat.Index != entry.Index {
		t.Errorf("once it has the event, a dry run gives %+v, %v", repeat, err)
	}
}

func TestOnlyAKeyThatTheServerHoldsTakesOver(t *testing.T) {
	a := newAlone(t)
	rotation := func(key events.PublicKey) servertest.Signed {
		settings := &events.Settings{LogKey: key}
		archive := events.About(events.AboutArchive, a.Genesis.Event.ID)
		event := &events.Event{Predicate: events.Predicate{Settings: settings}, Subjects: []events.Subject{archive}}
		return a.Sign(servertest.Admin, event)
	}
	a.Start()
	stranger, err := MakeLogKey(filepath.Join(t.TempDir(), "other.key"))
	a.Check(err)
	if got := <-a.queue(rotation(stranger.Public()), Proposal{}); !fault.Is(got.err, fault.Refused) {
		t.Errorf("a change to a key that it lacks gives %v", got.err)
	}

	next, err := a.keys.Next()
	a.Check(err)
	a.Check((<-a.queue(rotation(next), Proposal{})).err)
	if key := ReadLogKey(a.keys.path); key == nil || !bytes.Equal(key.Public(), next) {
		t.Error("the new key was not moved into place")
	}

	archive, err := a.Projections.Archive()
	a.Check(err)
	a.Check(os.Remove(a.keys.path))
	for _, kind := range []fault.Kind{fault.Integrity, fault.Unavailable} {
		_, err := NewKeyring(a.keys.path, kind, a.Workers.Log).SignerFor(archive)
		if !fault.Is(err, kind) || fault.From(err, 0).Code != "no-log-key" {
			t.Errorf("with no key: %v, want the kind %v", err, kind)
		}
	}
}
