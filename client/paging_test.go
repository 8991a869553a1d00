package client_test

import (
	"errors"
	"slices"
	"testing"

	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/merkle"
)

func TestNoListingIsEndless(t *testing.T) {
	f := newFixture(t, 1)
	c := f.as("admin")
	size := c.Checkpoint().Size
	at := func(size int64, after ledger.Number) *catalog.Cursor {
		return &catalog.Cursor{At: catalog.Moment{Size: &size}, After: after}
	}
	for name, next := range map[string]func(catalog.Cursor) *catalog.Cursor{
		"the same page":      func(catalog.Cursor) *catalog.Cursor { return at(size, 1) },
		"no moment":          func(last catalog.Cursor) *catalog.Cursor { return &catalog.Cursor{After: last.After + 1} },
		"another moment":     func(last catalog.Cursor) *catalog.Cursor { return at(size-int64(last.After%2), last.After+1) },
		"a larger log":       func(last catalog.Cursor) *catalog.Cursor { return at(1<<50, last.After+1) },
		"always a page more": func(last catalog.Cursor) *catalog.Cursor { return at(size, last.After+1) },
	} {
		fpmtest.Answer(f.liar, wire.List, func(request catalog.Query) (*catalog.Page, error) {
			return &catalog.Page{Next: next(request.Cursor)}, nil
		})
		fpmtest.Answer(f.liar, wire.Sources, func(cursor catalog.Cursor) (*wire.SourcesReply, error) {
			return &wire.SourcesReply{Next: next(cursor)}, nil
		})
		f.caught("list with "+name, failure(c.Catalog.Select(f.ctx, catalog.Query{})))
		f.caught("sources with "+name, c.Catalog.Sources(f.ctx, catalog.Moment{}, nil))
	}
	for step := range int64(2) {
		fpmtest.Answer(f.liar, wire.Systems, func(request catalog.SystemsQuery) (*wire.SystemsReply, error) {
			return &wire.SystemsReply{More: true, Systems: []catalog.Attested{{Index: request.After + step}}}, nil
		})
		f.caught("always a system more", failure(c.Catalog.Systems(f.ctx, catalog.SystemsQuery{})))
	}
}

func TestAListHasOnlyWhatWasAskedFor(t *testing.T) {
	f := newFixture(t, 1)
	f.submit()
	f.submit()
	submitted := catalog.Query{Statuses: []ledger.Status{ledger.Submitted}}
	for name, lie := range map[string]func(*catalog.Page){
		"another order":  func(page *catalog.Page) { slices.Reverse(page.Views) },
		"one twice":      func(page *catalog.Page) { page.Views[1] = page.Views[0] },
		"another status": func(page *catalog.Page) { page.Views[1].Status = ledger.Withdrawn },
	} {
		fpmtest.Alter(f.liar, wire.List, lie)
		f.caught(name, failure(f.as("admin").Catalog.Select(f.ctx, submitted)))
	}
}

func TestSoundEventsInAnotherOrderAreNotTheLog(t *testing.T) {
	f := newFixture(t, 1)
	fpmtest.Alter(f.liar, wire.Entries, func(entries *[]merkle.Entry) { slices.Reverse((*entries)[1:]) })
	f.caught("the log backwards", f.as("admin").Proven.Log(f.ctx, func(merkle.Logged) error { return nil }))
}

func TestAProofIsOfTheSubmissionThatWasAskedFor(t *testing.T) {
	f := newFixture(t, 1)
	wanted, other := f.submit(), f.reviewed()
	fpmtest.Answer(f.liar, wire.Vouch, func(catalog.Ref) (*wire.Vouched, error) {
		return fpmtest.Ask(f.liar, wire.Vouch, refOf(other))
	})
	_, _, err := f.as("admin").Prove(f.ctx, refOf(wanted))
	f.caught("the proof of another", err)
}

func TestAServerThatNeverMakesSenseIsGivenUp(t *testing.T) {
	f := newFixture(t, 1)
	fpmtest.Answer(f.liar, wire.Members, func(wire.None) (*[]ledger.Member, error) { return nil, &fault.Error{} })
	if _, err := f.as("admin").Catalog.Members(f.ctx); !fault.Is(err, fault.Unavailable) {
		t.Errorf("an error of no kind gave %v, want the archive to count as unavailable", err)
	}
	fpmtest.Answer(f.liar, wire.Append, func(wire.AppendRequest) (*wire.Receipt, error) { return nil, wire.ErrUploadGone })
	if _, err := f.enrol("new", "lab"); !fault.Is(err, fault.Unavailable) || errors.Is(err, wire.ErrUploadGone) {
		t.Errorf("an upload that is always gone gave %v, want the archive to count as unavailable", err)
	}
}
