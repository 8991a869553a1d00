package copies

import (
	"context"
	"errors"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/trace"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/server/servertest"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections"
	"example.com/fpm/store/blob"
)

// archive has the events that were submitted, and their files.
type archive struct {
	Archive
	log    *servertest.Log
	events map[digest.Digest]*events.Event
}

func (a archive) Event(_ context.Context, id digest.Digest) (*events.Event, error) {
	return a.events[id], nil
}
func (a archive) Holds(object digest.Digest) bool { return a.log.Holds(object) }

func (a archive) File(ctx context.Context, file events.Subject) (*blob.Blob, error) {
	return a.log.File(ctx, file)
}

// alone is the index with no other part of the server. Its tables are logged unindexed, as by another server.
type alone struct {
	*servertest.Rig
	index   *Index
	archive archive
}

func newAlone(t *testing.T) *alone {
	t.Helper()
	r := servertest.New(t)
	stored := archive{log: r.StartedLog(), events: map[digest.Digest]*events.Event{}}
	return &alone{Rig: r, index: NewIndex(r.Workers, r.Projections, stored), archive: stored}
}

func (a *alone) submit(table synthetic.Table) *events.Event {
	event := a.archive.log.Submit(table.Files())
	a.archive.events[event.ID] = event
	return event
}

func (a *alone) ban(submission *events.Event) servertest.Signed {
	return a.Sign(servertest.Reviewer, &events.Event{
		Predicate: events.Predicate{Withdraw: &events.Withdraw{Ban: events.BanMeasurements, Reason: "synthetic"}},
		Subjects:  []events.Subject{events.About(events.AboutSubmission, submission.ID)},
	})
}

func (a *alone) screen(ban servertest.Signed) (*Guard, error) {
	guard, err := a.index.GuardForBan(ban.Event)
	a.Check(err)
	return guard, guard.Screen()
}

func (a *alone) check(guard *Guard) error {
	return a.Projections.View(func(_ *kv.Tx, state *projections.State) error { return guard.Check(state) })
}

var (
	original  = synthetic.Table{Seed: 1}
	unrelated = synthetic.Table{Seed: 2}
	// nearCopy has all the rows of original but one.
	nearCopy = synthetic.Table{Seed: 1, Columns: document.Object{"latency_ms": synthetic.At(0, 0.125)}}
)

func traceOf(table synthetic.Table) trace.Trace {
	return trace.Of(admission.Check(table.Files()).Points)
}

func wanted() error { return nil }

func TestABanIsRefusedWhileACopyIsLive(t *testing.T) {
	a := newAlone(t)
	first := a.submit(original)
	a.submit(unrelated)
	guard, err := a.screen(a.ban(first))
	a.Check(err)
	a.Check(a.check(guard))

	copied := a.submit(nearCopy)
	if err := a.check(guard); !errors.Is(err, wire.ErrBusy) {
		t.Errorf("a search from before the copy gives %v", err)
	}
	guard, err = a.screen(a.ban(first))
	if !fault.Is(err, fault.Refused) || guard.FoundPlainCopy() {
		t.Errorf("a new search gives %v", err)
	}
	reply, err := a.index.DryRun(wire.CopiesRequest{Targets: events.Select([]int64{1}), Ban: events.BanMeasurements}, wanted)
	a.Check(err)
	if len(reply.Copies) != 1 || reply.Copies[0].ID != copied.ID || reply.Copies[0].Of != first.ID {
		t.Errorf("the copies are %+v", reply.Copies)
	}
}

func TestManyTargetsAreComparedByTheirSamples(t *testing.T) {
	a := newAlone(t)
	var targets []int64
	for seed := range uint64(fewTargets + 1) {
		a.submit(synthetic.Table{Seed: seed})
		targets = append(targets, int64(len(targets)+1))
	}
	copied := a.submit(nearCopy)
	a.submit(synthetic.Table{Seed: 1000})
	reply, err := a.index.DryRun(wire.CopiesRequest{Targets: events.Select(targets), Ban: events.BanMeasurements}, wanted)
	a.Check(err)
	if len(reply.Copies) != 1 || reply.Copies[0].ID != copied.ID {
		t.Errorf("the copies are %+v", reply.Copies)
	}
}

func TestATableThatCannotBeReadIsNeverTakenForNoCopy(t *testing.T) {
	a := newAlone(t)
	first, lost := a.submit(original), a.submit(unrelated)
	delete(a.archive.log.Files, lost.MainFile().Digest.SHA256)
	if _, err := a.screen(a.ban(first)); !fault.Is(err, fault.Refused) {
		t.Errorf("a ban beside it gives %v", err)
	}
	if _, err := a.screen(a.ban(lost)); !fault.Is(err, fault.Integrity) {
		t.Errorf("its own ban gives %v", err)
	}
}

func TestANewTableMeetsTheBannedRowsAndAnyLaterBan(t *testing.T) {
	a := newAlone(t)
	first := a.submit(original)
	guard := a.index.NewGuard()
	a.Check(guard.NoteBans())
	a.Check(a.check(guard))
	a.Commit(a.archive.log, a.ban(first))
	if err := a.check(guard); !errors.Is(err, wire.ErrBusy) {
		t.Errorf("an inspection from before the ban gives %v", err)
	}

	sharers, err := a.index.Sharers(t.Context(), wire.Probe{Sample: inspect.SampleOf(traceOf(nearCopy))})
	a.Check(err)
	if len(sharers) != 1 || sharers[0].Submission.ID != first.ID {
		t.Errorf("a copy shares rows with %+v", sharers)
	}
	sharers, err = a.index.Sharers(t.Context(), wire.Probe{Sample: inspect.SampleOf(traceOf(unrelated)), Source: first.ID})
	a.Check(err)
	if len(sharers) != 1 || !sharers[0].IsSource {
		t.Errorf("a table that declares it as its source is compared with %+v", sharers)
	}
}

func TestATableThatComesWithItsBanMayLeaveNoCopyLive(t *testing.T) {
	a := newAlone(t)
	a.submit(nearCopy)
	guard := a.index.NewGuard()
	guard.Trace = traceOf(unrelated)
	a.Check(guard.ScreenOwnBan())
	guard.Trace = traceOf(original)
	if err := guard.ScreenOwnBan(); !fault.Is(err, fault.Refused) {
		t.Errorf("got %v", err)
	}
	request := wire.CopiesRequest{Outside: new(inspect.SampleOf(guard.Trace))}
	if reply, err := a.index.DryRun(request, wanted); err != nil || len(reply.Copies) != 1 {
		t.Errorf("its dry run gives %+v, %v", reply, err)
	}
	left := errors.New("synthetic: the client has left")
	if _, err := a.index.DryRun(request, func() error { return left }); !errors.Is(err, left) {
		t.Errorf("an unwanted dry run gives %v", err)
	}
}

func TestARedactionMustLeaveTheTrueTrace(t *testing.T) {
	a := newAlone(t)
	submission := a.submit(original)
	table := submission.MainFile().Digest.SHA256
	redaction := &events.Event{
		Predicate: events.Predicate{Redact: &events.Redact{Reason: "synthetic"}},
		Subjects:  []events.Subject{events.About(events.AboutFile, table)},
	}
	if err := a.index.CheckTraces(redaction); !fault.Is(err, fault.Refused) {
		t.Errorf("with no trace: %v", err)
	}
	file, err := inspect.TraceFile(t.Context(), a.index, submission.ID, table)
	a.Check(err)
	redaction.Subjects = append(redaction.Subjects, file.Subject())
	a.Check(a.index.CheckTraces(redaction))
}
