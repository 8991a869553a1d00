package service_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/signing"
	"example.com/fpm/store/blob"
	"example.com/fpm/store/merkle"
)

var ctx = context.Background()

type fixture struct {
	*fpmtest.Archive
	lab, reviewer *client.Client
}

func serve(t *testing.T) *fixture {
	a := fpmtest.New(t.TempDir(), 1).Serve()
	t.Cleanup(a.Stop)
	return &fixture{a, a.Connect("lab-a"), a.Connect("reviewer-1")}
}

// stored counts the messages in both streams and the files in scratch.
func (f *fixture) stored() string {
	js := synthetic.Must(jetstream.New(f.Server.Streams))
	count := func(name string) uint64 { return synthetic.Must(js.Stream(ctx, name)).CachedInfo().State.Msgs }
	return fmt.Sprint(count("FPM_LOG"), count("FPM_OBJECTS"), len(synthetic.Must(os.ReadDir(filepath.Join(f.Dir, "scratch")))))
}

func ban(label any) *events.Event {
	return &events.Event{
		Predicate: events.Predicate{Withdraw: &events.Withdraw{Ban: events.BanBytes, Reason: "test"}},
		Subjects:  []events.Subject{events.About(events.AboutTable, digest.Of(fmt.Append(nil, label)))},
	}
}

// hasNextStep reports whether an error has a hint, or a code for which the command line has one.
func hasNextStep(err error) bool {
	e := fault.From(err, 0)
	return e.Hint != "" || e.Code != ""
}

// A client that skips its own checks meets the same ones at the server.
func TestRefusedEventsLeaveNothing(t *testing.T) {
	f := serve(t)
	sound, large := synthetic.Table{}.Files(), synthetic.Table{Seed: 1}.WithEvidence(synthetic.Bytes(wire.MaxInline+1))
	first := synthetic.Must(fpmtest.Submit(ctx, f.lab, synthetic.Table{Seed: 2}.Files())).Event
	second := synthetic.Must(fpmtest.Submit(ctx, f.lab, synthetic.Table{Seed: 3, Rows: 12}.Files())).Event
	synthetic.Must(f.reviewer.Refresh(ctx))
	synthetic.Must(f.reviewer.Review(ctx, synthetic.Must(f.lab.Catalog.Show(ctx, second)), events.Review{Approve: true}, nil))
	before := f.stored()
	refused := func(want string, err error) {
		t.Helper()
		if !fault.Is(err, fault.Refused) || !strings.Contains(err.Error(), want) || !hasNextStep(err) {
			t.Errorf("got %v, want a refusal with %q and a hint", err, want)
		}
		if after := f.stored(); after != before {
			t.Errorf("%s: the archive went from %s to %s", want, before, after)
		}
	}
	resigned := func(change func(*events.Event), key *signing.Key, files []blob.File) error {
		event := admission.Check(sound).Event()
		synthetic.Must(f.lab.Sign(ctx, event))
		change(event)
		_, err := f.lab.Send(ctx, event, synthetic.Must(signing.Seal(event, "lab-a", key)), files)
		return err
	}
	key := f.Keys["lab-a"]
	refused("is for archive", resigned(func(e *events.Event) { e.Archive[0]++ }, key, sound))
	refused("expired", resigned(func(e *events.Event) { e.Expires = time.Now().Add(-time.Second).UnixMilli() }, key, sound))
	refused("no prefix", resigned(func(e *events.Event) { e.Seen.Root[0]++ }, key, sound))
	refused("unknown key", resigned(func(*events.Event) {}, f.Keys["lab-b"], sound))
	refused("facts are not those", resigned(func(e *events.Event) { e.Submit.Facts.Fingerprint[0]++ }, key, sound))
	refused("warnings", resigned(func(e *events.Event) { e.Submit.Findings = []events.Finding{{Message: "all is well"}} }, key, sound))
	refused("BLAKE3", resigned(func(e *events.Event) { e.Subjects[0].Digest.BLAKE3[0]++ }, key, sound))
	refused("the event says SHA-256", resigned(func(*events.Event) {}, key, synthetic.Table{Seed: 9}.Files()))
	refused("1 came with it", resigned(func(*events.Event) {}, key, sound[:1]))
	bad := synthetic.Table{Columns: map[string]any{"latency_ms": -1.0}}.Files()
	refused("latency_ms", resigned(func(e *events.Event) { e.Subjects = []events.Subject{bad[0].Subject(), bad[1].Subject()} }, key, bad))

	publish := func(c *client.Client, event *events.Event, files ...blob.File) error {
		_, err := c.Publish(ctx, event, files)
		return err
	}
	refused("lab role", publish(f.reviewer, admission.Check(large).Event(), large...))
	refused("the event says SHA-256", publish(f.lab, admission.Check(large).Event(), large[0], large[1], blob.File{Blob: blob.FromBytes(make([]byte, large[2].Size))}))
	record := blob.File{Blob: blob.FromBytes([]byte(`{"tp":8}`)), Name: "record.json", Role: events.RoleRecord}
	refused("tp: it is 8", publish(f.reviewer, &events.Event{Predicate: events.Predicate{Review: &events.Review{Approve: true, Admission: events.Serving}},
		Subjects: []events.Subject{events.About(events.AboutSubmission, first), record.Subject()}}, record))
	refused("states the coverage", publish(f.reviewer, &events.Event{Predicate: events.Predicate{Supersede: &events.Supersede{Reason: "hiding the loss"}},
		Subjects: []events.Subject{events.About(events.AboutSubmission, first), events.About(events.AboutSuccessor, second)}}))

	event := ban(1)
	bundle := synthetic.Must(f.reviewer.Sign(ctx, event))
	bundle[bytes.Index(bundle, []byte(`"sig":"`))+20] ^= 0x20 // the other letter case, or no longer base64
	_, err := f.reviewer.Send(ctx, event, bundle, nil)
	refused("", err)
}

