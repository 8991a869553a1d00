package client_test

import (
	"errors"
	"slices"
	"testing"

	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/replay"
	"example.com/fpm/store"
)

func TestNoListingIsEndless(t *testing.T) {
	f := newFixture(t, 1)
	c := f.as("admin")
	size := c.Checkpoint().Size
	at := func(size int64, after ledger.Number) *wire.Cursor {
		return &wire.Cursor{At: wire.Moment{Size: &size}, After: after}
	}
	for name, next := range map[string]func(wire.Cursor) *wire.Cursor{
		"the same page":      func(wire.Cursor) *wire.Cursor { return at(size, 1) },
		"no moment":          func(last wire.Cursor) *wire.Cursor { return &wire.Cursor{After: last.After + 1} },
		"another moment":     func(last wire.Cursor) *wire.Cursor { return at(size-int64(last.After%2), last.After+1) },
		"a larger log":       func(last wire.Cursor) *wire.Cursor { return at(1<<50, last.After+1) },
		"always a page more": func(last wire.Cursor) *wire.Cursor { return at(size, last.After+1) },
	} {
		fpmtest.Answer(f.liar, wire.List, func(request wire.ListRequest) (*wire.ListReply, error) {
			return &wire.ListReply{Next: next(request.Cursor)}, nil
		})
		fpmtest.Answer(f.liar, wire.Sources, func(cursor wire.Cursor) (*wire.SourcesReply, error) {
			return &wire.SourcesReply{Next: next(cursor)}, nil
		})
		f.caught("list with "+name, failure(c.Select(f.ctx, wire.ListRequest{})))
		f.caught("sources with "+name, c.Sources(f.ctx, wire.Moment{}, nil))
	}
	for step := range int64(2) {
		fpmtest.Answer(f.liar, wire.Systems, func(request wire.SystemsRequest) (*wire.SystemsReply, error) {
			return &wire.SystemsReply{More: true, Systems: []projections.Attested{{Index: request.After + step}}}, nil
		})
		f.caught("always a system more", failure(c.Systems(f.ctx, wire.SystemsRequest{})))
	}
}

func TestAListHasOnlyWhatWasAskedFor(t *testing.T) {
	f := newFixture(t, 1)
	f.submit()
	f.submit()
	submitted := wire.ListRequest{Statuses: []ledger.Status{ledger.Submitted}}
	for name, lie := range map[string]func(*wire.ListReply){
		"another order":  func(page *wire.ListReply) { slices.Reverse(page.Views) },
		"one twice":      func(page *wire.ListReply) { page.Views[1] = page.Views[0] },
		"another status": func(page *wire.ListReply) { page.Views[1].Status = ledger.Withdrawn },
	} {
		fpmtest.Alter(f.liar, wire.List, lie)
		f.caught(name, failure(f.as("admin").Select(f.ctx, submitted)))
	}
}

func TestSoundEventsInAnotherOrderAreNotTheLog(t *testing.T) {
	f := newFixture(t, 1)
	fpmtest.Alter(f.liar, wire.Entries, func(entries *[]store.Entry) { slices.Reverse((*entries)[1:]) })
	f.caught("the log backwards", f.as("admin").Log(f.ctx, func(replay.Logged) error { return nil }))
}

func TestAProofIsOfTheSubmissionThatWasAskedFor(t *testing.T) {
	f := newFixture(t, 1)
	wanted, other := f.submit(), f.reviewed()
	fpmtest.Answer(f.liar, wire.Vouch, func(projections.Ref) (*wire.Vouched, error) {
		return fpmtest.Ask(f.liar, wire.Vouch, refOf(other))
	})
	_, _, err := f.as("admin").Prove(f.ctx, refOf(wanted))
	f.caught("the proof of another", err)
}

func TestAServerThatNeverMakesSenseIsGivenUp(t *testing.T) {
	f := newFixture(t, 1)
	fpmtest.Answer(f.liar, wire.Members, func(wire.None) (*[]ledger.Member, error) { return nil, &fault.Error{} })
	if _, err := f.as("admin").Members(f.ctx); !fault.Is(err, fault.Unavailable) {
		t.Errorf("an error of no kind gave %v, want the archive to count as unavailable", err)
	}
	fpmtest.Answer(f.liar, wire.Append, func(wire.AppendRequest) (*wire.Receipt, error) { return nil, wire.ErrUploadGone })
	if _, err := f.enrol("new", "lab"); !fault.Is(err, fault.Unavailable) || errors.Is(err, wire.ErrUploadGone) {
		t.Errorf("an upload that is always gone gave %v, want the archive to count as unavailable", err)
	}
}
