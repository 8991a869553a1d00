package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/kv"
	"example.com/fpm/signing"
	"example.com/fpm/store/merkle"
)

// writer is a store with an index of its own.
type writer struct {
	*diskStore
	db     *kv.DB
	signer merkle.Signer
}

func newWriter(s *diskStore) *writer {
	db := synthetic.Must(kv.Open(filepath.Join(s.t.TempDir(), "db"), "test"))
	s.t.Cleanup(func() { _ = db.Close() })
	key := synthetic.Must(signing.Generate(signing.Ed25519))
	verifier := synthetic.Must(merkle.VerifierOf(digest.Digest{}, []events.LogKey{{Key: key.Public()}}))
	return &writer{diskStore: s, db: db, signer: merkle.Signer{Verifier: verifier, Key: key}}
}

func syntheticEntry(index int64) merkle.Entry {
	bundle := fmt.Append(nil, "synthetic bundle ", index)
	return merkle.Entry{Index: index, Bundle: bundle, Leaf: merkle.Leaf{Bundle: digest.Of(bundle), Time: 1 + index}}
}

// append logs so many entries, and the placements, as one pack.
func (w *writer) append(count int, placed ...Placement) error {
	return w.db.Update(func(tx *kv.Tx) error {
		tree := OpenTree(tx)
		var entries []merkle.Entry
		for range count {
			entry := syntheticEntry(tree.Size())
			tree.Append(entry.Leaf)
			entries = append(entries, entry)
		}
		_, err := w.Append(w.t.Context(), tree, w.signer, entries, placed)
		return err
	})
}

func (w *writer) view(read func(*kv.Tx)) {
	synthetic.Must(0, w.db.View(func(tx *kv.Tx) error {
		read(tx)
		return nil
	}))
}

func (s *diskStore) reopen() *Store { return synthetic.Must(Open(s.t.Context(), s.js.Conn(), false)) }

func TestWhatIsAppendedIsReadBack(t *testing.T) {
	w := newWriter(newDiskStore(t))
	if !w.IsUnfinished(t.Context()) {
		t.Error("an empty log counts as finished")
	}
	placed := w.add([]byte("a synthetic file"))
	synthetic.Must(0, errors.Join(w.append(2), w.append(0, placed), w.append(1)))

	packs := synthetic.Must(w.ReadPacks(t.Context(), 1, 3))
	if len(packs) != 3 {
		t.Fatalf("got %d packs, want 3", len(packs))
	}
	entries := slices.Concat(packs[0].Entries, packs[1].Entries, packs[2].Entries)
	if want := []merkle.Entry{syntheticEntry(0), syntheticEntry(1), syntheticEntry(2)}; !reflect.DeepEqual(entries, want) {
		t.Errorf("the entries are %v, want %v", entries, want)
	}
	if s := w.reopen(); s.HasGaps() || s.SequenceAtOpen() != 3 || s.IsUnfinished(t.Context()) {
		t.Errorf("the stream has %d messages, gaps, or no checkpoint", s.SequenceAtOpen())
	}
	if _, err := w.ReadPacks(t.Context(), 4, 4); !fault.Is(err, fault.Integrity) {
		t.Errorf("a missing message gives %v", err)
	}
	w.view(func(tx *kv.Tx) {
		if got := []uint64{SequenceOf(tx, 0), SequenceOf(tx, 1), SequenceOf(tx, 2)}; !slices.Equal(got, []uint64{1, 1, 3}) {
			t.Errorf("the entries lie in the messages %v", got)
		}
		if got, _ := Locate(tx, placed.Object); !reflect.DeepEqual(got, placed) || !bytes.Equal(FirstBundle(tx), entries[0].Bundle) {
			t.Errorf("the index has the placement %v and the first bundle %q", got, FirstBundle(tx))
		}
	})
}

func TestEntriesAreHeldToTheTree(t *testing.T) {
	w := newWriter(newDiskStore(t))
	synthetic.Must(0, w.append(2))
	moved, changed := syntheticEntry(0), syntheticEntry(1)
	moved.Index = 1
	changed.Bundle = []byte("another")
	w.view(func(tx *kv.Tx) {
		blame := func(entry merkle.Entry) error { return fmt.Errorf("%s", entry.Bundle) }
		for _, bad := range []merkle.Entry{moved, changed, syntheticEntry(2)} {
			if err := OpenTree(tx).CheckEntries([]merkle.Entry{syntheticEntry(1), bad}, blame); fmt.Sprint(err) != string(bad.Bundle) {
				t.Errorf("%q at %d gives %v", bad.Bundle, bad.Index, err)
			}
		}
	})
}

func TestOnlyTheNextPackIsStored(t *testing.T) {
	s := newDiskStore(t)
	synthetic.Must(0, newWriter(s).append(1))
	if err := newWriter(s).append(1); !errors.Is(err, ErrOvertaken) {
		t.Errorf("a second writer gets %v", err)
	}
}

