package client

import (
	"context"

	"example.com/fpm/events"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/door"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/ledger"
)

// Foresee asks whether the archive would take a submission, from this client's member if it has one.
func (c *Client) Foresee(ctx context.Context, event *events.Event) error {
	request := api.ForeseeRequest{Subjects: event.Subjects, Submit: *event.Submit, Key: c.credential()}
	_, err := api.Foresee.Call(ctx, c.conn, request)
	return err
}

// Sharers implements door.Catalog.
func (c *Client) Sharers(ctx context.Context, smallest []uint64) ([]ledger.Submission, error) {
	return value(api.Sharers.Call(ctx, c.conn, smallest))
}

// Numbers implements door.Catalog.
func (c *Client) Numbers(ctx context.Context, of ledger.Submission) *admission.Report {
	numbers, _ := door.Numbers(ctx, c, of.ID)
	return numbers
}
