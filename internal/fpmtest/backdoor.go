package fpmtest

import (
	"bytes"
	"context"
	"io"
	"os"
	"path/filepath"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/kv"
	"example.com/fpm/store"
	"example.com/fpm/store/merkle"
)

// Backdoor writes to the log with the log key, and with no door and no rules: a second server, or a dishonest one.
type Backdoor struct {
	store  *store.Store
	db     *kv.DB
	signer merkle.Signer
}

// Backdoor follows the log of a served archive to its end.
func (a *Archive) Backdoor() *Backdoor {
	ctx := context.Background()
	b := &Backdoor{
		store: synthetic.Must(store.Open(ctx, a.Server.Streams, false)),
		db:    synthetic.Must(kv.Open(filepath.Join(synthetic.Must(os.MkdirTemp(a.Root, "backdoor")), "index.db"), "backdoor")),
	}
	b.signer = a.LogSigner()
	for next, last := uint64(1), synthetic.Must(b.store.LastSequence(ctx)); next <= last; {
		packs := synthetic.Must(b.store.ReadPacks(ctx, next, last))
		synthetic.Must(0, b.db.Update(func(tx *kv.Tx) error {
			tree := store.OpenTree(tx)
			for _, pack := range packs {
				for _, entry := range pack.Entries {
					tree.Append(entry.Leaf)
				}
			}
			return store.Index(tree, packs, synthetic.Must(b.signer.Open(packs[len(packs)-1].Checkpoint)))
		}))
		next += uint64(len(packs))
	}
	return b
}

// Entry is what an honest server would log for a bundle now.
func Entry(event digest.Digest, bundle []byte) merkle.Entry {
	return merkle.Entry{Leaf: merkle.Leaf{Event: event, Bundle: digest.Of(bundle), Time: time.Now().UnixMilli()}, Bundle: bundle}
}

// Append logs the entries in one pack.
func (b *Backdoor) Append(entries ...merkle.Entry) (checkpoint merkle.Checkpoint) {
	synthetic.Must(0, b.db.Update(func(tx *kv.Tx) (err error) {
		tree := store.OpenTree(tx)
		for _, entry := range entries {
			tree.Append(entry.Leaf)
		}
		checkpoint, err = b.store.Append(context.Background(), tree, b.signer, entries, nil)
		return err
	}))
	return checkpoint
}

// Strand stores content that no event will claim, as a crash before the append does.
func (b *Backdoor) Strand(content []byte) {
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	synthetic.Must(b.store.PutObjects(context.Background(), []store.Object{{Digest: digest.Of(content), Size: int64(len(content)), Open: open}}))
}

// Reclaim does the server's daily chore for what was stored before a time.
func (b *Backdoor) Reclaim(before time.Time) {
	synthetic.Must(0, b.store.Reclaim(context.Background(), b.db, before))
}

// Close frees the backdoor's index.
func (b *Backdoor) Close() { synthetic.Must(0, b.db.Close()) }
