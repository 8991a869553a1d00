package client

import (
	"context"
	"errors"
	"time"

	"example.com/fpm/events"
	"example.com/fpm/internal/wire"
	"example.com/fpm/signing"
)

// login comes in as the operator if the client has the server's token, and otherwise as a member.
func (o Options) login(ctx context.Context, link *wire.Link) error {
	if o.OperatorToken == nil {
		return o.loginAsMember(ctx, link)
	}
	token, isOperator := o.OperatorToken(link.Certificate())
	if !isOperator {
		return o.loginAsMember(ctx, link)
	}
	_, err := wire.Login.Once(ctx, link, wire.LoginRequest{Token: token})
	return err
}

// loginAsMember signs for one connection to the server with one certificate, so the login cannot be passed on.
func (o Options) loginAsMember(ctx context.Context, link *wire.Link) error {
	signer, err := o.loginSigner(ctx)
	if err != nil {
		return err
	}
	challenge, err := wire.Challenge.Once(ctx, link, wire.None{})
	if err != nil {
		return err
	}
	event := &events.Event{
		Subjects: []events.Subject{events.About(events.AboutArchive, challenge.Archive)},
		Predicate: events.Predicate{
			Archive: challenge.Archive,
			Expires: time.Now().Add(events.Lifetime).UnixMilli(),
			Login:   &events.Login{Certificate: link.Certificate(), Connection: link.ID},
		},
	}
	bundle, err := signer.Seal(ctx, event, string(events.KindLogin), challenge.TrustedRoot)
	if err != nil {
		return err
	}
	_, err = wire.Login.Once(ctx, link, wire.LoginRequest{Bundle: bundle})
	return err
}

func (o Options) loginSigner(ctx context.Context) (signing.Signer, error) {
	if o.Signer != nil {
		return o.Signer, nil
	}
	if o.Identify == nil {
		return nil, wire.ErrLogin
	}
	return o.Identify(ctx)
}

// preferMembers returns the operator's tickets only if this client has no key.
func (c *Client) preferMembers(ctx context.Context, link *wire.Link, operators *wire.Tickets) (*wire.Tickets, error) {
	err := c.options.loginAsMember(ctx, link)
	if errors.Is(err, wire.ErrLogin) {
		return operators, nil
	}
	if err != nil {
		return nil, err
	}
	return wire.Ticket.Once(ctx, link, wire.None{})
}
