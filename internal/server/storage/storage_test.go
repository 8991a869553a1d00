package storage

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/server/servertest"
	"example.com/fpm/internal/wire"
	"example.com/fpm/projections"
	"example.com/fpm/store"
	"example.com/fpm/store/blob"
	"example.com/fpm/store/merkle"
	"example.com/fpm/store/tiles"
)

const logStream, objectStream = "FPM_LOG", "FPM_OBJECTS"

type ownStreams struct {
	conn      *nats.Conn
	noSalvage bool
}

func (o *ownStreams) Create(ctx context.Context) (*store.Store, error) {
	return store.Create(ctx, o.conn, false)
}
func (o *ownStreams) Open(ctx context.Context) (*store.Store, error) {
	return store.Open(ctx, o.conn, false)
}
func (*ownStreams) HasLost(streams *store.Store) bool { return streams.HasGaps() }

func (o *ownStreams) MaySalvage(_ context.Context, damage error, _ *store.Store, _ bool) error {
	if o.noSalvage {
		return damage
	}
	return nil
}

// alone is storage with no other part of the server. Its log has the members and one table with evidence.
type alone struct {
	*servertest.Rig
	*Storage
	t     *testing.T
	own   *ownStreams
	files []blob.File
}

var evidence = []byte("synthetic evidence")

func newAlone(t *testing.T) *alone {
	t.Helper()
	r := servertest.New(t)
	a := &alone{Rig: r, t: t, own: &ownStreams{conn: r.Conn}, files: synthetic.Table{}.WithEvidence(evidence)}
	r.Check(os.Mkdir(a.path("scratch"), 0o700))
	a.reopen()
	_, err := a.Create(t.Context(), r.Genesis.Bundle)
	r.Check(err)
	a.Publish(a.log(r.Genesis, nil))
	for _, enrolment := range r.Enrolments() {
		a.Publish(a.log(enrolment, nil))
	}
	a.Publish(a.log(r.Submission(a.files), a.files))
	return a
}

func (a *alone) path(name string) string { return filepath.Join(a.Dir, name) }

func (a *alone) publicPath(name string) string { return filepath.Join(a.Dir, tiles.Folder, name) }

func (a *alone) reopen() {
	s, err := New(Config{
		Workers:     a.Workers,
		Projections: a.Projections,
		Streams:     a.own,
		Public:      a.path(tiles.Folder),
		Head:        a.path("head"),
		Scratch:     a.path("scratch"),
		Uploads:     a.path("uploads"),
		Place:       a.place,
		Folded:      func() {},
	})
	a.Check(err)
	a.t.Cleanup(func() { _ = s.Close() })
	a.Storage, a.Rig.Rebuild = s, s.Rebuild
}

func (a *alone) restart() error {
	a.reopen()
	return a.Resume(a.t.Context())
}

func (a *alone) place(placed []store.Placement) error {
	return a.Projections.DB.Update(func(tx *kv.Tx) error {
		_, err := a.Append(projections.Open(tx), merkle.Signer{}, nil, placed)
		return err
	})
}

// log stores an event with its files, and leaves the public tree to the caller.
func (a *alone) log(signed servertest.Signed, files []blob.File) Appended {
	a.t.Helper()
	kept, err := a.Keep(files)
	a.Check(err)
	kept.endIntake()
	entry := a.Commit(a.Storage, signed, kept.Placed...)
	return Appended{Entries: []merkle.Entry{entry}, Checkpoint: a.Newest(), Staged: []map[digest.Digest]string{kept.Staged}}
}

func (a *alone) logBan(label string) Appended {
	return a.log(a.Sign(servertest.Reviewer, servertest.BanOfBytes(label)), nil)
}

func (a *alone) stream(name string) jetstream.Stream {
	js, err := jetstream.New(a.Conn)
	a.Check(err)
	stream, err := js.Stream(a.t.Context(), name)
	a.Check(err)
	return stream
}

func (a *alone) dropStream(name string) {
	js, err := jetstream.New(a.Conn)
	a.Check(err)
	a.Check(js.DeleteStream(a.t.Context(), name))
}

