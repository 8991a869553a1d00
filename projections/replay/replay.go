// Package replay reads a log in order while it opens the events on every core. Rebuilds and audits share it.
package replay

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"

	"example.com/fpm/events"
	"example.com/fpm/projections"
	"example.com/fpm/signing"
	"example.com/fpm/store"
	"example.com/fpm/store/merkle"
)

// Opener is signing.Open to check signatures, or signing.Reopen where they have been checked.
type Opener func(bundle []byte) (*events.Event, error)

// Open returns the event of an entry, if it is the one that the leaf commits to.
func Open(entry merkle.Entry, open Opener) (*events.Event, error) {
	if !entry.IsWhole() {
		return nil, projections.Violation(entry, errors.New("its bundle does not have the digest in its leaf"))
	}
	event, err := open(entry.Bundle)
	if errors.Is(err, signing.ErrUnknownRoot) {
		return nil, tooEarly{error: projections.Violation(entry, err)}
	}
	if err != nil {
		return nil, projections.Violation(entry, err)
	}
	if event.ID != entry.Leaf.Event {
		return nil, projections.Violation(entry, fmt.Errorf("its bundle holds event %s", event.ID))
	}
	return event, nil
}

// tooEarly is a failure that the events before the entry may mend: one of them may bring its trusted root.
type tooEarly struct{ error }

func (e tooEarly) Unwrap() error { return e.error }

// Batch is a stretch of the log.
type Batch struct {
	Entries []merkle.Entry
	Packs   []*store.Pack // the messages that the entries came in, if they were read from the stream
	Events  []*events.Event

	opened chan struct{} // closed once Events and err are set
	err    error         // about the entry after the last of Events
}

// Each calls use for each entry, and fails at one that could not be opened.
func (b *Batch) Each(use func(merkle.Entry, *events.Event) error) error {
	for i, event := range b.Events {
		if err := use(b.Entries[i], event); err != nil {
			return err
		}
	}
	return b.err
}

// Range reads the entries from one size of a log to another.
type Range func(ctx context.Context, from, to int64) ([]merkle.Entry, error)

// Groups is a source for Run that reads a range of the log in the groups that a public tree has.
func Groups(entries Range, from, to int64) func(context.Context) (*Batch, error) {
	const groupSize = 256
	return func(ctx context.Context) (*Batch, error) {
		if from >= to {
			return nil, nil
		}
		groupEnd := from - from%groupSize + groupSize
		group, err := entries(ctx, from, min(to, groupEnd))
		from += int64(len(group))
		return &Batch{Entries: group}, err
	}
}

// Run calls next until it returns nil, and hands each batch to apply, in order, with its events opened.
func Run(ctx context.Context, next func(context.Context) (*Batch, error), open Opener, apply func(*Batch) error) error {
	group, ctx := errgroup.WithContext(ctx)
	ahead := make(chan *Batch, runtime.GOMAXPROCS(0)+1)
	group.Go(func() error {
		defer close(ahead)
		for {
			batch, err := next(ctx)
			if batch == nil || err != nil {
				return err
			}
			batch.opened = make(chan struct{})
			go func() {
				defer close(batch.opened)
				batch.open(open)
			}()
			select {
			case ahead <- batch:
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
	group.Go(func() error {
		for batch := range ahead {
			<-batch.opened
			if err := batch.applyAll(open, apply); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

// applyAll opens again, once all before it is applied, an entry that was opened too early.
func (b *Batch) applyAll(open Opener, apply func(*Batch) error) error {
	for b.isTooEarly() {
		done := len(b.Events)
		if err := apply(&Batch{Entries: b.Entries[:done], Events: b.Events}); err != nil {
			return err
		}
		b.Entries = b.Entries[done:]
		b.open(open)
		if len(b.Events) == 0 { // nothing before it brought its root
			break
		}
	}
	return apply(b)
}

func (b *Batch) isTooEarly() bool {
	_, early := errors.AsType[tooEarly](b.err)
	return early
}

// open opens the entries up to the first that fails.
func (b *Batch) open(open Opener) {
	b.err = nil
	b.Events = make([]*events.Event, 0, len(b.Entries))
	for _, entry := range b.Entries {
		event, err := Open(entry, open)
		if err != nil {
			b.err = err
			return
		}
		b.Events = append(b.Events, event)
	}
}
