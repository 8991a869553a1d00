package client

import (
	"bytes"
	"context"
	"net"
	"net/url"
	"strings"

	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
	"example.com/fpm/signing"
	"example.com/fpm/store/merkle"
)

// Repairs say what was put right, and what could not be.
type Repairs struct {
	Repaired []string `json:"repaired"`
	Lost     []string `json:"lost"`
}

// Repair has the archive compare its two copies, and mend each from the other. With deep it hashes every file in both.
func (o Operator) Repair(ctx context.Context, deep bool) (*Repairs, error) {
	reply, err := wire.Repair.Call(ctx, o.client.conn, wire.RepairRequest{Deep: deep})
	return (*Repairs)(reply), err
}

// Rebuild has the archive throw away its projections and fold the log again.
func (o Operator) Rebuild(ctx context.Context) (merkle.Checkpoint, error) {
	if _, err := wire.Rebuild.Call(ctx, o.client.conn, wire.None{}); err != nil {
		return merkle.Checkpoint{}, err
	}
	return o.client.Refresh(ctx)
}

// Tickets let a member in over HTTP.
type Tickets struct{ tickets wire.Tickets }

// ForBrowser is an address that briefly lets a browser in.
func (t *Tickets) ForBrowser() string { return t.tickets.ForBrowser() }

// ForProgram is the address of the public tree, with a token that lasts longer as its password.
func (t *Tickets) ForProgram() string { return t.tickets.ForProgram() }

// Tickets lets this client's member in over HTTP, or the operator who came through the folder.
func (o Operator) Tickets(ctx context.Context) (*Tickets, error) {
	c := o.client
	tickets, err := wire.Ticket.Call(ctx, c.conn, wire.None{})
	if err != nil {
		return nil, err
	}
	link, err := c.conn.Link()
	if err != nil {
		return nil, err
	}
	// With TLS a ticket outlives its server, so an operator who gives a key gets one that ends with that key.
	if !c.IsRemote() && strings.HasPrefix(tickets.Site, "https:") {
		tickets, err = c.preferMembers(ctx, link, tickets)
		if err != nil {
			return nil, err
		}
	}
	tickets.Site, err = withHost(tickets.Site, link.ConnectedUrl())
	if err != nil {
		return nil, err
	}
	return &Tickets{tickets: *tickets}, nil
}

// withHost gives the address of a site that does not know its own name the host of its server.
func withHost(site, server string) (string, error) {
	address, err := url.Parse(site)
	if err != nil || address.Hostname() != "" {
		return site, err
	}
	reached, err := url.Parse(server)
	if err != nil {
		return "", err
	}
	address.Host = net.JoinHostPort(reached.Hostname(), address.Port())
	return address.String(), nil
}

// MayContinueWith refuses to let a public tree take writes under a key that is not its own, or if it is known to
// lack events.
func (o Operator) MayContinueWith(logKey *signing.Key) error {
	c := o.client
	given := logKey.Public()
	inForce := c.logKeys[len(c.logKeys)-1].Key
	if !bytes.Equal(inForce, given) {
		return fault.Refused.
			Errorf("--log-key is key %s, and the log key is %s", given.Fingerprint().Short(), inForce.Fingerprint().Short()).
			Hintf("give the newest backup of the archive's log.key")
	}
	if c.Behind > 0 {
		return fault.Integrity.
			Errorf("the mirror has %d events, and you have seen the archive with %d; writing to it would fork the log",
				c.Checkpoint().Size, c.Behind).
			Hintf("find a newer mirror, or restore this one without --log-key, export it with another FPM_HOME, " +
				"and import that into a new archive")
	}
	return nil
}