func TestTheIndexRefusesPacksThatDoNotFollow(t *testing.T) {
	w := newWriter(newDiskStore(t))
	synthetic.Must(0, w.append(2))
	for name, test := range map[string]struct {
		pack       Pack
		checkpoint merkle.Checkpoint
	}{
		"a lost message": {pack: Pack{Sequence: 3, First: 2}},
		"a lost event":   {pack: Pack{Sequence: 2, First: 3}},
		"another root":   {Pack{Sequence: 2, First: 2}, merkle.Checkpoint{Size: 2}},
	} {
		err := w.db.Update(func(tx *kv.Tx) error { return Index(OpenTree(tx), []*Pack{&test.pack}, test.checkpoint) })
		if !fault.Is(err, fault.Integrity) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestAPackIsReadWholeOrNotAtAll(t *testing.T) {
	placed := []Placement{{Extents: []Extent{{1, 2, 3}, {4, 5, 6}}}, {Object: digest.Of(nil)}}
	pack, _, _ := (&Pack{Sequence: 6, First: 9}).Next([]merkle.Entry{syntheticEntry(9)}, placed)
	pack.Checkpoint = []byte("note")
	data := pack.marshal()
	if got, err := parsePack(7, data); err != nil || !reflect.DeepEqual(got, pack) {
		t.Errorf("got %+v and %v, want %+v", got, err, pack)
	}
	for length := range data {
		if _, err := parsePack(7, data[:length]); err == nil {
			t.Errorf("its first %d bytes pass", length)
		}
	}
	if _, err := parsePack(7, appendHeader(data, tagCheckpoint, 0)); err == nil {
		t.Error("a record after the checkpoint passes")
	}
}

func TestObjectsOfEverySizeComeBack(t *testing.T) {
	s := newDiskStore(t)
	var writers sync.WaitGroup
	for _, size := range []int{0, 1, 2, 3, 4, PieceSize, PieceSize + 1} {
		writers.Go(func() {
			placed := s.add(synthetic.Bytes(size))
			if placed.Size() != int64(size) || !s.IsIntact(t.Context(), placed) {
				t.Errorf("%d bytes come back as %d, or changed", size, placed.Size())
			}
		})
	}
	writers.Wait()
}

func TestAPieceMustNameItsObject(t *testing.T) {
	s := newDiskStore(t)
	placed := s.add([]byte("synthetic"))
	sound := placed.Extents[0]
	for name, bad := range map[string]Placement{
		"another object": {Extents: []Extent{sound}},
		"lost":           {Object: placed.Object, Extents: []Extent{{}}},
		"no message":     {Object: placed.Object, Extents: []Extent{{9, sound.Offset, sound.Length}}},
		"too long":       {Object: placed.Object, Extents: []Extent{{1, sound.Offset, sound.Length + 1}}},
		"no header":      {Object: placed.Object, Extents: []Extent{{1, 0, 1}}},
	} {
		if _, err := s.ReadExtent(t.Context(), bad, 0); !fault.Is(err, fault.Integrity) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestAFailedPutLeavesNoMessages(t *testing.T) {
	s := newDiskStore(t)
	open := func() (io.ReadCloser, error) {
		return io.NopCloser(bytes.NewReader(synthetic.Bytes(PieceSize + 1))), nil
	}
	_, err := s.PutObjects(t.Context(), []Object{{Size: 2 * PieceSize, Open: open}})
	if state := synthetic.Must(s.state(t.Context(), objectStream)); err == nil || state.Msgs != 0 || state.LastSeq != 1 {
		t.Errorf("got %v, and %d of %d messages are left", err, state.Msgs, state.LastSeq)
	}
}

func TestMaintenanceKeepsWhatIsPlacedAndNoticesLosses(t *testing.T) {
	w := newWriter(newDiskStore(t))
	kept, lost, unplaced := w.add([]byte("kept")), w.add([]byte("lost")), w.add([]byte("unplaced"))
	synthetic.Must(0, w.append(1, kept, lost))
	for _, age := range []time.Duration{time.Hour, -time.Hour} {
		synthetic.Must(0, w.Reclaim(t.Context(), w.db, time.Now().Add(-age)))
		if isYoung := age > 0; w.IsIntact(t.Context(), unplaced) != isYoung || !w.IsIntact(t.Context(), kept) {
			t.Errorf("reclaiming what is %v old took the wrong messages", age)
		}
	}
	w.Discard(t.Context(), []Placement{lost})
	if got, err := w.reopen().LostObjects(t.Context(), w.db); err != nil || !slices.Equal(got, []digest.Digest{lost.Object}) {
		t.Errorf("the lost objects are %v: %v", got, err)
	}
	synthetic.Must(0, w.Clear(t.Context()))
	if !w.IsUnfinished(t.Context()) || w.IsIntact(t.Context(), kept) {
		t.Error("Clear left something")
	}
}

func TestStreamsThatCanLoseMessagesAreRefused(t *testing.T) {
	s := newDiskStore(t)
	for name, loosen := range map[string]func(*jetstream.StreamConfig){
		"an age":              func(c *jetstream.StreamConfig) { c.MaxAge = time.Hour },
		"dropping the oldest": func(c *jetstream.StreamConfig) { c.Discard = jetstream.DiscardOld },
		"a limit":             func(c *jetstream.StreamConfig) { c.MaxMsgsPerSubject = 9 },
	} {
		config := s.log.CachedInfo().Config
		loosen(&config)
		synthetic.Must(s.js.UpdateStream(t.Context(), config))
		if _, err := Open(t.Context(), s.js.Conn(), false); !errors.Is(err, ErrSettings) {
			t.Errorf("%s gives %v", name, err)
		}
	}
	synthetic.Must(0, s.js.DeleteStream(t.Context(), logStream))
	if _, err := Open(t.Context(), s.js.Conn(), false); !fault.Is(err, fault.Integrity) {
		t.Errorf("a missing stream gives %v", err)
	}
}

func TestWritesResumeAfterAFailure(t *testing.T) {
	s := newDiskStore(t)
	abandoned := s.add([]byte("abandoned"))
	s.noteFailure(objectStream, 1)
	s.Discard(t.Context(), []Placement{abandoned})
	if !s.HasFailed() {
		t.Error("the failure is not known")
	}
	if err := s.Writable(t.Context()); err != nil || s.HasFailed() || s.IsIntact(t.Context(), abandoned) {
		t.Errorf("with room again: %v; or the failure or its message is still there", err)
	}
	if !s.IsIntact(t.Context(), s.add([]byte("next"))) {
		t.Error("the next write is lost")
	}
}

func TestErasureWithoutADiskGoesByMessages(t *testing.T) {
	s := newDiskStore(t)
	s.UseDisk(nil)
	secret, kept := s.add([]byte("a synthetic secret")), s.add([]byte("kept"))
	found := synthetic.Must(s.Search(t.Context(), map[digest.Digest]bool{secret.Object: true}))
	if err := s.Erase(t.Context(), found); err != nil || s.IsIntact(t.Context(), secret) || !s.IsIntact(t.Context(), kept) {
		t.Errorf("erasing %v gives %v, or takes the wrong file", found.Messages, err)
	}
}

func TestNodesMustSayThatTheySync(t *testing.T) {
	const syncs = `{"data": {"config": {"sync_always": true}}}`
	for want, nodes := range map[string][]string{
		"<nil>":                 {syncs, syncs, syncs},
		"node n3 does not sync": {syncs, syncs, `{"server": {"name": "n3"}}`},
		"do not tell":           nil,
		"reach two nodes":       {syncs},
	} {
		conn := newDiskStore(t).js.Conn()
		for _, settings := range nodes {
			synthetic.Must(conn.Subscribe(NodesSubject, func(m *nats.Msg) { _ = m.Respond([]byte(settings)) }))
		}
		if err := CheckCluster(t.Context(), conn); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAClusterThatDoesNotAnswerIsNotTakenForDamage(t *testing.T) {
	w := newWriter(newDiskStore(t))
	synthetic.Must(0, w.append(1))
	w.cluster = &cluster{conn: w.js.Conn()}
	w.UseDisk(nil)
	synthetic.Must(0, w.js.DeleteStream(t.Context(), logStream))
	if _, err := w.ReadPacks(t.Context(), 1, 1); !fault.Is(err, fault.Unavailable) {
		t.Errorf("got %v", err)
	}
}

// lagging is a replica that has no message yet, and calls asked for each read.
type lagging struct {
	jetstream.Stream
	asked func()
}

func (l lagging) GetMsg(context.Context, uint64, ...jetstream.GetMsgOpt) (*jetstream.RawStreamMsg, error) {
	l.asked()
	return nil, jetstream.ErrMsgNotFound
}

func TestRetriesEndWithTheirContext(t *testing.T) {
	s := &Store{cluster: &cluster{}}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reads := 0
	replica := lagging{asked: func() {
		reads++
		if reads == 3 {
			cancel()
		}
	}}
	if _, err := s.message(ctx, replica, 1); !errors.Is(err, context.Canceled) || reads != 3 {
		t.Errorf("after %d reads: %v; want 3, and no claim that the message is gone", reads, err)
	}
	if err := s.await(ctx, func() error { return nats.ErrTimeout }); !errors.Is(err, nats.ErrTimeout) {
		t.Errorf("waiting for a leader gives %v", err)
	}
}
