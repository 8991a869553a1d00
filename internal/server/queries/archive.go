package queries

import (
	"context"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/server/guarded"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/projections/replay"
	"example.com/fpm/signing"
	"example.com/fpm/store/blob"
)

// This file has what the server's own inspection and its search for copies ask.
var _ inspect.Archive = (*Queries)(nil)

// Event implements inspect.Archive.
func (q *Queries) Event(ctx context.Context, id digest.Digest) (*events.Event, error) {
	ref := catalog.Ref(id.String())
	indexes, err := q.FindEvents(ref)
	if err != nil {
		return nil, err
	}
	if len(*indexes) == 0 {
		return nil, catalog.NoMatch(ref)
	}
	return q.EventAt(ctx, (*indexes)[0])
}

// EventAt reads the event at an index of the log.
func (q *Queries) EventAt(ctx context.Context, index int64) (*events.Event, error) {
	entries, err := q.log.Entries(ctx, index, index+1)
	if err != nil {
		return nil, err
	}
	return replay.Open(entries[0], signing.Reopen)
}

// File implements inspect.Archive.
func (q *Queries) File(ctx context.Context, file events.Subject) (*blob.Blob, error) {
	return q.log.File(ctx, file)
}

// Holds reports whether an event names an object that has not been redacted.
func (q *Queries) Holds(object digest.Digest) bool { return q.log.Holds(object) }

// Policies implements inspect.Archive.
func (q *Queries) Policies(_ context.Context, size int64) ([]projections.Policy, error) {
	list, err := q.PoliciesAt(catalog.Moment{Size: &size})
	if err != nil {
		return nil, err
	}
	return *list, nil
}

// Specs implements inspect.Archive.
func (q *Queries) Specs(_ context.Context, size int64) (hardware.Registry, error) {
	return guarded.Get(q.projections, func(state *projections.State) hardware.Registry { return state.SpecsAt(size) })
}
