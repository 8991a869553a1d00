package client

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/projections/replay"
	"example.com/fpm/proof"
	"example.com/fpm/signing"
	"example.com/fpm/store/blob"
	"example.com/fpm/store/merkle"
)

// EventAt returns an event whose signature and inclusion under the trusted checkpoint have been checked.
func (p Proven) EventAt(ctx context.Context, index int64) (replay.Logged, error) {
	checkpoint := p.client.Checkpoint()
	if index >= checkpoint.Size {
		var err error
		if checkpoint, err = p.client.Refresh(ctx); err != nil {
			return replay.Logged{}, err
		}
	}
	proven, err := p.client.prove(ctx, index, checkpoint)
	if err != nil {
		return replay.Logged{}, err
	}
	roots := signing.Roots(func(root digest.Digest) []byte {
		text, _ := value(wire.TrustedRoot.Call(ctx, p.client.conn, root))
		if digest.Of(text) != root {
			return nil
		}
		return text
	})
	event, err := replay.Open(proven.Entry, roots.Open)
	return replay.Logged{Event: event, Entry: proven.Entry}, err
}

// claimedEvent is EventAt for an index that the archive gave, so that one outside the log is its fault.
func (c *Client) claimedEvent(ctx context.Context, index int64) (replay.Logged, error) {
	if err := c.checkIndex(ctx, index); err != nil {
		return replay.Logged{}, err
	}
	return c.Proven.EventAt(ctx, index)
}

func (c *Client) checkIndex(ctx context.Context, index int64) error {
	if index < 0 {
		return lie("it speaks of event %d", index)
	}
	return c.checkSize(ctx, index+1)
}

func (c *Client) prove(ctx context.Context, index int64, in merkle.Checkpoint) (*wire.ProvenEntry, error) {
	proven, err := c.source().prove(ctx, index, in)
	if err != nil {
		return nil, err
	}
	if proven.Entry.Index = index; !in.Includes(index, proven.Entry.Leaf, proven.Proof) {
		return nil, projections.Violation(proven.Entry, errors.New("the archive cannot prove that it is"))
	}
	return proven, nil
}

// Prove gathers the proof of a submission, and checks it as its reader will.
func (c *Client) Prove(ctx context.Context, ref catalog.Ref) (*proof.Proof, *proof.Checked, error) {
	vouched, err := wire.Vouch.Call(ctx, c.conn, ref)
	if err != nil {
		return nil, nil, err
	}
	checkpoint, err := c.trust(ctx, vouched.Checkpoint)
	if err != nil {
		return nil, nil, err
	}
	if err := c.options.Witnesses.Check(merkle.Checkpoint{Size: checkpoint.Size, Note: vouched.Checkpoint}); err != nil {
		return nil, nil, err
	}
	p := &proof.Proof{Checkpoint: string(vouched.Checkpoint), Word: string(vouched.Word)}
	if !ascends(vouched.Indexes) {
		return nil, nil, lie("the events of its proof are out of order")
	}
	for _, index := range vouched.Indexes {
		proven, err := c.prove(ctx, index, checkpoint)
		if err != nil {
			return nil, nil, err
		}
		p.Events = append(p.Events, proof.Event{
			Index: index, Time: proven.Entry.Leaf.Time, Bundle: string(proven.Entry.Bundle), Inclusion: proven.Proof,
		})
	}
	checked, err := p.Check(c.ID)
	if err != nil {
		return nil, nil, err
	}
	proved := &catalog.Submission{ID: checked.Submit.ID.String(), SHA256: checked.Word.Table}
	return p, checked, c.checkNamed(ctx, ref, proved)
}

// ascends reports whether each index is larger than the one before.
func ascends(indexes []int64) bool {
	for i := 1; i < len(indexes); i++ {
		if indexes[i] <= indexes[i-1] {
			return false
		}
	}
	return true
}

// FindEvent returns the checked event whose id the REF matches. It reports false if there is none.
func (p Proven) FindEvent(ctx context.Context, ref catalog.Ref) (replay.Logged, bool, error) {
	indexes, err := wire.FindEvents.Call(ctx, p.client.conn, ref)
	switch {
	case err != nil || len(*indexes) == 0:
		return replay.Logged{}, false, err
	case len(*indexes) > 1:
		return replay.Logged{}, false, fault.Refused.Errorf("%s is ambiguous: it matches the events at %v", ref, *indexes).Hintf("give more digits")
	}
	logged, err := p.client.claimedEvent(ctx, (*indexes)[0])
	if err == nil && !ref.Matches(logged.ID) {
		err = wrongAnswer(ref, logged.ID)
	}
	return logged, true, err
}

