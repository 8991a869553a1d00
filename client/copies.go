package client

import (
	"context"

	"example.com/fpm/events"
	"example.com/fpm/internal/wire"
)

// Foresee asks whether the archive would take a submission, from this client's member if it has one.
func (c *Client) Foresee(ctx context.Context, event *events.Event) error {
	request := wire.ForeseeRequest{Subjects: event.Subjects, Submit: *event.Submit, Key: c.credential()}
	_, err := wire.Foresee.Call(ctx, c.conn, request)
	return err
}

// Sharers implements door.Catalog.
func (c *Client) Sharers(ctx context.Context, probe wire.Probe) ([]wire.Sharer, error) {
	return value(wire.Sharers.Call(ctx, c.conn, probe))
}

// Copies lists the live submissions that a ban would hit, besides its targets.
func (c *Client) Copies(ctx context.Context, request wire.CopiesRequest) (*wire.CopiesReply, error) {
	return wire.Copies.Call(ctx, c.conn, request)
}
