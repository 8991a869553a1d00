package client

import (
	"context"
	"errors"
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/fault"
	"example.com/fpm/store"
)

// Receipt is a checked proof that the log holds an event.
type Receipt struct {
	Event digest.Digest
	Index int64
	// Repeat says that the log said this already. Event and Index are then those of the earlier event.
	Repeat bool
	// Lacks is the number of admins who have yet to sign the same act before it takes effect.
	Lacks int64
}

// Publish signs an event and sends it with its files.
func (c *Client) Publish(ctx context.Context, event *events.Event, files []blob.File) (Receipt, error) {
	bundle, err := c.Sign(ctx, event)
	if err != nil {
		return Receipt{}, err
	}
	return c.Send(ctx, event, bundle, files)
}

// Send delivers a signed event and checks its receipt. Sending the same bundle again is safe.
func (c *Client) Send(ctx context.Context, event *events.Event, bundle []byte, files []blob.File) (Receipt, error) {
	receipt, err := c.deliver(ctx, bundle, files)
	if err != nil {
		return Receipt{}, err
	}
	if receipt.Repeat {
		earlier, err := c.confirmRepeat(ctx, event, receipt.Index)
		earlier.Lacks = receipt.Lacks
		return earlier, err
	}
	checkpoint, err := c.trust(ctx, receipt.Checkpoint, receipt.Link...)
	if err != nil {
		return Receipt{}, err
	}
	if !checkpoint.Includes(receipt.Index, store.Leaf{Event: event.ID, Bundle: receipt.Bundle, Time: receipt.Time}, receipt.Proof) {
		return Receipt{}, falseReceipt(event)
	}
	return Receipt{Event: event.ID, Index: receipt.Index, Lacks: receipt.Lacks}, nil
}

// deliver begins an upload again if its server has gone or restarted. What that server still has is not sent twice.
func (c *Client) deliver(ctx context.Context, bundle []byte, files []blob.File) (receipt *api.Receipt, err error) {
	alone := c.sending.Add(1) == 1 // events that are in flight together share one proof
	defer c.sending.Add(-1)
	for range 5 {
		request := api.AppendRequest{Bundle: bundle}
		if alone {
			request.Since = c.Checkpoint().Size
		}
		if err = c.attach(ctx, &request, files); err == nil {
			receipt, err = api.Append.Call(ctx, c.conn, request)
		}
		if !errors.Is(err, api.ErrUploadGone) {
			return receipt, err
		}
	}
	return nil, fault.Unavailable.Errorf("%v", err).Hintf("run the command again")
}

func falseReceipt(event *events.Event) error {
	return fault.Integrity.Errorf("the archive's receipt does not prove event %s", event.ID).
		Hintf(`do not count on the event; run "fpm audit", and tell the archive's operator`)
}

// confirmRepeat checks that the earlier event is in the log, and is about the same thing.
func (c *Client) confirmRepeat(ctx context.Context, event *events.Event, index int64) (Receipt, error) {
	if _, err := c.Refresh(ctx); err != nil {
		return Receipt{}, err
	}
	earlier, err := c.EventAt(ctx, index)
	if err != nil {
		return Receipt{}, err
	}
	if !slices.ContainsFunc(earlier.Subjects, func(s events.Subject) bool {
		return slices.ContainsFunc(event.Subjects, func(own events.Subject) bool { return own.Digest == s.Digest })
	}) && earlier.Genesis == nil && earlier.Member == nil && earlier.Key == nil {
		return Receipt{}, falseReceipt(event)
	}
	return Receipt{Event: earlier.ID, Index: index, Repeat: true}, nil
}
