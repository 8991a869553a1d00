package client

import (
	"context"
	"errors"
	"net"
	"net/url"
	"strings"
	"time"

	"example.com/fpm/events"
	"example.com/fpm/internal/wire"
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

// loginAsMember signs for one connection to the server with one certificate, which is of no use to anyone who passes it on.
func (o Options) loginAsMember(ctx context.Context, link *wire.Link) (err error) {
	signer := o.Key
	if signer == nil && o.Identify == nil {
		return wire.ErrLogin
	} else if signer == nil {
		if signer, err = o.Identify(ctx); err != nil {
			return err
		}
	}
	challenge, err := wire.Challenge.Once(ctx, link, wire.None{})
	if err != nil {
		return err
	}
	event := &events.Event{Subjects: []events.Subject{events.About(events.AboutArchive, challenge.Archive)}, Predicate: events.Predicate{
		Archive: challenge.Archive, Expires: time.Now().Add(events.Lifetime).UnixMilli(), Login: &events.Login{Certificate: link.Certificate(), Connection: link.ID},
	}}
	bundle, err := signer.Seal(ctx, event, string(events.KindLogin), challenge.TrustedRoot)
	if err == nil {
		_, err = wire.Login.Once(ctx, link, wire.LoginRequest{Bundle: bundle})
	}
	return err
}

// Tickets lets this client's member in over HTTP, or the operator who came through the folder.
func (o Operator) Tickets(ctx context.Context) (*wire.Tickets, error) {
	tickets, err := wire.Ticket.Call(ctx, o.client.conn, wire.None{})
	if err != nil {
		return nil, err
	}
	link, err := o.client.conn.Link()
	if err != nil {
		return nil, err
	}
	// With TLS a ticket outlives its server, so an operator who gives a key gets one that ends with that key.
	if !o.client.IsRemote() && strings.HasPrefix(tickets.Site, "https:") {
		tickets, err = o.client.preferMembers(ctx, link, tickets)
		if err != nil {
			return nil, err
		}
	}
	site, err := url.Parse(tickets.Site)
	if server, _ := url.Parse(link.ConnectedUrl()); err == nil && site.Hostname() == "" {
		site.Host = net.JoinHostPort(server.Hostname(), site.Port())
		tickets.Site = site.String()
	}
	return tickets, err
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
