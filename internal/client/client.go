// Package client talks to an archive without trusting it: every checkpoint must extend the one that this client
// pinned, every receipt must prove its event, and every file must have its digests.
package client

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/nats-io/nats.go"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/folder"
	"example.com/fpm/internal/replay"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/signing"
	"example.com/fpm/store"
)

// Options say which archive to use, and as whom.
type Options struct {
	Archive string        // a folder, or nats://HOST:PORT
	ID      digest.Digest // if set, the id that the archive must have
	Home    string        // the folder for this client's own state
	Key     *signing.Key  // needed only to sign
	Log     *slog.Logger
}

// Client is a connection to one archive. Many goroutines may use it.
type Client struct {
	// ID is the archive's id.
	ID digest.Digest
	// Genesis is the archive's first event.
	Genesis *events.Event
	// Member is the owner of the key, as of connecting. It has no name if the key is not enrolled.
	Member ledger.Member

	conn     *nats.Conn
	key      *signing.Key
	home     string
	verifier store.Verifier
	release  func() error

	mu      sync.Mutex
	pinned  store.Checkpoint            // as read from disk
	trusted store.Checkpoint            // the newest seen; it extends pinned
	linked  map[string]store.Checkpoint // by note: checked to be a prefix of trusted
}

// IsURL tells a server's address from a folder.
func IsURL(archive string) bool { return strings.Contains(archive, "://") }

// Open connects to an archive and checks it against the pin.
func Open(ctx context.Context, options Options) (*Client, error) {
	if !IsURL(options.Archive) {
		return openFolder(ctx, &options, nil)
	}
	address, err := url.Parse(options.Archive)
	if err != nil || address.Scheme != "nats" || address.Hostname() == "" {
		return nil, fault.Usage.Errorf("%s is not an archive's address", options.Archive).Hintf("give a folder, or nats://HOST:PORT")
	}
	conn, err := api.Dial(options.Archive)
	if err != nil {
		return nil, fault.Unavailable.Errorf("cannot reach %s: %v", address.Redacted(), err).Hintf(`check that "fpm serve" is running there, then try again`)
	}
	location := "nats://" + strings.ToLower(net.JoinHostPort(address.Hostname(), address.Port()))
	return connect(ctx, conn, location, options, func() error { conn.Close(); return nil })
}

// Init starts an archive in a folder. The owner of the key becomes its first admin.
func Init(ctx context.Context, options Options, admin string, genesis events.Genesis) (*Client, error) {
	if IsURL(options.Archive) {
		return nil, fault.Usage.Errorf("init needs a folder, not %s", options.Archive).Hintf(`run it where the folder is, then "fpm serve"`)
	}
	genesis.Rules = ledger.Version
	_, _ = rand.Read(genesis.Nonce[:])
	seal := func(logKey events.PublicKey) ([]byte, error) {
		genesis.LogKey = logKey
		event := &events.Event{Predicate: events.Predicate{Genesis: &genesis}, Subjects: events.KeySubjects(logKey)}
		bundle, err := signing.Seal(event, admin, options.Key)
		options.ID = event.ID
		return bundle, err
	}
	// A trial run, so that a bad name leaves no folder behind.
	if _, err := seal(options.Key.Public()); err != nil {
		return nil, err
	}
	return openFolder(ctx, &options, seal)
}

func openFolder(ctx context.Context, options *Options, genesis func(events.PublicKey) ([]byte, error)) (*Client, error) {
	location, err := filepath.Abs(options.Archive)
	if err != nil {
		return nil, err
	}
	archive, err := folder.Open(ctx, options.Archive, folder.Options{Genesis: genesis, Log: options.Log})
	if err != nil {
		return nil, err
	}
	return connect(ctx, archive.Conn, location, *options, archive.Close)
}

func connect(ctx context.Context, conn *nats.Conn, location string, options Options, release func() error) (*Client, error) {
	c := &Client{conn: conn, key: options.Key, home: options.Home, release: release, linked: map[string]store.Checkpoint{}}
	if err := c.greet(ctx, location, options.ID); err != nil {
		return nil, errors.Join(err, release())
	}
	return c, nil
}

func (c *Client) greet(ctx context.Context, location string, wanted digest.Digest) error {
	var request api.HelloRequest
	if c.key != nil {
		request.Key = c.key.Public()
	}
	hello, err := api.Hello.Call(ctx, c.conn, request)
	if err != nil {
		return err
	}
	if c.Genesis, c.verifier, err = replay.OpenGenesis(hello.Genesis); err != nil {
		return err
	}
	c.ID, c.Member = c.Genesis.ID, hello.Member
	if err := c.checkLocation(location, wanted); err != nil {
		return err
	}
	if c.pinned, err = c.readPin(); err != nil {
		return err
	}
	c.trusted = c.pinned
	head, err := c.trust(ctx, hello.Checkpoint)
	if err == nil && head.Size < c.pinned.Size {
		// Another command may have moved the pin since the reply. Asked again, the archive has no excuse.
		_, err = c.Refresh(ctx)
	}
	return err
}

// Close saves the pin, and gives up the connection or the folder.
func (c *Client) Close(ctx context.Context) error {
	return errors.Join(c.savePin(context.WithoutCancel(ctx)), c.release())
}

// Scratch implements door.Archive.
func (c *Client) Scratch() string { return os.TempDir() }
