// Package replay reads a log in order while it opens the events on every core. Rebuilds and audits share it.
package replay

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/projections"
	"example.com/fpm/store"
)

// Opener is signing.Open to check signatures, or signing.Reopen where they have been checked.
type Opener func(bundle []byte) (*events.Event, error)

// Open returns the event of an entry, if it is the one that the leaf commits to.
func Open(entry store.Entry, open Opener) (*events.Event, error) {
	if digest.Of(entry.Bundle) != entry.Leaf.Bundle {
		return nil, projections.Violation(entry, errors.New("its bundle does not have the digest in its leaf"))
	}
	event, err := open(entry.Bundle)
	if err == nil && event.ID != entry.Leaf.Event {
		err = fmt.Errorf("its bundle holds event %s", event.ID)
	}
	if err != nil {
		return nil, projections.Violation(entry, err)
	}
	return event, nil
}

// Batch is a stretch of the log.
type Batch struct {
	Entries []store.Entry
	Packs   []*store.Pack // the messages that the entries came in, if they were read from the stream
	Events  []*events.Event

	opened chan struct{}
	err    error // about the entry after the last of Events
}

// Each calls use for each entry, and fails at one that could not be opened.
func (b *Batch) Each(use func(store.Entry, *events.Event) error) error {
	for i, event := range b.Events {
		if err := use(b.Entries[i], event); err != nil {
			return err
		}
	}
	return b.err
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
			go batch.open(open)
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
			if err := apply(batch); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

func (b *Batch) open(open Opener) {
	defer close(b.opened)
	b.Events = make([]*events.Event, 0, len(b.Entries))
	for _, entry := range b.Entries {
		event, err := Open(entry, open)
		if b.err = err; err != nil {
			return
		}
		b.Events = append(b.Events, event)
	}
}
