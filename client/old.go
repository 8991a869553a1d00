package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"path/filepath"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/server/host"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/signing"
)

// OLD: forms that stay only until their callers have moved.

// Open is replaced by Dial and local.Open.
func Open(ctx context.Context, options Options) (*Client, error) {
	options.OperatorToken = func(certificate digest.Digest) (string, bool) { return host.OwnersToken(options.Home, certificate) }
	if IsURL(options.Archive) {
		return Dial(ctx, options.Archive, options)
	}
	return openFolder(ctx, options, host.Options{Log: options.Log})
}

// Init is replaced by local.Init.
func Init(ctx context.Context, options Options, admin string, genesis events.Genesis) (*Client, error) {
	if IsURL(options.Archive) {
		return nil, fault.Usage.Errorf("init needs a folder, not %s", options.Archive).
			Hintf(`run it where the folder is, then "fpm serve"`)
	}
	key, hasKey := options.Key.(*signing.Key)
	if !hasKey {
		return nil, fault.Usage.Errorf("the first admin needs a key").
			Hintf("start the archive with --key, and enrol identities afterwards")
	}
	genesis.Rules = ledger.Version
	_, _ = rand.Read(genesis.Nonce[:])
	seal := func(logKey events.PublicKey) ([]byte, error) {
		genesis.LogKey = logKey
		event := &events.Event{Predicate: events.Predicate{Genesis: &genesis}, Subjects: events.KeySubjects(logKey)}
		bundle, err := signing.Seal(event, admin, key)
		options.ID = event.ID
		return bundle, err
	}
	if bytes.Equal(genesis.RecoveryKey, key.Public()) {
		return nil, fault.Refused.Errorf("the recovery key cannot also be the admin's key").
			Hintf(`make another with "fpm keygen FILE", and keep it offline`)
	}
	if _, err := seal(key.Public()); err != nil {
		return nil, err
	}
	archive, err := host.Open(ctx, options.Archive, host.Options{Genesis: seal, Cluster: options.Cluster, Log: options.Log})
	if err != nil {
		return nil, err
	}
	location, _ := filepath.Abs(options.Archive)
	return Connect(ctx, location, func(context.Context) (Connection, error) { return oldConnection(archive.Conn, archive.Close) }, options)
}

func openFolder(ctx context.Context, options Options, hosting host.Options) (*Client, error) {
	location, err := filepath.Abs(options.Archive)
	if err != nil {
		return nil, err
	}
	return Connect(ctx, location, func(ctx context.Context) (Connection, error) {
		archive, err := host.Open(ctx, options.Archive, hosting)
		if err != nil {
			return Connection{}, err
		}
		return oldConnection(archive.Conn, archive.Close)
	}, options)
}

func oldConnection(conn *wire.Conn, release func() error) (Connection, error) {
	link, err := conn.Link()
	if err != nil {
		return Connection{}, err
	}
	connection := Connection{NATS: link.Conn, ID: link.ID, Release: release}
	if conn.Login != nil {
		connection.Login = func(ctx context.Context) error { return conn.Login(ctx, link) }
	}
	return connection, nil
}

// Attach is replaced by local.Attach.
func Attach(ctx context.Context, conn *wire.Conn, home string) (*Client, error) {
	release := func() error { conn.Close(); return nil }
	return Connect(ctx, "server", func(context.Context) (Connection, error) { return oldConnection(conn, release) }, Options{Home: home})
}

// List is replaced by Catalog.List.
func (c *Client) List(ctx context.Context, request catalog.Query, use func(*catalog.Submission) error) error {
	return c.each(ctx, request, use)
}

// Specs is replaced by ForInspection.
func (c *Client) Specs(ctx context.Context, size int64) (hardware.Registry, error) {
	return c.ForInspection().Specs(ctx, size)
}

// Specs is replaced by ForInspection.
func (v *Verified) Specs(ctx context.Context, size int64) (hardware.Registry, error) {
	return v.ForInspection().Specs(ctx, size)
}

// Sharers is replaced by ForInspection.
func (c *Client) Sharers(ctx context.Context, probe wire.Probe) ([]wire.Sharer, error) {
	return c.ForInspection().Sharers(ctx, probe)
}

// Registry is replaced by Catalog.GPUSpecs.
func (c *Client) Registry(ctx context.Context) (hardware.Registry, error) {
	return c.Catalog.GPUSpecs(ctx)
}

// Citation is replaced by Judge.
func (c *Client) Citation(
	ctx context.Context, report *admission.Report, registry hardware.Registry, choice string,
) (*admission.Cited, []string, error) {
	return c.citation(ctx, report, registry, choice)
}

// These become types of their own.
type (
	Source          = wire.Source
	OverviewRequest = wire.OverviewRequest
	Copy            = wire.Copy
	Copies          = wire.CopiesReply
)
