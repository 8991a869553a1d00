package client

import (
	"context"
	"fmt"
	"os"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
	"example.com/fpm/store/blob"
	"example.com/fpm/store/merkle"
	"example.com/fpm/store/tiles"
)

// source is where a client reads the log: a service, or a public tree. Only files come back checked.
type source interface {
	hello(ctx context.Context, key events.Credential) (*wire.HelloReply, error)
	cosigned(ctx context.Context) ([]byte, error)
	consistency(ctx context.Context, earlier, later merkle.Checkpoint) (tlog.TreeProof, error)
	prove(ctx context.Context, index int64, in merkle.Checkpoint) (*wire.ProvenEntry, error)
	// page returns the first of the entries of a range, in a log of the given size.
	page(ctx context.Context, r wire.Range, size int64) ([]merkle.Entry, error)
	file(ctx context.Context, file events.Subject) (*blob.Blob, error)
}

func (c *Client) source() source {
	if c.Tree != nil {
		return treeSource{Reader: c.Tree}
	}
	return serviceSource{conn: c.conn, downloads: c.downloads()}
}

type serviceSource struct {
	conn      *wire.Conn
	downloads string // a folder
}

func (s serviceSource) hello(ctx context.Context, key events.Credential) (*wire.HelloReply, error) {
	return wire.Hello.Call(ctx, s.conn, wire.HelloRequest{Key: key})
}

func (s serviceSource) cosigned(ctx context.Context) ([]byte, error) {
	return value(wire.Cosigned.Call(ctx, s.conn, wire.None{}))
}

func (s serviceSource) consistency(ctx context.Context, earlier, later merkle.Checkpoint) (tlog.TreeProof, error) {
	proof, err := value(wire.Consistency.Call(ctx, s.conn, wire.Range{From: earlier.Size, To: later.Size}))
	if fault.Is(err, fault.Refused) {
		return nil, nil // it does not have the later size, which no proof can excuse
	}
	return proof, err
}

func (s serviceSource) prove(ctx context.Context, index int64, in merkle.Checkpoint) (*wire.ProvenEntry, error) {
	return wire.Prove.Call(ctx, s.conn, wire.ProveRequest{Index: index, Size: in.Size})
}

func (s serviceSource) page(ctx context.Context, r wire.Range, _ int64) ([]merkle.Entry, error) {
	return value(wire.Entries.Call(ctx, s.conn, r))
}

type treeSource struct{ *tiles.Reader }

func (t treeSource) hello(ctx context.Context, _ events.Credential) (*wire.HelloReply, error) {
	note, err := t.Checkpoint(ctx)
	if err != nil {
		return nil, err
	}
	claimed, err := merkle.Claimed(note)
	if err != nil {
		return nil, t.Damaged(tiles.CheckpointFile, "is not a checkpoint")
	}
	first, err := t.Group(ctx, 0, claimed.Size)
	if err != nil {
		return nil, fmt.Errorf("%w (its checkpoint has %d events)", err, claimed.Size)
	}
	return &wire.HelloReply{Genesis: first[0].Bundle, Checkpoint: note}, nil
}

func (t treeSource) cosigned(ctx context.Context) ([]byte, error) { return t.Checkpoint(ctx) }

func (t treeSource) consistency(ctx context.Context, earlier, later merkle.Checkpoint) (tlog.TreeProof, error) {
	return tlog.ProveTree(later.Size, earlier.Size, t.Hashes(ctx, later))
}

func (t treeSource) prove(ctx context.Context, index int64, in merkle.Checkpoint) (*wire.ProvenEntry, error) {
	if index < 0 || index >= in.Size {
		return nil, fault.Refused.Errorf("the tree has %d events, so no event %d", in.Size, index)
	}
	entries, err := t.page(ctx, wire.Range{From: index, To: index + 1}, in.Size)
	if err != nil {
		return nil, err
	}
	proof, err := tlog.ProveRecord(in.Size, index, t.Hashes(ctx, in))
	return &wire.ProvenEntry{Entry: entries[0], Proof: proof}, err
}

func (t treeSource) page(ctx context.Context, r wire.Range, size int64) ([]merkle.Entry, error) {
	group, err := t.Group(ctx, r.From, size)
	if err != nil {
		return nil, err
	}
	return group[r.From-group[0].Index : min(r.To-group[0].Index, int64(len(group)))], nil
}

func (t treeSource) file(ctx context.Context, file events.Subject) (*blob.Blob, error) {
	return t.Object(ctx, file, os.TempDir())
}
