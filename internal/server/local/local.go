// Package local gives a client the archives of this machine. The client links no server, so this package starts the
// one of a folder, and hands over the connection.
package local

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"path/filepath"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/server/host"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/signing"
)

// Open connects to the archive in a folder or at an address. The user of a home is the operator of a loopback server
// that was started with that home.
func Open(ctx context.Context, location string, options client.Options, log *slog.Logger) (*client.Client, error) {
	if !client.IsURL(location) {
		return openFolder(ctx, location, options, host.Options{Log: log})
	}
	if options.Home != "" {
		options.OperatorToken = func(certificate digest.Digest) (string, bool) {
			return host.OwnersToken(options.Home, certificate)
		}
	}
	return client.Dial(ctx, location, options)
}

// Founding describes a new archive.
type Founding struct {
	// Admin names the owner of the client's key, who becomes the first admin.
	Admin   string
	Genesis events.Genesis
	// Cluster, if set, is where the archive keeps its streams.
	Cluster *host.Cluster
}

// Init starts an archive in a folder, and connects to it.
func Init(
	ctx context.Context, dir string, founding Founding, options client.Options, log *slog.Logger,
) (*client.Client, error) {
	if client.IsURL(dir) {
		return nil, fault.Usage.Errorf("init needs a folder, not %s", dir).
			Hintf(`run it where the folder is, then "fpm serve"`)
	}
	key, hasKey := options.Signer.(*signing.Key)
	if !hasKey {
		return nil, fault.Usage.Errorf("the first admin needs a key").
			Hintf("start the archive with --key, and enrol identities afterwards")
	}
	genesis := founding.Genesis
	if bytes.Equal(genesis.RecoveryKey, key.Public()) {
		return nil, fault.Refused.Errorf("the recovery key cannot also be the admin's key").
			Hintf(`make another with "fpm keygen FILE", and keep it offline`)
	}
	genesis.Rules = ledger.Version
	_, _ = rand.Read(genesis.Nonce[:]) // it never fails
	seal := func(logKey events.PublicKey) ([]byte, error) {
		genesis.LogKey = logKey
		event := &events.Event{Predicate: events.Predicate{Genesis: &genesis}, Subjects: events.KeySubjects(logKey)}
		bundle, err := signing.Seal(event, founding.Admin, key)
		options.Archive = event.ID // so that the home accepts a new archive where it has known another
		return bundle, err
	}
	// A trial run, so that a bad name leaves no folder behind.
	if _, err := seal(key.Public()); err != nil {
		return nil, err
	}
	location, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	started, err := host.Open(ctx, dir, host.Options{Genesis: seal, Cluster: founding.Cluster, Log: log})
	if err != nil {
		return nil, err
	}
	return client.Connect(ctx, location, connector(started, location, log), options)
}

func openFolder(ctx context.Context, dir string, options client.Options, hosting host.Options) (*client.Client, error) {
	location, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	opened, err := host.Open(ctx, dir, hosting)
	if err != nil {
		return nil, err
	}
	return client.Connect(ctx, location, connector(opened, location, hosting.Log), options)
}

// connector hands over a folder that is open. Each later call opens it again.
func connector(open *host.Archive, dir string, log *slog.Logger) client.Connector {
	return func(ctx context.Context) (client.Connection, error) {
		if open != nil {
			first := open
			open = nil
			return handOver(first.Conn, first.Close)
		}
		reopened, err := host.Open(ctx, dir, host.Options{Log: log})
		if err != nil {
			return client.Connection{}, err
		}
		return handOver(reopened.Conn, reopened.Close)
	}
}

// Attach makes a client inside the process that serves an archive, with a home in the server's scratch folder.
func Attach(ctx context.Context, archive *host.Archive, home string) (*client.Client, error) {
	conn, err := archive.Connect()
	if err != nil {
		return nil, err
	}
	connect := func(context.Context) (client.Connection, error) {
		return handOver(conn, func() error {
			conn.Close()
			return nil
		})
	}
	return client.Connect(ctx, "server", connect, client.Options{Home: home})
}

// handOver describes a connection in the client's terms. If it fails, it releases the connection.
func handOver(conn *wire.Conn, release func() error) (client.Connection, error) {
	link, err := conn.Link()
	if err != nil {
		return client.Connection{}, errors.Join(err, release())
	}
	connection := client.Connection{NATS: link.Conn, ID: link.ID, Release: release}
	if conn.Login != nil {
		connection.Login = func(ctx context.Context) error { return conn.Login(ctx, link) }
	}
	return connection, nil
}
