package client

import (
	"context"
	"time"

	"example.com/fpm/events"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/privacy"
)

// Sign addresses an event to this archive, as of the newest checkpoint seen, and returns its bundle.
func (c *Client) Sign(ctx context.Context, event *events.Event) ([]byte, error) {
	name, err := c.address(event)
	if err != nil {
		return nil, err
	}
	if err := c.outlastWrongClock(ctx, event); err != nil {
		return nil, err
	}
	return c.options.Signer.Seal(ctx, event, name, c.hello.TrustedRoot)
}

// Draft refuses an event that could not be signed.
func (c *Client) Draft(event *events.Event) error {
	name, err := c.address(event)
	if err != nil {
		return err
	}
	event.Signer = events.Signer{Credential: c.credential(), Member: name}
	if event.Signer.IsKeyless() {
		event.Signer.Root = c.hello.TrustedRoot
	}
	_, err = event.Encode()
	return err
}

// address returns the name to sign under.
func (c *Client) address(event *events.Event) (string, error) {
	name := c.Member.Name
	if event.Member != nil && event.Member.Recovery {
		name = events.RecoverySigner
	}
	if name == "" {
		return "", c.Unknown()
	}
	if err := privacy.CheckEvent(event); err != nil {
		return "", err
	}
	seen := c.Checkpoint()
	event.Archive, event.Seen = c.ID, events.Seen{Size: seen.Size, Root: seen.Root}
	event.Expires = time.Now().Add(events.Lifetime).UnixMilli()
	stated := event.StatedAdmission()
	if stated != nil && *stated == 0 && !c.isUnderRules1() {
		*stated = admission.Version
	}
	return name, nil
}

// isUnderRules1 reports whether the archive had not been upgraded when this client connected.
func (c *Client) isUnderRules1() bool { return c.hello.Rules == 1 }

// outlastWrongClock lets an event land in a log that a wrong clock has dated ahead. Version 1 of the rules cannot take
// the log's time back, so the event has to last until then.
func (c *Client) outlastWrongClock(ctx context.Context, event *events.Event) error {
	if !c.isUnderRules1() || time.Until(time.UnixMilli(c.hello.Time)) < events.Lifetime/2 {
		return nil
	}
	// The greeting is the server's word. The time of a logged event is within what its signer allowed.
	last, err := c.Proven.EventAt(ctx, event.Seen.Size-1)
	if err != nil {
		return err
	}
	logged := last.Entry.Leaf.Time
	if last.Genesis == nil {
		logged = min(logged, last.Expires)
	}
	event.Expires = max(event.Expires, logged+events.Lifetime.Milliseconds())
	return nil
}
