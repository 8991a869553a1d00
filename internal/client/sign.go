package client

import (
	"context"
	"time"

	"example.com/fpm/events"
)

// lifetime is how long a signed event stays good: enough for the largest upload, and for clocks that differ.
const lifetime = 6 * time.Hour

// Sign addresses an event to this archive, as of the newest checkpoint seen, and returns its bundle.
func (c *Client) Sign(ctx context.Context, event *events.Event) ([]byte, error) {
	name, err := c.address(event)
	if err != nil {
		return nil, err
	}
	return c.options.Key.Seal(ctx, event, name, c.trustedRoot)
}

// Draft refuses an event that could not be signed.
func (c *Client) Draft(event *events.Event) error {
	name, err := c.address(event)
	if event.Signer = (events.Signer{Credential: c.credential(), Member: name}); event.Signer.IsKeyless() {
		event.Signer.Root = c.trustedRoot
	}
	if err == nil {
		_, err = event.Encode()
	}
	return err
}

// address returns the name to sign under.
func (c *Client) address(event *events.Event) (string, error) {
	name := c.Member.Name
	if event.Member != nil && event.Member.Recovery {
		name = events.RecoverySigner
	} else if name == "" {
		return "", c.Unknown()
	}
	seen := c.Checkpoint()
	event.Archive, event.Seen = c.ID, events.Seen{Size: seen.Size, Root: seen.Root}
	event.Expires = time.Now().Add(lifetime).UnixMilli()
	return name, nil
}