func (a *alone) loseEvidenceInStream() {
	sequence := a.peekPlacement(digest.Of(evidence)).Extents[0].Sequence
	a.Check(a.stream(objectStream).DeleteMsg(a.t.Context(), sequence))
}

func (a *alone) scrub() *wire.RepairReply {
	a.t.Helper()
	reply, err := a.Scrub(wire.RepairRequest{Deep: true})
	a.Check(err)
	return reply
}

// wantWhole checks that both copies have the log of a checkpoint, and need no repair.
func (a *alone) wantWhole(want merkle.Checkpoint) {
	a.t.Helper()
	if got := a.Newest(); !bytes.Equal(got.Note, want.Note) || !bytes.Equal(a.public.Checkpoint(), want.Note) {
		a.t.Errorf("the log ends at\n%s\nthe public tree at\n%s\nand not at\n%s", got.Note, a.public.Checkpoint(), want.Note)
	}
	if reply := a.scrub(); reply.Repaired != nil || reply.Lost != nil {
		a.t.Errorf("a scrub gives %+v", reply)
	}
}

func TestAStartRecoversFromTheLossOfAnyOneStore(t *testing.T) {
	for name, damage := range map[string]func(*alone){
		"nothing":     func(*alone) {},
		"projections": func(a *alone) { a.Check(a.Projections.DB.Reset()) },
		"head":        func(a *alone) { a.Check(os.WriteFile(a.path("head"), []byte("noise"), 0o600)) },
		"public tree": func(a *alone) { a.Check(os.RemoveAll(a.publicPath(""))) },
		"log":         func(a *alone) { a.dropStream(logStream) },
		"objects":     func(a *alone) { a.dropStream(objectStream) },
		"one object":  (*alone).loseEvidenceInStream,
	} {
		t.Run(name, func(t *testing.T) {
			a := newAlone(t)
			want := a.Newest()
			damage(a)
			a.Check(a.restart())
			a.StartUpkeep()
			a.MendAfterCrash()
			a.wantWhole(want)
			if a.ID() != a.Rig.Genesis.Event.ID || !bytes.Equal(a.head.note, want.Note) {
				t.Errorf("it is the archive %s, with the head %q", a.ID(), a.head.note)
			}
		})
	}
}

func TestALogThatHasLostAnAcknowledgedEventStaysClosed(t *testing.T) {
	a := newAlone(t)
	a.logBan("in the stream and the head file alone")
	a.dropStream(logStream)
	if err := a.restart(); !fault.Is(err, fault.Integrity) || a.WasSalvaged() {
		t.Errorf("got %v", err)
	}
}

func TestStreamsAreNotMadeAnewWithoutLeave(t *testing.T) {
	a := newAlone(t)
	a.own.noSalvage = true
	a.dropStream(logStream)
	if err := a.restart(); !fault.Is(err, fault.Integrity) || a.WasSalvaged() {
		t.Errorf("got %v", err)
	}
}

func TestAnArchiveIsStartedOnlyOnce(t *testing.T) {
	a := newAlone(t)
	for _, lost := range []string{"nothing", "head", tiles.Folder} {
		a.Check(os.RemoveAll(a.path(lost)))
		a.reopen()
		if _, err := a.Create(t.Context(), a.Rig.Genesis.Bundle); !errors.Is(err, ErrExists) {
			t.Errorf("after the loss of %s: %v", lost, err)
		}
	}
	a.dropStream(logStream)
	if err := a.restart(); !errors.Is(err, ErrEmpty) {
		t.Errorf("with nothing left: %v", err)
	}
}