func TestLargeFilesComeBackAndEqualBytesAreStoredOnce(t *testing.T) {
	f := serve(t)
	evidence := synthetic.Bytes(5<<20 + 123)
	for seed := range uint64(2) {
		receipt := synthetic.Must(fpmtest.Submit(ctx, f.lab, synthetic.Table{Seed: seed}.WithEvidence(evidence)))
		files := synthetic.Must(inspect.Fetch(ctx, f.reviewer.ForInspection(), synthetic.Must(f.reviewer.Proven.Event(ctx, receipt.Event)).Files()))
		if !bytes.Equal(synthetic.Must(files[2].Bytes(1<<30)), evidence) {
			t.Error("the evidence came back changed")
		}
		inspect.Release(files)
	}
	synthetic.Must(fpmtest.Submit(ctx, f.lab, synthetic.Table{Seed: 3}.WithEvidence(nil)))
	objects := synthetic.Must(synthetic.Must(jetstream.New(f.Server.Streams)).Stream(ctx, "FPM_OBJECTS"))
	if stored := objects.CachedInfo().State.Bytes; stored > 6<<20 {
		t.Errorf("%d bytes are stored", stored)
	}
	synthetic.Must(audit.Run(ctx, f.reviewer, audit.Options{Deep: true}))
}

func TestOnlyOldFilesOfNoEventAreReclaimed(t *testing.T) {
	f := serve(t)
	synthetic.Must(fpmtest.Submit(ctx, f.lab, synthetic.Table{}.WithEvidence(synthetic.Bytes(3<<20))))
	other, claimed := f.Backdoor(), f.stored()
	defer other.Close()
	other.Strand([]byte("of no event"))
	if other.Reclaim(time.Now().Add(-time.Hour)); f.stored() == claimed {
		t.Error("a file was deleted whose event could still land")
	}
	if other.Reclaim(time.Now()); f.stored() != claimed {
		t.Errorf("%s messages are left, of which %s are claimed", f.stored(), claimed)
	}
	synthetic.Must(audit.Run(ctx, f.reviewer, audit.Options{Deep: true}))
}

// Tables that arrive together share messages, and some of them lose to their twins after they were stored.
func TestALoserTakesNoFileOfItsNeighboursAway(t *testing.T) {
	f := serve(t)
	labs := []*client.Client{f.lab, f.Connect("lab-b")}
	var senders sync.WaitGroup
	for i := range uint64(60) {
		senders.Go(func() { _, _ = fpmtest.Submit(ctx, labs[i%2], synthetic.Table{Seed: i / 2}.Files()) })
	}
	senders.Wait()
	if views := synthetic.Must(f.reviewer.Catalog.Select(ctx, catalog.Query{})); len(views) < 30 {
		t.Errorf("%d of 30 tables landed", len(views))
	}
	synthetic.Must(0, os.RemoveAll(filepath.Join(f.Dir, "public", "objects")))
	synthetic.Must(f.reviewer.Refresh(ctx))
	synthetic.Must(audit.Run(ctx, f.reviewer, audit.Options{Deep: true}))
}

