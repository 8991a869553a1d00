package client

import (
	"context"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/projections/replay"
	"example.com/fpm/signing"
	"example.com/fpm/store/merkle"
)

// batches is a source for replay.Run of the entries from one size of the log to its newest.
func (c *Client) batches(from, size int64) func(context.Context) (*replay.Batch, error) {
	return c.pages(from, size, size)
}

func (c *Client) pages(from, to, size int64) func(context.Context) (*replay.Batch, error) {
	return func(ctx context.Context) (*replay.Batch, error) {
		if from >= to {
			return nil, nil
		}
		entries, err := c.source().page(ctx, wire.Range{From: from, To: to}, size)
		if err != nil {
			return nil, err
		}
		if len(entries) == 0 || int64(len(entries)) > to-from {
			return nil, fault.Integrity.Errorf("the archive does not give event %d, which its checkpoint covers", from).
				Hintf("tell its operator")
		}
		for i := range entries {
			entries[i].Index = from
			from++
		}
		return &replay.Batch{Entries: entries}, nil
	}
}

// Log calls use for each event in order. It fails at the end unless they were the events of the checkpoint.
// It checks no signatures; an audit does.
func (p Proven) Log(ctx context.Context, use func(merkle.Logged) error) error {
	checkpoint := p.client.Checkpoint()
	var hashes runningRoot
	err := p.LogRange(ctx, 0, checkpoint.Size, func(logged merkle.Logged) error {
		hashes.add(logged.Entry.Leaf.Hash())
		return use(logged)
	})
	if err != nil {
		return err
	}
	if hashes.root() != tlog.Hash(checkpoint.Root) {
		return lie("the events that it gave are not the %d that its checkpoint signs", checkpoint.Size)
	}
	return nil
}

// runningRoot works out the Merkle root of the leaves so far, from the roots of their whole subtrees.
type runningRoot struct {
	leaves   int64
	subtrees []tlog.Hash // the largest first
}

func (r *runningRoot) add(hash tlog.Hash) {
	// As in a binary counter, each carry joins two subtrees of one size.
	for carry := r.leaves; carry%2 == 1; carry /= 2 {
		last := len(r.subtrees) - 1
		hash, r.subtrees = tlog.NodeHash(r.subtrees[last], hash), r.subtrees[:last]
	}
	r.leaves++
	r.subtrees = append(r.subtrees, hash)
}

// root needs a leaf.
func (r *runningRoot) root() tlog.Hash {
	last := len(r.subtrees) - 1
	root := r.subtrees[last]
	for _, left := range slices.Backward(r.subtrees[:last]) {
		root = tlog.NodeHash(left, root)
	}
	return root
}

// LogRange is Log for the events from one size of the log to another.
func (p Proven) LogRange(ctx context.Context, from, to int64, use func(merkle.Logged) error) error {
	return replay.Run(ctx, p.client.pages(from, to, p.client.Checkpoint().Size), signing.Reopen, func(batch *replay.Batch) error {
		return batch.Each(func(entry merkle.Entry, event *events.Event) error {
			return use(merkle.Logged{Event: event, Entry: entry})
		})
	})
}

// History calls use for each event that made or changed a submission, or for the one event that the REF names.
func (p Proven) History(ctx context.Context, ref catalog.Ref, use func(merkle.Logged) error) error {
	found, err := p.client.Catalog.Lookup(ctx, catalog.Lookup{Ref: ref})
	if err != nil {
		return err
	}
	if found.View == nil {
		logged, err := p.EventFor(ctx, ref)
		if err != nil {
			return err
		}
		return use(logged)
	}
	if len(found.History) == 0 || found.History[0] != found.View.Index || !ascends(found.History) {
		return lie("the history of %s is out of order, or lacks its start", ref)
	}
	for _, index := range found.History {
		logged, err := p.client.claimedEvent(ctx, index)
		if err != nil {
			return err
		}
		if err := use(logged); err != nil {
			return err
		}
	}
	return nil
}