func TestAFileIsMendedFromItsOtherCopyOrFromItsSender(t *testing.T) {
	a := newAlone(t)
	want, object := a.Newest(), digest.Of(evidence)
	inPublic := a.publicPath(tiles.ObjectPath(object))
	read := func() error {
		piece, err := a.Piece(wire.ReadRequest{Object: object, Mend: true})
		if err == nil && !bytes.Equal(*piece, evidence) {
			t.Errorf("it gives %q", *piece)
		}
		return err
	}
	a.Check(os.Remove(inPublic))
	a.Check(read())
	a.wantWhole(want)

	a.loseEvidenceInStream()
	if reply := a.scrub(); len(reply.Repaired) == 0 || reply.Lost != nil {
		t.Errorf("with one copy left, a scrub gives %+v", reply)
	}
	a.wantWhole(want)

	a.Check(os.Remove(inPublic))
	a.loseEvidenceInStream()
	if err := read(); !errors.Is(err, errLost(object)) {
		t.Errorf("with no copy left, a read gives %v", err)
	}
	if reply := a.scrub(); len(reply.Lost) != 1 {
		t.Errorf("with no copy left, a scrub gives %+v", reply)
	}
	a.Check(a.MendWith(a.files))
	a.Check(read())
	a.wantWhole(want)

	if _, err := a.Piece(wire.ReadRequest{Object: object, Piece: 1}); !errors.Is(err, wire.ErrNoSuchFile) {
		t.Errorf("a piece beyond the end gives %v", err)
	}
}

func TestAQuickPublishLeavesAGapToBeCompleted(t *testing.T) {
	a := newAlone(t)
	a.PublishIfQuick(a.logBan("next"))
	a.wantWhole(a.Newest())

	a.logBan("of another server")
	before := a.public.Checkpoint()
	a.PublishIfQuick(a.logBan("after a gap"))
	if len(a.PublicLags) == 0 || !bytes.Equal(a.public.Checkpoint(), before) {
		t.Error("the writer filled the gap itself, or told nobody")
	}
	a.Check(a.CompletePublic())
	a.wantWhole(a.Newest())

	a.logBan("whose append seemed to fail")
	a.Publish(a.logBan("after another gap"))
	a.wantWhole(a.Newest())
}

func TestLogFilesComeFromTheLogAndOnlyTheNewestCosignaturesAreKept(t *testing.T) {
	a := newAlone(t)
	head := a.Newest()
	for _, file := range slices.Collect(tiles.Files(0, head.Size)) {
		onDisk, err := os.ReadFile(a.publicPath(file.Path()))
		a.Check(err)
		a.Check(os.Remove(a.publicPath(file.Path())))
		if made, err := a.LogFile(t.Context(), file.Path()); err != nil || !bytes.Equal(made, onDisk) {
			t.Errorf("%s differs: %v", file.Path(), err)
		}
	}
	if made, err := a.LogFile(t.Context(), "no/such/file"); made != nil || err != nil {
		t.Errorf("a path of no file gives %q, %v", made, err)
	}
	a.Check(a.KeepCosigned(head.Size-1, []byte("stale")))
	if note, err := a.LogFile(t.Context(), tiles.CheckpointFile); err != nil || !bytes.Equal(a.public.Checkpoint(), note) {
		t.Errorf("the public tree has the checkpoint %q, and not %q: %v", a.public.Checkpoint(), note, err)
	}
	if _, err := a.Entries(t.Context(), 0, head.Size+1); !fault.Is(err, fault.Refused) {
		t.Errorf("a range beyond the log gives %v", err)
	}
}

func TestAnErasureTakesOneFileAndKeepsThoseOfTheSameMessage(t *testing.T) {
	a := newAlone(t)
	object := digest.Of(evidence)
	a.Publish(a.log(a.Sign(servertest.Admin, &events.Event{
		Predicate: events.Predicate{Redact: &events.Redact{Reason: "synthetic"}},
		Subjects:  []events.Subject{events.About(events.AboutFile, object)},
	}), nil))

	a.FinishErasureInFolder()
	if _, err := os.Stat(a.publicPath(tiles.ObjectPath(object))); err == nil || !a.hasUnerased() {
		t.Error("the file is still public, or the streams count as erased")
	}
	a.FinishErasure()
	if a.hasUnerased() || a.Holds(object) || a.peekPlacement(object).Extents != nil {
		t.Error("the erasure is not finished")
	}
	if _, err := a.Keep(a.files); !fault.Is(err, fault.Refused) {
		t.Errorf("storing the file again gives %v", err)
	}
	if _, err := a.EraseAndCheck(wire.None{}); !errors.Is(err, wire.ErrUnchecked) {
		t.Errorf("with no access to the disk, a check gives %v", err)
	}
	a.wantWhole(a.Newest())
}
