// Package client talks to an archive without trusting it: every checkpoint must extend the one that this client
// pinned, every receipt must prove its event, and every file must have its digests.
package client

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/replay"
	"example.com/fpm/store/merkle"
	"example.com/fpm/store/tiles"
)

// Client is a connection to one archive. Many goroutines may use it.
type Client struct {
	// ID is the archive's id.
	ID digest.Digest
	// Genesis is the archive's first event.
	Genesis *events.Event
	// Member is the owner of the key, as of connecting. It has no name if the key is not enrolled.
	Member ledger.Member

	// Tree is set if the client reads a public tree. Only the log and the files can then be asked for.
	Tree *tiles.Reader
	// Behind is the size at which the home has seen the log, if this client's tree is smaller than that.
	Behind int64

	options     Options
	conn        *wire.Conn
	source      source
	hello       *wire.HelloReply // as of connecting
	location    string
	trustedRoot digest.Digest
	replaying   *Verified
	release     func() error
	sending     atomic.Int64

	mu       sync.Mutex
	logKeys  []events.LogKey
	verifier merkle.Verifier
	pinned   merkle.Checkpoint            // as read from disk
	trusted  merkle.Checkpoint            // the newest seen; it extends pinned
	linked   map[string]merkle.Checkpoint // by note: checked to be a prefix of trusted
	endings  map[string]Ending            // of this client's own events, until Close saves them
}

// IsRemote reports whether the client holds no folder.
func (c *Client) IsRemote() bool { return IsURL(c.location) }

// OpenTree reads the public tree in a folder or at an address, with no NATS and no key.
func OpenTree(ctx context.Context, location string, options Options) (*Client, error) {
	trust, err := wire.Trust(options.CA)
	if err != nil {
		return nil, err
	}
	tree, err := tiles.NewReader(location, trust)
	if err != nil {
		return nil, err
	}
	c := &Client{Tree: tree, source: treeSource{tree}, location: tree.Location(), options: options, release: func() error { return nil }}
	if err = c.greet(ctx); errors.Is(err, merkle.ErrOtherKey) || errors.Is(err, merkle.ErrCheckpoint) {
		err = tree.Damaged(tiles.CheckpointFile, "is not signed by the archive's log key")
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
	c.hello = hello
	if c.Genesis, err = replay.OpenGenesis(hello.Genesis); err != nil {
		return err
	}
	c.ID, c.Member, c.trustedRoot, c.linked = c.Genesis.ID, hello.Member, hello.TrustedRoot, map[string]merkle.Checkpoint{}
	if err := c.checkLocation(); err != nil {
		return err
	}
	if c.pinned, err = c.readPin(); err != nil {
		return err
	}
	if c.trusted = c.pinned; c.conn != nil {
		c.conn.Saw(c.pinned.Size)
	}
	if claimed, _ := merkle.Claimed(hello.Checkpoint); claimed.Size < c.pinned.Size {
		// Another command may have moved the pin since the reply. Asked again, the archive has no excuse.
		_, err = c.Refresh(ctx)
	} else {
		_, err = c.trust(ctx, hello.Checkpoint)
	}
	if err != nil {
		return err
	}
	if err := c.compareWithHome(ctx); err != nil {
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
func (c *Client) Cosigned(ctx context.Context, checkpoint merkle.Checkpoint) merkle.Checkpoint {
	note, err := c.source.cosigned(ctx)
	if err == nil && bytes.HasPrefix(note, merkle.WithoutCosignatures(checkpoint.Note)) && merkle.IsWellFormed(note) {
		checkpoint.Note = note
	}
	return checkpoint
}

// Close saves what the client has learnt, and gives up the connection or the folder. It fails if the witnesses do not
// stand behind what the client has seen.
func (c *Client) Close(ctx context.Context) error {
	unstoppable := context.WithoutCancel(ctx)
	endings := c.saveEndings()
	err := c.witnessed(unstoppable)
	if err == nil {
		err = c.savePin(unstoppable)
	}
	if err == nil && c.Checkpoint().Size > c.pinned.Size {
		c.keepUp(ctx)
	}
	c.dropRedactedDownloads(ctx)
	return errors.Join(endings, err, c.release())
}
