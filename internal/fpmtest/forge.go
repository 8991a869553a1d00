package fpmtest

import (
	"context"
	"os"
	"path/filepath"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/events"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/server/sequencer"
	"example.com/fpm/signing"
	"example.com/fpm/store"
	"example.com/fpm/store/merkle"
	"example.com/fpm/store/tiles"
)

// Entries reads the whole log.
func (a *Archive) Entries() (entries []merkle.Entry) {
	ctx, c := context.Background(), a.Connect("reader")
	synthetic.Must(0, c.Proven.Log(ctx, func(logged merkle.Logged) error { entries = append(entries, logged.Entry); return nil }))
	synthetic.Must(0, c.Close(ctx))
	return entries
}

// LogKey is what a dishonest operator has.
func (a *Archive) LogKey() *signing.Key { return sequencer.ReadLogKey(filepath.Join(a.Dir, "log.key")) }

// LogSigner signs as the log of an archive whose key has never changed.
func (a *Archive) LogSigner() merkle.Signer {
	key := a.LogKey()
	return merkle.Signer{Verifier: synthetic.Must(merkle.VerifierOf(a.ID, []events.LogKey{{Key: key.Public()}})), Key: key}
}

// ForgeTree writes a public tree, without objects, of any entries under a good checkpoint. It returns its folder.
func (a *Archive) ForgeTree(entries []merkle.Entry) string {
	scratch := synthetic.Must(os.MkdirTemp(a.Root, "forged"))
	tree := tiles.Dir{Path: filepath.Join(scratch, "tree"), Scratch: scratch}
	db := synthetic.Must(kv.Open(filepath.Join(scratch, "index.db"), "forged"))
	defer db.Close()
	synthetic.Must(0, db.Update(func(tx *kv.Tx) error {
		hashes, numbered := store.OpenTree(tx), make([]merkle.Entry, len(entries))
		for i, entry := range entries {
			numbered[i] = merkle.Entry{Index: int64(i), Leaf: entry.Leaf, Bundle: entry.Bundle}
			hashes.Append(entry.Leaf)
		}
		synthetic.Must(0, tree.Extend(numbered, func(tile tlog.Tile) ([]byte, error) { return tlog.ReadTileData(tile, hashes) }))
		return tree.Finish(0, synthetic.Must(a.LogSigner().Checkpoint(hashes)))
	}))
	return tree.Path
}
