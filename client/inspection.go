package client

import (
	"context"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/blob"
)

// Inspectable is an archive as the code that examines its tables reads it.
type Inspectable interface {
	inspect.Catalog
	Select(ctx context.Context, query catalog.Query) ([]*catalog.Submission, error)
}

// ForInspection is the archive for package inspect. Its events and files are proven. The rest is the server's word.
func (c *Client) ForInspection() Inspectable { return servedArchive{client: c} }

type servedArchive struct{ client *Client }

func (s servedArchive) Event(ctx context.Context, id digest.Digest) (*events.Event, error) {
	return s.client.Proven.Event(ctx, id)
}

func (s servedArchive) File(ctx context.Context, file events.Subject) (*blob.Blob, error) {
	return s.client.Proven.File(ctx, file)
}

func (s servedArchive) Policies(ctx context.Context, size int64) ([]projections.Policy, error) {
	return s.client.Catalog.Policies(ctx, size)
}

func (s servedArchive) Select(ctx context.Context, query catalog.Query) ([]*catalog.Submission, error) {
	return s.client.Catalog.Select(ctx, query)
}

func (s servedArchive) Specs(ctx context.Context, size int64) (hardware.Registry, error) {
	return value(wire.Specs.Call(ctx, s.client.conn, size))
}

func (s servedArchive) Sharers(ctx context.Context, probe wire.Probe) ([]wire.Sharer, error) {
	return value(wire.Sharers.Call(ctx, s.client.conn, probe))
}

// ForInspection is the replay as package inspect reads it. None of it is the server's word.
func (v *Verified) ForInspection() inspect.Archive { return replayedArchive{Verified: v} }

type replayedArchive struct{ *Verified }

func (r replayedArchive) Specs(_ context.Context, size int64) (hardware.Registry, error) {
	var added hardware.Registry
	err := r.View(func(state *projections.State) error {
		added = state.SpecsAt(size)
		return nil
	})
	return added, err
}
