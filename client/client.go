// Package client is the Go library for an fpm archive. It talks to the archive without trusting it: every checkpoint
// must extend those that it has seen, every receipt must prove its event, and every file must have its digests.
//
// [Dial] makes a [Client]. Labs then call [Client.Submit], reviewers [Client.Review], and consumers [Client.List],
// [Client.Fetch], [Client.Verify] and [Client.Watch]. Package pins keeps lock files, and package audit checks a whole
// archive.
//
// # What is verified
//
// A [catalog.Submission] on its own is the server's word on how a submission stands. A [VerifiedSubmission] and a
// [Change] come from this client's own replay of the log. The rarer methods are grouped by the same promise: see
// [Catalog], [Proven] and [Replayed].
//
// # Errors
//
// Package fault sorts them. After fault.Unavailable it is safe to try again, also for a write. fault.Refused and
// fault.Usage need another request. After fault.Integrity, stop: the archive or this client's state is not what it
// should be.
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

// Client is a connection to one archive. Many goroutines may use it, but only one at a time may have it replay the
// log, as Verify, Watch and the methods of Replayed do.
type Client struct {
	// ID is the archive's id.
	ID digest.Digest
	// Genesis is the archive's first event.
	Genesis *events.Event
	// Member is the owner of the key, as the server gave it on connecting. It has no name if the key is not enrolled.
	Member ledger.Member

	// The further methods, grouped by what they promise.
	Proven    Proven
	Catalog   Catalog
	Replayed  Replayed
	Lifecycle Lifecycle
	Admin     Admin
	Operator  Operator

	// Tree is set if the client reads a public tree. Only the log and the files can then be asked for.
	Tree *tiles.Reader
	// Behind is the size at which the home has seen the log, if this client's public tree is smaller than that.
	Behind int64

	options          Options
	hasTemporaryHome bool
	location         string
	connector        Connector  // nil unless the caller gave one
	conn             *wire.Conn // nil for a public tree
	release          func() error
	hello            *wire.HelloReply // as of connecting
	replaying        *Verified        // the replay that this client has open, if any
	sending          atomic.Int64     // how many events are in flight

	// mu guards the fields below. trust holds it while it asks for a proof, so that trusted only moves forward.
	mu         sync.Mutex
	logKeys    []events.LogKey
	verifier   merkle.Verifier
	saved      merkle.Checkpoint            // as read from the home
	trusted    merkle.Checkpoint            // the newest seen; it extends saved
	consistent map[string]merkle.Checkpoint // by note: checked to be a prefix of trusted
	endings    map[string]Ending            // of this client's own events, until Close saves them
}

// IsRemote reports whether the client holds no folder.
func (c *Client) IsRemote() bool { return IsURL(c.location) }

// Unknown is the refusal for a key that is not enrolled.
func (c *Client) Unknown() error { return ledger.UnknownKey(c.credential(), "") }

func (c *Client) credential() events.Credential {
	if c.options.Signer == nil {
		return events.Credential{}
	}
	return c.options.Signer.Credential()
}

// greet learns which archive this is, and holds its checkpoint to all that the home has seen.
func (c *Client) greet(ctx context.Context) error {
	hello, err := c.source().hello(ctx, c.credential())
	if err != nil {
		return err
	}
	genesis, err := replay.OpenGenesis(hello.Genesis)
	if err != nil {
		return err
	}
	c.hello = hello
	c.Genesis = genesis
	c.ID = genesis.ID
	c.Member = hello.Member
	c.consistent = map[string]merkle.Checkpoint{}

	if err := c.checkLocation(); err != nil {
		return err
	}
	c.saved, err = c.readCheckpoint()
	if err != nil {
		return err
	}
	c.trusted = c.saved
	c.tellSize(c.saved.Size)

	if claimed(string(hello.Checkpoint)).Size < c.saved.Size {
		// Another command may have saved a later checkpoint since the reply. Asked again, the archive has no excuse.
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

// tellSize keeps any server whose log is smaller from answering.
func (c *Client) tellSize(size int64) {
	if c.conn != nil {
		c.conn.Saw(size)
	}
}

// witnessed returns nil once the required witnesses have cosigned all that this client has seen.
func (c *Client) witnessed(ctx context.Context) error {
	seen := c.Checkpoint()
	if c.options.Witnesses.Check(seen) == nil {
		return nil
	}
	note, err := c.source().cosigned(ctx)
	if err != nil {
		return err
	}
	cosigned, err := c.trust(ctx, note)
	if err != nil {
		return err
	}
	if cosigned.Size < seen.Size {
		cosigned = seen
	}
	return c.options.Witnesses.Check(cosigned)
}

// Cosigned returns a checkpoint with whatever cosignatures the source has for it.
func (c *Client) Cosigned(ctx context.Context, checkpoint merkle.Checkpoint) merkle.Checkpoint {
	note, err := c.source().cosigned(ctx)
	if err == nil && bytes.HasPrefix(note, merkle.WithoutCosignatures(checkpoint.Note)) && merkle.IsWellFormed(note) {
		checkpoint.Note = note
	}
	return checkpoint
}

// Close saves what the client has learnt, and gives up the connection or the folder. It fails if the witnesses do not
// stand behind what the client has seen.
func (c *Client) Close(ctx context.Context) error {
	endingsErr := c.saveEndings()
	progressErr := c.saveProgress(ctx)
	c.dropRedactedDownloads(ctx)
	return errors.Join(endingsErr, progressErr, c.letGo())
}

// saveProgress saves the trusted checkpoint even if ctx has ended.
func (c *Client) saveProgress(ctx context.Context) error {
	unstoppable := context.WithoutCancel(ctx)
	if err := c.witnessed(unstoppable); err != nil {
		return err
	}
	if err := c.saveCheckpoint(unstoppable); err != nil {
		return err
	}
	if c.Checkpoint().Size > c.saved.Size {
		c.keepUp(ctx)
	}
	return nil
}
