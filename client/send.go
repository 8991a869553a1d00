package client

import (
	"context"
	"errors"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
	"example.com/fpm/store/blob"
)

// Receipt says that the log holds an event. The client has checked all of it.
type Receipt struct {
	Event digest.Digest
	Index int64
	// Repeat says that the log said this already. Event and Index are then those of the earlier event.
	Repeat bool
	// Lacks is the number of admins who have yet to sign the same act before it takes effect.
	Lacks int64

	sent *events.Event
}

// Publish signs an event and sends it with its files.
func (c *Client) Publish(ctx context.Context, event *events.Event, files []blob.File) (Receipt, error) {
	bundle, err := c.Sign(ctx, event)
	if err != nil {
		return Receipt{}, err
	}
	return c.Send(ctx, event, bundle, files)
}

// maxSends is how often an event is sent while other events keep its receipt from being checked.
const maxSends = 3

// Send delivers a signed event and checks its receipt. Sending the same bundle again is safe.
func (c *Client) Send(ctx context.Context, event *events.Event, bundle []byte, files []blob.File) (Receipt, error) {
	expected, err := c.forecastVotes(ctx, event)
	if err != nil {
		return Receipt{}, err
	}
	for sends := 1; ; sends++ {
		before := c.Checkpoint().Size
		claimed, err := c.deliver(ctx, bundle, files)
		if err != nil {
			return Receipt{}, err
		}
		receipt, err := c.checkReceipt(ctx, event, claimed, expected)
		if err == nil {
			c.noteReceipt(event, receipt)
			return receipt, nil
		}
		// A repeat may have been true when the archive said so, and have been undone since.
		overtaken := errors.Is(err, errNoRepeat) && c.Checkpoint().Size > before
		if !overtaken || sends == maxSends {
			return Receipt{}, err
		}
	}
}

// maxUploads is how often an upload is begun before the client gives up.
const maxUploads = 5

// deliver begins an upload again if its server has gone or restarted. What that server still has is not sent twice.
func (c *Client) deliver(ctx context.Context, bundle []byte, files []blob.File) (*wire.Receipt, error) {
	alone := c.sending.Add(1) == 1 // events that are in flight together share one proof
	defer c.sending.Add(-1)
	for uploads := 1; ; uploads++ {
		request := wire.AppendRequest{Bundle: bundle}
		if alone {
			request.Since = c.Checkpoint().Size
		}
		receipt, err := c.deliverOnce(ctx, request, files)
		if !errors.Is(err, wire.ErrUploadGone) {
			return receipt, err
		}
		if uploads == maxUploads {
			return nil, fault.Unavailable.Errorf("%v", err).Hintf("run the command again")
		}
	}
}

func (c *Client) deliverOnce(ctx context.Context, request wire.AppendRequest, files []blob.File) (*wire.Receipt, error) {
	if err := c.attach(ctx, &request, files); err != nil {
		return nil, err
	}
	return wire.Append.Call(ctx, c.conn, request)
}