func TestConcurrentEventsEachGetOneIndex(t *testing.T) {
	f := serve(t)
	const n = 1500
	indexes := make([][2]int64, n)
	var senders sync.WaitGroup
	for i := range n {
		event := ban(i)
		bundle := synthetic.Must(f.reviewer.Sign(ctx, event))
		for copy := range 2 {
			senders.Go(func() { indexes[i][copy] = synthetic.Must(f.reviewer.Send(ctx, event, bundle, nil)).Index })
		}
	}
	senders.Wait()
	distinct := map[int64]bool{}
	for _, pair := range indexes {
		if distinct[pair[0]] = true; pair[0] != pair[1] {
			t.Fatalf("one event got the indexes %v", pair)
		}
	}
	listed := 0
	synthetic.Must(0, f.lab.Catalog.Sources(ctx, catalog.Moment{}, func(client.Source) error { listed++; return nil }))
	if result := synthetic.Must(audit.Run(ctx, f.lab, audit.Options{Deep: false})); len(distinct) != n || result.Events[events.KindWithdraw] != n || listed != n {
		t.Errorf("%d indexes, %v logged, %d withdrawn", len(distinct), result.Events, listed)
	}
}

// This is also what a lost acknowledgement looks like: the stream holds a pack that the server does not know of.
func TestTheLoserOfARaceCatchesUpAndDecidesAgain(t *testing.T) {
	f := serve(t)
	event := ban(1)
	bundle := synthetic.Must(f.reviewer.Sign(ctx, event))
	other := f.Backdoor()
	defer other.Close()
	head := other.Append(fpmtest.Entry(event.ID, bundle))
	if receipt := synthetic.Must(f.reviewer.Send(ctx, event, bundle, nil)); receipt.Index != head.Size-1 || receipt.Event != event.ID {
		t.Errorf("got %+v, want the event at %d", receipt, head.Size-1)
	}
	files := synthetic.Table{}.Files()
	event = ban(2)
	event.Subjects[0].Digest.SHA256 = files[0].SHA256
	bundle = synthetic.Must(f.reviewer.Sign(ctx, event))
	other.Append(fpmtest.Entry(event.ID, bundle))
	if _, err := fpmtest.Submit(ctx, f.lab, files); err == nil || !strings.Contains(err.Error(), "is withdrawn") {
		t.Errorf("the submission that lost to a withdrawal gives %v", err)
	}
	synthetic.Must(audit.Run(ctx, f.lab, audit.Options{Deep: true}))
}

func TestAuditCatchesAServerThatHoldsTheLogKey(t *testing.T) {
	f := serve(t)
	event := ban(1)
	bundle := synthetic.Must(f.reviewer.Sign(ctx, event))
	// The forgery has a real statement and another event's signature, so a rebuild takes it for an inspected event.
	other := synthetic.Must(f.reviewer.Sign(ctx, ban(2)))
	cut := func(b []byte) int { return bytes.Index(b, []byte(`"sig"`)) }
	backdoor := f.Backdoor()
	defer backdoor.Close()
	backdoor.Append(fpmtest.Entry(event.ID, append(bundle[:cut(bundle)], other[cut(other):]...)))
	synthetic.Must(f.lab.Operator.Rebuild(ctx))
	_, err := audit.Run(ctx, f.lab, audit.Options{Deep: false})
	if !fault.Is(err, fault.Integrity) || !strings.Contains(err.Error(), "event 7") || !strings.Contains(err.Error(), "signature") {
		t.Errorf("the audit gives %v", err)
	}
	if _, err := audit.Verify(ctx, f.lab, catalog.Ref(event.ID.String()), nil); !fault.Is(err, fault.Integrity) {
		t.Errorf("verify gives %v", err)
	}
}

