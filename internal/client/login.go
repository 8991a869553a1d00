package client

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"time"

	"example.com/fpm/events"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/folder"
)

// login comes in as the operator if this user runs the server on loopback, and otherwise as a member.
func (o Options) login(ctx context.Context, link *api.Link) error {
	token, isOwner := folder.OwnersToken(o.Home, link.Certificate())
	if !isOwner {
		return o.loginAsMember(ctx, link)
	}
	_, err := api.Login.Once(ctx, link, api.LoginRequest{Token: token})
	return err
}

// loginAsMember signs for one connection to the server with one certificate, which is of no use to anyone who passes it on.
func (o Options) loginAsMember(ctx context.Context, link *api.Link) (err error) {
	signer := o.Key
	if signer == nil && o.Identify == nil {
		return api.ErrLogin
	} else if signer == nil {
		if signer, err = o.Identify(ctx); err != nil {
			return err
		}
	}
	challenge, err := api.Challenge.Once(ctx, link, api.None{})
	if err != nil {
		return err
	}
	event := &events.Event{Subjects: []events.Subject{events.About(events.AboutArchive, challenge.Archive)}, Predicate: events.Predicate{
		Archive: challenge.Archive, Expires: time.Now().Add(events.Lifetime).UnixMilli(), Login: &events.Login{Certificate: link.Certificate(), Connection: link.ID},
	}}
	bundle, err := signer.Seal(ctx, event, string(events.KindLogin), challenge.TrustedRoot)
	if err == nil {
		_, err = api.Login.Once(ctx, link, api.LoginRequest{Bundle: bundle})
	}
	return err
}

// Tickets lets this client's member in over HTTP.
func (c *Client) Tickets(ctx context.Context) (*api.Tickets, error) {
	tickets, err := api.Ticket.Call(ctx, c.conn, api.None{})
	link, lost := c.conn.Link()
	if errors.Is(err, api.ErrLogin) && lost == nil && !c.IsRemote() { // the folder's token is no member's
		if err = c.options.loginAsMember(ctx, link); err == nil {
			tickets, err = api.Ticket.Once(ctx, link, api.None{})
		}
	}
	if err = cmp.Or(err, lost); err != nil {
		return nil, err
	}
	site, err := url.Parse(tickets.Site)
	if server, _ := url.Parse(link.ConnectedUrl()); err == nil && site.Hostname() == "" {
		site.Host = net.JoinHostPort(server.Hostname(), site.Port())
		tickets.Site = site.String()
	}
	return tickets, err
}
