package replay_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/projections/replay"
	"example.com/fpm/signing"
	"example.com/fpm/store/merkle"
)

// syntheticLog has bundles that are only their own index, for openPlain.
func syntheticLog(size int) []merkle.Entry {
	entries := make([]merkle.Entry, size)
	for i := range entries {
		bundle := fmt.Append(nil, i)
		sum := digest.Of(bundle)
		entries[i] = merkle.Entry{Index: int64(i), Leaf: merkle.Leaf{Event: sum, Bundle: sum}, Bundle: bundle}
	}
	return entries
}

func openPlain(bundle []byte) (*events.Event, error) {
	return &events.Event{ID: digest.Of(bundle)}, nil
}

func rangeOf(entries []merkle.Entry) replay.Range {
	return func(_ context.Context, from, to int64) ([]merkle.Entry, error) { return entries[from:to], nil }
}

// run replays a whole log, checks that it comes in order, and counts the entries that were applied.
func run(t *testing.T, entries []merkle.Entry, open replay.Opener, applied *atomic.Int64) error {
	t.Helper()
	next := replay.Groups(rangeOf(entries), 0, int64(len(entries)))
	return replay.Run(t.Context(), next, open, func(batch *replay.Batch) error {
		return batch.Each(func(entry merkle.Entry, event *events.Event) error {
			if entry.Index != applied.Load() || event.ID != entry.Leaf.Event {
				t.Errorf("entry %d comes with event %s where %d is due", entry.Index, event.ID.Short(), applied.Load())
			}
			applied.Add(1)
			return nil
		})
	})
}

func TestAllBeforeABadEntryIsAppliedAndNothingAfter(t *testing.T) {
	const size, bad = 1000, 700
	for want, spoil := range map[string]func(*merkle.Entry){
		"does not have the digest in its leaf": func(e *merkle.Entry) { e.Bundle = []byte("other") },
		"its bundle holds event":               func(e *merkle.Entry) { e.Leaf.Event = digest.Of(nil) },
	} {
		entries := syntheticLog(size)
		spoil(&entries[bad])
		var applied atomic.Int64
		err := run(t, entries, openPlain, &applied)
		if !fault.Is(err, fault.Integrity) || !strings.Contains(err.Error(), want) || applied.Load() != bad {
			t.Errorf("got %v after %d entries, want %q after %d", err, applied.Load(), want, bad)
		}
	}
}

func TestAnEntryWaitsForTheTrustedRootThatAnEarlierOneBrings(t *testing.T) {
	const size = 600
	// Entry 300 can be opened once so many have been applied. It cannot bring its own root.
	for needed, want := range map[int64]int64{0: size, 10: size, 300: size, 301: 300} {
		var applied atomic.Int64
		open := func(bundle []byte) (*events.Event, error) {
			if string(bundle) == "300" && applied.Load() < needed {
				return nil, signing.ErrUnknownRoot
			}
			return openPlain(bundle)
		}
		err := run(t, syntheticLog(size), open, &applied)
		if applied.Load() != want || fault.Is(err, fault.Integrity) != (want < size) {
			t.Errorf("with a root after %d entries, %d are applied, want %d: %v", needed, applied.Load(), want, err)
		}
	}
}

func TestGroupsEndWhereThoseOfAPublicTreeDo(t *testing.T) {
	next := replay.Groups(rangeOf(syntheticLog(600)), 250, 520)
	var lengths []int
	err := replay.Run(t.Context(), next, openPlain, func(batch *replay.Batch) error {
		lengths = append(lengths, len(batch.Events))
		return nil
	})
	if err != nil || !slices.Equal(lengths, []int{6, 256, 8}) {
		t.Errorf("the groups have the lengths %v: %v", lengths, err)
	}
}

func TestAFailureOnEitherSideEndsTheRun(t *testing.T) {
	errStop := errors.New("stop")
	endless := func(context.Context) (*replay.Batch, error) { return &replay.Batch{}, nil }
	if err := replay.Run(t.Context(), endless, openPlain, func(*replay.Batch) error { return errStop }); !errors.Is(err, errStop) {
		t.Errorf("a failure to apply gives %v", err)
	}
	broken := func(context.Context) (*replay.Batch, error) { return nil, errStop }
	if err := replay.Run(t.Context(), broken, openPlain, func(*replay.Batch) error { return nil }); !errors.Is(err, errStop) {
		t.Errorf("a failure to read gives %v", err)
	}
}

func TestOnlyASignedGenesisEventOpensAnArchive(t *testing.T) {
	key := synthetic.Must(signing.Generate(signing.Ed25519))
	genesis := &events.Event{
		Predicate: events.Predicate{Genesis: &events.Genesis{LogKey: key.Public(), Org: "admin", Quorum: 1, Rules: 1}},
		Subjects:  events.KeySubjects(key.Public()),
	}
	opened, err := replay.OpenGenesis(synthetic.Must(signing.Seal(genesis, "admin", key)))
	if err != nil || opened.ID != genesis.ID {
		t.Errorf("a genesis event gives %v", err)
	}
	settings := &events.Event{
		Predicate: events.Predicate{Settings: &events.Settings{Access: events.Public}},
		Subjects:  []events.Subject{events.About(events.AboutArchive, genesis.ID)},
	}
	settings.Archive = genesis.ID
	settings.Seen = events.Seen{Size: 1, Root: genesis.ID}
	settings.Expires = 1
	for name, bundle := range map[string][]byte{
		"no bundle":    []byte("{}"),
		"another kind": synthetic.Must(signing.Seal(settings, "admin", key)),
	} {
		if _, err := replay.OpenGenesis(bundle); !fault.Is(err, fault.Integrity) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}
