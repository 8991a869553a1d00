package queries

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/server/servertest"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/merkle"
)

// The log has the genesis, two enrolments, two tables, and the ban of one that was never submitted.
const firstTable, logSize = 3, 6

// alone is the queries with no other part of the server.
type alone struct {
	*servertest.Rig
	*Queries
	tables []*events.Event
}

func newAlone(t *testing.T) *alone {
	t.Helper()
	r := servertest.New(t)
	log := r.StartedLog()
	a := &alone{Rig: r, Queries: New(t.Context(), r.Projections, log)}
	for seed := range uint64(2) {
		a.tables = append(a.tables, log.Submit(synthetic.Table{Seed: seed}.Files()))
	}
	r.Commit(log, r.Sign(servertest.Reviewer, servertest.BanOfBytes("bare")))
	return a
}

func budget() *Budget { return NewBudget(make(Cores, 1), nil, func() error { return nil }) }

func at(size int64) catalog.Moment { return catalog.Moment{Size: &size} }

func TestProofsHoldAgainstTheCheckpointOfTheGreeting(t *testing.T) {
	a := newAlone(t)
	hello, err := a.Hello(wire.HelloRequest{Key: a.tables[0].Signer.Credential})
	a.Check(err)
	if hello.Member.Name != servertest.Lab || !bytes.Equal(hello.Genesis, a.Genesis.Bundle) {
		t.Errorf("the greeting is for %q, or of another archive", hello.Member.Name)
	}
	checkpoint, err := a.Signer().Open(hello.Checkpoint)
	a.Check(err)
	for index := range int64(logSize) {
		proven, err := a.Prove(wire.ProveRequest{Index: index, Size: logSize})
		a.Check(err)
		if !checkpoint.Includes(index, proven.Entry.Leaf, proven.Proof) {
			t.Errorf("the proof of entry %d fails", index)
		}
	}
	seen := a.tables[1].Seen
	proof, err := a.Consistency(wire.Range{From: seen.Size, To: logSize})
	a.Check(err)
	if !checkpoint.Extends(merkle.Checkpoint{Size: seen.Size, Root: seen.Root}, *proof) {
		t.Error("the proof of consistency fails")
	}
}

func TestAMomentShowsOnlyWhatTheLogHadThen(t *testing.T) {
	a := newAlone(t)
	for size, want := range map[int64]int{firstTable: 0, firstTable + 1: 1, firstTable + 2: 2} {
		page, err := a.List(budget(), catalog.Query{Cursor: catalog.Cursor{At: at(size)}, Where: "rows.decode > 0"})
		a.Check(err)
		if len(page.Views) != want || page.Next != nil {
			t.Errorf("at %d events it lists %d tables, want %d", size, len(page.Views), want)
		}
	}
	for size, want := range map[int64]int{logSize - 1: 0, logSize: 1} {
		sources, err := a.Sources(budget(), catalog.Cursor{At: at(size), After: 2})
		a.Check(err)
		if len(sources.Sources) != want {
			t.Errorf("at %d events, %d sources follow the tables, want %d", size, len(sources.Sources), want)
		}
	}
	size, err := a.SizeAt(catalog.Moment{Time: new(time.Now().Add(time.Hour).UnixMilli())})
	if err != nil || *size != logSize {
		t.Errorf("in an hour the log has %d events: %v", *size, err)
	}
}

func TestAnEventAndItsSubmissionAreFoundByItsID(t *testing.T) {
	a := newAlone(t)
	id := a.tables[1].ID
	found, err := a.Find(budget(), catalog.Lookup{Ref: catalog.Ref(id.Short()), Reproductions: true})
	if err != nil || found.View.ID != id.String() {
		t.Errorf("it finds %+v, %v", found, err)
	}
	if event, err := a.Event(t.Context(), id); err != nil || event.ID != id {
		t.Errorf("it reads %+v, %v", event, err)
	}
	members, err := a.Members(budget(), wire.None{})
	if err != nil || len(*members) != len(a.Keys) {
		t.Errorf("the members are %v, %v", members, err)
	}
	if governance, err := a.Governance(wire.None{}); err != nil || governance.Archive.ID != a.Genesis.Event.ID {
		t.Errorf("the settings are %+v, %v", governance, err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func TestWhatTheArchiveNeverHadIsRefused(t *testing.T) {
	a := newAlone(t)
	future := at(logSize + 1)
	for name, err := range map[string]error{
		"size":        errorOf(a.SizeAt(at(-1))),
		"list":        errorOf(a.List(budget(), catalog.Query{Cursor: catalog.Cursor{At: future}})),
		"sources":     errorOf(a.Sources(budget(), catalog.Cursor{At: future})),
		"overview at": errorOf(a.Overview(budget(), wire.OverviewRequest{At: future})),
		"until":       errorOf(a.Overview(budget(), wire.OverviewRequest{Until: future})),
		"since":       errorOf(a.Overview(budget(), wire.OverviewRequest{Since: &future})),
		"policies":    errorOf(a.Policies(t.Context(), logSize+1)),
		"event":       errorOf(a.Event(t.Context(), digest.Of(nil))),
		"member":      errorOf(a.Systems(budget(), catalog.SystemsQuery{Member: "nobody"})),
		"no files":    errorOf(a.DryRun(budget(), wire.DryRunRequest{})),
	} {
		if !fault.Is(err, fault.Refused) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestAStatusNoteIsSignedForASubmissionWithItsProvenance(t *testing.T) {
	a := newAlone(t)
	vouch := func(id digest.Digest) (*wire.Vouched, error) {
		cosigned := func() ([]byte, error) { return a.Newest().Note, nil }
		return a.Vouch(catalog.Ref(id.String()), cosigned, func(ledger.Archive) (merkle.Signer, error) { return a.Signer(), nil })
	}
	vouched, err := vouch(a.tables[0].ID)
	a.Check(err)
	if _, err := a.Signer().OpenNote(vouched.Word, logSize); err != nil {
		t.Errorf("the note does not open: %v", err)
	}
	const labEnrolled = 1
	if !slices.Contains(vouched.Indexes, labEnrolled) || slices.Max(vouched.Indexes) != firstTable {
		t.Errorf("the provenance is %v", vouched.Indexes)
	}
	for _, label := range []string{"bare", "unknown"} {
		if _, err := vouch(digest.Of([]byte(label))); !fault.Is(err, fault.Refused) {
			t.Errorf("the %s table gives %v", label, err)
		}
	}
}

func TestALongReadNeedsACoreAndEndsInTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cores := make(Cores, 1)
		var reason error
		b := NewBudget(cores, nil, func() error { return reason })
		if err := b.proceed(); err != nil || len(cores) != 0 {
			t.Errorf("a short read took a core, or failed: %v", err)
		}
		time.Sleep(timeSlice)
		if err := b.proceed(); err != nil || len(cores) != 1 {
			t.Errorf("a long read took no core: %v", err)
		}
		reason = errors.New("synthetic: the client has left")
		time.Sleep(timeSlice)
		if err := b.proceed(); !errors.Is(err, reason) {
			t.Errorf("an unwanted read gives %v", err)
		}
		time.Sleep(readTime)
		if err := b.proceed(); !errors.Is(err, errTooSlow) || len(cores) != 0 {
			t.Errorf("an endless read gives %v, with %d cores taken", err, len(cores))
		}
	})
}
