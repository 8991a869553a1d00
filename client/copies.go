package client

import (
	"context"

	"example.com/fpm/events"
	"example.com/fpm/internal/wire"
)

// Foresee asks whether the archive would take a submission, from this client's member if it has one.
func (k Catalog) Foresee(ctx context.Context, event *events.Event) error {
	request := wire.ForeseeRequest{Subjects: event.Subjects, Submit: *event.Submit, Key: k.client.credential()}
	_, err := wire.Foresee.Call(ctx, k.client.conn, request)
	return err
}

// Copies lists the live submissions that a ban would hit, besides its targets.
func (k Catalog) Copies(ctx context.Context, request wire.CopiesRequest) (*wire.CopiesReply, error) {
	return wire.Copies.Call(ctx, k.client.conn, request)
}

// CopiesOutside lists the live submissions that a ban would hit, of a table that the archive does not have.
// The sample is the start of that table's trace, and rows counts the whole table.
func (k Catalog) CopiesOutside(ctx context.Context, sample []byte, rows int64) (*Copies, error) {
	return k.Copies(ctx, wire.CopiesRequest{Outside: &wire.Sample{Trace: sample, Rows: rows}})
}
