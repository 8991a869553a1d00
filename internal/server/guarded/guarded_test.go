package guarded

import (
	"errors"
	"log/slog"
	"path/filepath"
	"sync"
	"testing"

	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/server/worker"
	"example.com/fpm/projections"
)

func open(t *testing.T, rebuild func() error) *Projections {
	t.Helper()
	p, err := Open(filepath.Join(t.TempDir(), "projections.db"), slog.New(slog.DiscardHandler), rebuild)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(p.Close)
	return p
}

func TestThoseWhoMeetTheSameDamageShareOneRebuild(t *testing.T) {
	const users = 8
	p := open(t, func() error { return nil })
	var inside, done sync.WaitGroup
	inside.Add(users)
	for range users {
		done.Go(func() {
			err := p.Use(func() error {
				if p.Rebuilds() > 0 {
					return nil
				}
				inside.Done()
				inside.Wait()
				return kv.ErrDamaged
			})
			if err != nil {
				t.Errorf("after the rebuild: %v", err)
			}
		})
	}
	done.Wait()
	if p.Rebuilds() != 1 {
		t.Errorf("%d rebuilds", p.Rebuilds())
	}
}

func TestALookupOfNoRecordIsABugAndNoDamage(t *testing.T) {
	p := open(t, func() error { return nil })
	_, err := Get(p, func(state *projections.State) int64 { return state.Submission(7).Index })
	if !fault.Is(err, fault.Refused) || fault.From(err, 0).Code != worker.CodeInternal || p.Rebuilds() != 0 {
		t.Errorf("got %v after %d rebuilds", err, p.Rebuilds())
	}
}

func TestDamageThatOutlastsARebuildIsReported(t *testing.T) {
	p := open(t, func() error { return nil })
	err := p.Use(func() error { return kv.ErrDamaged })
	if !fault.Is(err, fault.Integrity) || p.Rebuilds() != 1 {
		t.Errorf("got %v after %d rebuilds", err, p.Rebuilds())
	}
}

func TestNothingIsAnsweredUntilARebuildSucceeds(t *testing.T) {
	failure := errors.New("synthetic failure")
	outcome := failure
	p := open(t, func() error { return outcome })
	if err := p.Rebuild(); !errors.Is(err, failure) {
		t.Errorf("the rebuild gives %v", err)
	}
	if _, err := p.Archive(); !errors.Is(err, failure) {
		t.Errorf("a read of a part of the log gives %v", err)
	}
	outcome = nil
	if _, err := p.Newest(); err != nil {
		t.Errorf("once a rebuild can succeed, a read gives %v", err)
	}
	if err := p.Flush(); err != nil {
		t.Error(err)
	}
}
