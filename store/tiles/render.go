package tiles

import (
	"context"
	"errors"

	"filippo.io/torchwood"
	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/store/merkle"
)

// Log is a log that has been checked, from which any file of its public tree can be made.
type Log interface {
	Entries(ctx context.Context, from, to int64) ([]merkle.Entry, error)
	Tile(tile tlog.Tile) ([]byte, error)
}

// Renderer makes files. It keeps the last group of entries, since two files are made from each.
type Renderer struct {
	Log
	group []merkle.Entry
}

// Content returns the bytes that a file must have.
func (r *Renderer) Content(ctx context.Context, f File) ([]byte, error) {
	if f.L >= 0 {
		return r.Tile(tlog.Tile(f))
	}
	first := f.N * Width
	if len(r.group) != f.W || r.group[0].Index != first {
		group, err := r.Entries(ctx, first, first+int64(f.W))
		if err != nil {
			return nil, err
		}
		r.group = group
	}
	if f.L == eventsLevel {
		return bundleLines(r.group), nil
	}
	return appendLeaves(nil, r.group), nil
}

// bundleLines gives the lines that the entries have in a group of events.
func bundleLines(entries []merkle.Entry) []byte {
	size := 0
	for _, entry := range entries {
		size += len(entry.Bundle) + 1
	}
	lines := make([]byte, 0, size)
	for _, entry := range entries {
		lines = append(lines, entry.Bundle...)
		lines = append(lines, '\n')
	}
	return lines
}

// appendLeaves extends a tile of entries.
func appendLeaves(tile []byte, entries []merkle.Entry) []byte {
	var leaf [merkle.LeafSize]byte
	for _, entry := range entries {
		tile, _ = torchwood.AppendTileEntry(tile, entry.Leaf.AppendTo(leaf[:0])) // a leaf is never too long
	}
	return tile
}

// leafAt reads leaf i of a tile of entries. All have one size, so damage to one does not hide those after it.
func leafAt(tile []byte, i int) (merkle.Leaf, error) {
	entry, _, err := torchwood.ReadTileEntry(tile[i*entrySize:])
	if err != nil {
		return merkle.Leaf{}, err
	}
	if len(entry) != merkle.LeafSize {
		return merkle.Leaf{}, errors.New("the entry has another length")
	}
	return merkle.ParseLeaf(entry)
}