const lieHint = `run "fpm audit", and tell the archive's operator`

func wrongAnswer(ref catalog.Ref, got digest.Digest) error {
	return fault.Integrity.Errorf("asked for %s, the archive answered with %s", ref, got).Hintf("%s", lieHint)
}

// lie is the failure for a reply that no honest archive gives.
func lie(format string, args ...any) error {
	return fault.Integrity.Errorf("the archive's answer is false: "+format, args...).Hintf("%s", lieHint)
}

// Event implements door.Archive.
func (p Proven) Event(ctx context.Context, id digest.Digest) (*events.Event, error) {
	logged, found, err := p.FindEvent(ctx, catalog.Ref(id.String()))
	if err == nil && !found {
		err = catalog.NoMatch(catalog.Ref(id.String()))
	}
	return logged.Event, err
}

// File implements door.Archive.
func (p Proven) File(ctx context.Context, file events.Subject) (*blob.Blob, error) {
	return p.client.source().file(ctx, file)
}

// Record fetches the record of an approval.
func (p Proven) Record(ctx context.Context, approval catalog.Review) (map[string]any, error) {
	logged, err := p.EventAt(ctx, approval.Index)
	if err != nil {
		return nil, err
	}
	for _, file := range logged.Files() {
		if file.Digest.SHA256 == approval.Record && file.Annotations.Size <= inspect.MaxRecord {
			content, err := p.File(ctx, file)
			if err != nil {
				return nil, err
			}
			return admission.ReadObject(content)
		}
	}
	return nil, wrongAnswer(catalog.Ref(approval.Record.String()), logged.ID)
}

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
			return nil, fault.Integrity.Errorf("the archive does not give event %d, which its checkpoint covers", from).Hintf("tell its operator")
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
func (p Proven) Log(ctx context.Context, use func(replay.Logged) error) error {
	checkpoint := p.client.Checkpoint()
	var hashes runningRoot
	err := p.LogRange(ctx, 0, checkpoint.Size, func(logged replay.Logged) error {
		hashes.add(logged.Entry.Leaf.Hash())
		return use(logged)
	})
	if err == nil && hashes.root() != tlog.Hash(checkpoint.Root) {
		return lie("the events that it gave are not the %d that its checkpoint signs", checkpoint.Size)
	}
	return err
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
func (p Proven) LogRange(ctx context.Context, from, to int64, use func(replay.Logged) error) error {
	return replay.Run(ctx, p.client.pages(from, to, p.client.Checkpoint().Size), signing.Reopen, func(batch *replay.Batch) error {
		return batch.Each(func(entry merkle.Entry, event *events.Event) error {
			return use(replay.Logged{Event: event, Entry: entry})
		})
	})
}

// History calls use for each event that made or changed a submission, or for the one event that the REF names.
func (p Proven) History(ctx context.Context, ref catalog.Ref, use func(replay.Logged) error) error {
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

// EventFor returns the event that a REF names. A table digest stands for the event that brought it in.
func (p Proven) EventFor(ctx context.Context, ref catalog.Ref) (replay.Logged, error) {
	if logged, isEvent, err := p.FindEvent(ctx, ref); isEvent || err != nil {
		return logged, err
	}
	found, err := p.client.Catalog.Find(ctx, catalog.Lookup{Ref: ref})
	if err != nil {
		return replay.Logged{}, err
	}
	return p.EventAt(ctx, found.View.Index)
}

// Files fetches the files of the submission that was found for a REF, but for any that are redacted. The caller releases them.
func (p Proven) Files(ctx context.Context, view *catalog.Submission, ref catalog.Ref) ([]blob.File, error) {
	logged, err := p.EventAt(ctx, view.Index)
	if err != nil {
		return nil, err
	}
	if view.ID == "" || !describes(view, logged.Event) {
		return nil, wrongAnswer(ref, logged.ID)
	}
	if err := p.client.checkNamed(ctx, ref, view); err != nil {
		return nil, err
	}
	return inspect.Fetch(ctx, p.client.ForInspection(), slices.DeleteFunc(logged.Files(), func(file events.Subject) bool { return view.IsRedacted(file.Digest.SHA256) }))
}
