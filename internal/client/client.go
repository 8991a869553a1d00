// Package client talks to an archive without trusting it: every checkpoint must extend the one that this client
// pinned, every receipt must prove its event, and every file must have its digests.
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
	"sync"
	"sync/atomic"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/folder"
	"example.com/fpm/internal/public"
	"example.com/fpm/internal/replay"
	"example.com/fpm/internal/witness"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/signing"
	"example.com/fpm/store"
)

// Options say which archive to use, and as whom.
type Options struct {
	Archive string         // a folder, or nats://HOST:PORT with commas between several
	ID      digest.Digest  // if set, the id that the archive must have
	Home    string         // the folder for this client's own state
	Key     signing.Signer // needed only to sign
	// Identify, if set, is asked for a key to log in with when a server wants one and Key is not set.
	Identify  func(context.Context) (signing.Signer, error)
	CA        string          // the PEM certificates to trust in place of the system's
	Cluster   *folder.Cluster // for Init
	Witnesses witness.Policy
	// Progress, if set, is told of a replay of the log.
	Progress func(done, total int64)
	Log      *slog.Logger
}

// Client is a connection to one archive. Many goroutines may use it.
type Client struct {
	// ID is the archive's id.
	ID digest.Digest
	// Genesis is the archive's first event.
	Genesis *events.Event
	// Member is the owner of the key, as of connecting. It has no name if the key is not enrolled.
	Member ledger.Member

	// Tree is set if the client reads a public tree. Only the log and the files can then be asked for.
	Tree *public.Reader
	// Behind is the size at which this client has seen the archive, if its tree is smaller than that.
	Behind int64

	options     Options
	conn        *api.Conn
	source      source
	location    string
	trustedRoot digest.Digest
	replaying   *Verified
	release     func() error
	sending     atomic.Int64

	mu       sync.Mutex
	logKeys  []events.LogKey
	verifier store.Verifier
	pinned   store.Checkpoint            // as read from disk
	trusted  store.Checkpoint            // the newest seen; it extends pinned
	linked   map[string]store.Checkpoint // by note: checked to be a prefix of trusted
}

// IsRemote reports whether the client holds no folder.
func (c *Client) IsRemote() bool { return IsURL(c.location) }

// IsURL tells a server's address from a folder.
func IsURL(archive string) bool { return strings.Contains(archive, "://") }

// Open connects to an archive and checks it against the pin.
func Open(ctx context.Context, options Options) (*Client, error) {
	if !IsURL(options.Archive) {
		return openFolder(ctx, &options, nil)
	}
	servers, err := api.ParseServers(options.Archive)
	if err != nil {
		return nil, err
	}
	conn, err := api.Dial(servers, options.CA)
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
	archive, err := folder.Open(ctx, options.Archive, folder.Options{Genesis: genesis, Cluster: options.Cluster, Log: options.Log})
	if err != nil {
		return nil, err
	}
	return connect(ctx, archive.Conn, location, *options, archive.Close)
}

func connect(ctx context.Context, conn *api.Conn, location string, options Options, release func() error) (*Client, error) {
	c := &Client{conn: conn, source: serviceSource{conn, filepath.Join(options.Home, "downloads")}, location: location, options: options, release: release}
	if err := c.greet(ctx); err != nil {
		return nil, errors.Join(err, release())
	}
	return c, nil
}

// Attach makes a client on a connection inside a server. Its home is the server's scratch folder.
func Attach(ctx context.Context, conn *api.Conn, home string) (*Client, error) {
	return connect(ctx, conn, "server", Options{Home: home}, func() error { conn.Close(); return nil })
}

// OpenTree reads the public tree in a folder or at an address, with no NATS and no key.
func OpenTree(ctx context.Context, location string, options Options) (*Client, error) {
	trust, err := api.Trust(options.CA)
	if err != nil {
		return nil, err
	}
	tree, err := public.NewReader(location, trust)
	if err != nil {
		return nil, err
	}
	c := &Client{Tree: tree, source: treeSource{tree}, location: tree.Location(), options: options, release: func() error { return nil }}
	if err = c.greet(ctx); errors.Is(err, store.ErrOtherKey) || errors.Is(err, store.ErrCheckpoint) {
		err = tree.Damaged(public.CheckpointFile, "is not signed by the archive's log key")
	}
	if err == nil {
		err = c.compareWithArchive(ctx)
	}
	if err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Client) credential() events.Credential {
	if c.options.Key == nil {
		return events.Credential{}
	}
	return c.options.Key.Credential()
}

// Unknown is the refusal for a key that is not enrolled.
func (c *Client) Unknown() error { return ledger.UnknownKey(c.credential(), "") }

func (c *Client) greet(ctx context.Context) error {
	hello, err := c.source.hello(ctx, c.credential())
	if err != nil {
		return err
	}
	if c.Genesis, err = replay.OpenGenesis(hello.Genesis); err != nil {
		return err
	}
	c.ID, c.Member, c.trustedRoot, c.linked = c.Genesis.ID, hello.Member, hello.TrustedRoot, map[string]store.Checkpoint{}
	if err := c.checkLocation(); err != nil {
		return err
	}
	if c.pinned, err = c.readPin(c.StateDir()); err != nil {
		return err
	}
	if c.trusted = c.pinned; c.conn != nil {
		c.conn.Saw(c.pinned.Size)
	}
	if claimed, _ := store.Claimed(hello.Checkpoint); claimed.Size < c.pinned.Size {
		// Another command may have moved the pin since the reply. Asked again, the archive has no excuse.
		_, err = c.Refresh(ctx)
	} else {
		_, err = c.trust(ctx, hello.Checkpoint)
	}
	if err != nil {
		return err
	}
	return c.witnessed(ctx)
}

// witnessed returns nil once the required witnesses have cosigned all that this client has seen.
func (c *Client) witnessed(ctx context.Context) error {
	seen := c.Checkpoint()
	if c.options.Witnesses.Check(seen) == nil {
		return nil
	}
	note, err := c.source.cosigned(ctx)
	if err != nil {
		return err
	}
	cosigned, err := c.trust(ctx, note)
	if err != nil {
		return err
	} else if cosigned.Size < seen.Size {
		cosigned = seen
	}
	return c.options.Witnesses.Check(cosigned)
}

// Cosigned returns a checkpoint with whatever cosignatures the source has for it.
func (c *Client) Cosigned(ctx context.Context, checkpoint store.Checkpoint) store.Checkpoint {
	note, err := c.source.cosigned(ctx)
	if err == nil && bytes.HasPrefix(note, store.WithoutCosignatures(checkpoint.Note)) && witness.IsWellFormed(note) {
		checkpoint.Note = note
	}
	return checkpoint
}

// Close saves the pin, and gives up the connection or the folder. It fails if the witnesses do not stand behind
// what the client has seen.
func (c *Client) Close(ctx context.Context) error {
	ctx = context.WithoutCancel(ctx)
	err := c.witnessed(ctx)
	if err == nil {
		err = c.savePin(ctx)
	}
	return errors.Join(err, c.release())
}