func TestALogThatBreaksTheRulesIsNeverReplayed(t *testing.T) {
	for want, forge := range map[string]func(*fixture) []merkle.Entry{
		"reviewer role": func(f *fixture) []merkle.Entry {
			event := ban(1)
			bundle := synthetic.Must(f.lab.Sign(ctx, event))
			return []merkle.Entry{fpmtest.Entry(event.ID, bundle)}
		},
		"repeats event 7": func(f *fixture) []merkle.Entry {
			event := ban(1)
			bundle := synthetic.Must(f.reviewer.Sign(ctx, event))
			return []merkle.Entry{fpmtest.Entry(event.ID, bundle), fpmtest.Entry(event.ID, bundle)}
		},
		"time is before": func(f *fixture) []merkle.Entry {
			event := ban(1)
			bundle := synthetic.Must(f.reviewer.Sign(ctx, event))
			entry := fpmtest.Entry(event.ID, bundle)
			entry.Leaf.Time = 1
			return []merkle.Entry{entry}
		},
		"its bundle holds event": func(f *fixture) []merkle.Entry {
			return []merkle.Entry{fpmtest.Entry(digest.Of(nil), synthetic.Must(f.reviewer.Sign(ctx, ban(1))))}
		},
	} {
		f := serve(t)
		backdoor := f.Backdoor()
		backdoor.Append(forge(f)...)
		backdoor.Close()
		if _, err := f.lab.Operator.Rebuild(ctx); !fault.Is(err, fault.Integrity) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an integrity failure with %q", err, want)
		}
		if _, err := f.lab.Catalog.Members(ctx); !fault.Is(err, fault.Integrity) {
			t.Errorf("%s: the archive answers from a part of its log: %v", want, err)
		}
	}
}

func TestAForkIsRefused(t *testing.T) {
	a := fpmtest.New(t.TempDir(), 1)
	twin := *a
	twin.Dir = filepath.Join(a.Root, "twin")
	synthetic.Must(0, os.CopyFS(twin.Dir, os.DirFS(a.Dir)))
	for member, archive := range map[string]*fpmtest.Archive{"reviewer-1": a, "reviewer-2": &twin} {
		c := archive.Connect(member)
		synthetic.Must(c.Publish(ctx, ban(member), nil))
		synthetic.Must(0, c.Close(ctx))
	}
	if _, err := twin.Open(ctx, twin.Options("reviewer-1")); !fault.Is(err, fault.Integrity) {
		t.Errorf("got %v", err)
	}
	if saved := synthetic.Must(filepath.Glob(filepath.Join(a.Root, "home-reviewer-1/archives/*/conflict-*"))); len(saved) != 1 {
		t.Errorf("the evidence is %v", saved)
	}
}

func TestClientsCannotReachTheStreams(t *testing.T) {
	f := serve(t)
	before := f.stored()
	conn := synthetic.Must(wire.Connect(f.Server.URL, nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {})))
	victim := f.Link()
	defer victim.Close()
	overheard := make(chan *nats.Msg, 100)
	for _, subject := range []string{">", "_INBOX.>", wire.Subjects, wire.Inbox(victim.ID) + ".>"} {
		synthetic.Must(conn.ChanSubscribe(subject, overheard))
	}
	synthetic.Must(victim.ChanSubscribe(wire.Inbox(victim.ID)+".planted", overheard))
	synthetic.Must(0, errors.Join(conn.Flush(), victim.Flush()))
	synthetic.Must(wire.Hello.Once(ctx, victim, wire.HelloRequest{}))
	synthetic.Must(0, conn.PublishRequest(wire.Subject("hello", conn.ID), wire.Inbox(victim.ID)+".planted", nil))
	synthetic.Must(0, conn.PublishRequest(wire.Subject("hello", victim.ID), wire.Inbox(victim.ID)+".planted", nil))
	defer conn.Close()
	synthetic.Must(0, conn.Publish("fpm.log", []byte("x")))
	synthetic.Must(0, conn.PublishRequest("$JS.API.STREAM.DELETE.FPM_LOG", "_INBOX.x", nil))
	synthetic.Must(0, conn.PublishRequest(wire.Subject("hello", conn.ID), "fpm.log", nil))
	for _, subject := range []string{"append", "list", "unknown"} {
		if reply := synthetic.Must(conn.Request(wire.Subject(subject, conn.ID), []byte("\xffnonsense"), 5*time.Second)); !bytes.Contains(reply.Data, []byte("Hint")) {
			t.Errorf("%s answers nonsense with %q", subject, reply.Data)
		}
	}
	if synthetic.Must(0, victim.Flush()); len(overheard) > 0 {
		t.Errorf("a message on %s reached another client", (<-overheard).Subject)
	}
	if after := f.stored(); after != before {
		t.Errorf("the archive went from %s to %s", before, after)
	}
}
