package client

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/server/host"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/signing"
	"example.com/fpm/store/merkle"
)

// Options say which archive to use, and as whom.
type Options struct {
	Archive string         // a folder, or nats://HOST:PORT with commas between several
	ID      digest.Digest  // if set, the id that the archive must have
	Home    string         // the folder for this client's own state
	Key     signing.Signer // needed only to sign
	// Identify, if set, is asked for a key to log in with when a server wants one and Key is not set.
	Identify  func(context.Context) (signing.Signer, error)
	CA        string        // the PEM certificates to trust in place of the system's
	Cluster   *host.Cluster // for Init
	Witnesses merkle.WitnessPolicy
	// Progress, if set, is told of a replay of the log.
	Progress func(done, total int64)
	Log      *slog.Logger
}

// IsURL tells a server's address from a folder.
func IsURL(archive string) bool { return strings.Contains(archive, "://") }

// Open connects to an archive and checks it against the pin.
func Open(ctx context.Context, options Options) (*Client, error) {
	if !IsURL(options.Archive) {
		return openFolder(ctx, &options, nil)
	}
	servers, err := wire.ParseServers(options.Archive)
	if err != nil {
		return nil, err
	}
	conn, err := wire.Dial(servers, options.CA)
	if err != nil {
		return nil, err
	}
	conn.Login = options.login
	var hosts []string
	for _, server := range servers {
		hosts = append(hosts, "nats://"+server.Host)
	}
	slices.Sort(hosts)
	return connect(ctx, conn, strings.Join(hosts, ","), options, func() error { conn.Close(); return nil })
}

// Init starts an archive in a folder. The owner of the key becomes its first admin.
func Init(ctx context.Context, options Options, admin string, genesis events.Genesis) (*Client, error) {
	if IsURL(options.Archive) {
		return nil, fault.Usage.Errorf("init needs a folder, not %s", options.Archive).Hintf(`run it where the folder is, then "fpm serve"`)
	}
	key, hasKey := options.Key.(*signing.Key)
	if !hasKey {
		return nil, fault.Usage.Errorf("the first admin needs a key").Hintf("start the archive with --key, and enrol identities afterwards")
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
		return nil, fault.Refused.Errorf("the recovery key cannot also be the admin's key").Hintf(`make another with "fpm keygen FILE", and keep it offline`)
	}
	// A trial run, so that a bad name leaves no folder behind.
	if _, err := seal(key.Public()); err != nil {
		return nil, err
	}
	return openFolder(ctx, &options, seal)
}

func openFolder(ctx context.Context, options *Options, genesis func(events.PublicKey) ([]byte, error)) (*Client, error) {
	location, err := filepath.Abs(options.Archive)
	if err != nil {
		return nil, err
	}
	archive, err := host.Open(ctx, options.Archive, host.Options{Genesis: genesis, Cluster: options.Cluster, Log: options.Log})
	if err != nil {
		return nil, err
	}
	return connect(ctx, archive.Conn, location, *options, archive.Close)
}

// Unlocked lets other commands use the archive's folder while wait runs. The client keeps its checkpoint, so what
// it signs afterwards is still judged by what it had seen. Nothing else may use the client meanwhile, and after an
// error it can only be closed.
func (c *Client) Unlocked(ctx context.Context, wait func() error) error {
	if c.Tree != nil || c.IsRemote() {
		return wait()
	}
	release := c.release
	c.release = func() error { return nil }
	if err := release(); err != nil {
		return err
	}
	if err := wait(); err != nil {
		return err
	}
	archive, err := host.Open(ctx, c.location, host.Options{Log: c.options.Log})
	if err != nil {
		return err
	}
	c.use(archive.Conn, archive.Close)
	c.conn.Saw(c.Checkpoint().Size)
	return nil
}

// use makes the client talk through a connection, which release gives up.
func (c *Client) use(conn *wire.Conn, release func() error) {
	c.conn, c.release = conn, release
	c.source = serviceSource{conn, filepath.Join(c.options.Home, "downloads")}
}

func connect(ctx context.Context, conn *wire.Conn, location string, options Options, release func() error) (*Client, error) {
	c := &Client{location: location, options: options}
	c.use(conn, release)
	if err := c.greet(ctx); err != nil {
		return nil, errors.Join(err, release())
	}
	return c, nil
}

// Attach makes a client on a connection inside a server. Its home is the server's scratch folder.
func Attach(ctx context.Context, conn *wire.Conn, home string) (*Client, error) {
	return connect(ctx, conn, "server", Options{Home: home}, func() error { conn.Close(); return nil })
}
