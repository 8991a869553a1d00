package client_test

import (
	"errors"
	"slices"
	"testing"

	"example.com/fpm/internal/api"
	"example.com/fpm/internal/archivetest"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/replay"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/store"
)

func TestNoListingIsEndless(t *testing.T) {
	f := newFixture(t, 1)
	c := f.as("admin")
	size := c.Checkpoint().Size
	at := func(size int64, after ledger.Number) *api.Cursor {
		return &api.Cursor{At: api.Moment{Size: &size}, After: after}
	}
	for name, next := range map[string]func(api.Cursor) *api.Cursor{
		"the same page":      func(api.Cursor) *api.Cursor { return at(size, 1) },
		"no moment":          func(last api.Cursor) *api.Cursor { return &api.Cursor{After: last.After + 1} },
		"another moment":     func(last api.Cursor) *api.Cursor { return at(size-int64(last.After%2), last.After+1) },
		"a larger log":       func(last api.Cursor) *api.Cursor { return at(1<<50, last.After+1) },
		"always a page more": func(last api.Cursor) *api.Cursor { return at(size, last.After+1) },
	} {
		archivetest.Answer(f.liar, api.List, func(request api.ListRequest) (*api.ListReply, error) {
			return &api.ListReply{Next: next(request.Cursor)}, nil
		})
		archivetest.Answer(f.liar, api.Sources, func(cursor api.Cursor) (*api.SourcesReply, error) {
			return &api.SourcesReply{Next: next(cursor)}, nil
		})
		f.caught("list with "+name, failure(c.Select(f.ctx, api.ListRequest{})))
		f.caught("sources with "+name, c.Sources(f.ctx, api.Moment{}, nil))
	}
	for step := range int64(2) {
		archivetest.Answer(f.liar, api.Systems, func(request api.SystemsRequest) (*api.SystemsReply, error) {
			return &api.SystemsReply{More: true, Systems: []projections.Attested{{Index: request.After + step}}}, nil
		})
		f.caught("always a system more", failure(c.Systems(f.ctx, api.SystemsRequest{})))
	}
}

func TestAListHasOnlyWhatWasAskedFor(t *testing.T) {
	f := newFixture(t, 1)
	f.submit()
	f.submit()
	submitted := api.ListRequest{Statuses: []ledger.Status{ledger.Submitted}}
	for name, lie := range map[string]func(*api.ListReply){
		"another order":  func(page *api.ListReply) { slices.Reverse(page.Views) },
		"one twice":      func(page *api.ListReply) { page.Views[1] = page.Views[0] },
		"another status": func(page *api.ListReply) { page.Views[1].Status = ledger.Withdrawn },
	} {
		archivetest.Alter(f.liar, api.List, lie)
		f.caught(name, failure(f.as("admin").Select(f.ctx, submitted)))
	}
}

func TestSoundEventsInAnotherOrderAreNotTheLog(t *testing.T) {
	f := newFixture(t, 1)
	archivetest.Alter(f.liar, api.Entries, func(entries *[]store.Entry) { slices.Reverse((*entries)[1:]) })
	f.caught("the log backwards", f.as("admin").Log(f.ctx, func(replay.Logged) error { return nil }))
}

func TestAProofIsOfTheSubmissionThatWasAskedFor(t *testing.T) {
	f := newFixture(t, 1)
	wanted, other := f.submit(), f.reviewed()
	archivetest.Answer(f.liar, api.Vouch, func(projections.Ref) (*api.Vouched, error) {
		return archivetest.Ask(f.liar, api.Vouch, refOf(other))
	})
	_, _, err := f.as("admin").Prove(f.ctx, refOf(wanted))
	f.caught("the proof of another", err)
}

func TestAServerThatNeverMakesSenseIsGivenUp(t *testing.T) {
	f := newFixture(t, 1)
	archivetest.Answer(f.liar, api.Members, func(api.None) (*[]ledger.Member, error) { return nil, &fault.Error{} })
	if _, err := f.as("admin").Members(f.ctx); !fault.Is(err, fault.Unavailable) {
		t.Errorf("an error of no kind gave %v, want the archive to count as unavailable", err)
	}
	archivetest.Answer(f.liar, api.Append, func(api.AppendRequest) (*api.Receipt, error) { return nil, api.ErrUploadGone })
	if _, err := f.enrol("new", "lab"); !fault.Is(err, fault.Unavailable) || errors.Is(err, api.ErrUploadGone) {
		t.Errorf("an upload that is always gone gave %v, want the archive to count as unavailable", err)
	}
}
