package tiles

import (
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/store/merkle"
)

// Log is a log that has been checked, from which any file of its tree can be made.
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
func (r *Renderer) Content(ctx context.Context, f File) (content []byte, err error) {
	if f.L >= 0 {
		return r.Tile(tlog.Tile(f))
	}
	if first := f.N * Width; len(r.group) != f.W || r.group[0].Index != first {
		if r.group, err = r.Entries(ctx, first, first+int64(f.W)); err != nil {
			r.group = nil
			return nil, err
		}
	}
	return appendEntries(nil, f.L, r.group), nil
}

func appendEntries(content []byte, level int, entries []merkle.Entry) []byte {
	size := 0
	for _, entry := range entries {
		size += len(entry.Bundle) + 1
	}
	if level == eventsLevel {
		content = slices.Grow(content, size)
	}
	for _, entry := range entries {
		if level == eventsLevel {
			content = append(append(content, entry.Bundle...), '\n')
		} else {
			content = entry.Leaf.AppendTo(binary.BigEndian.AppendUint16(content, merkle.LeafSize))
		}
	}
	return content
}

func parseEntry(entry []byte) (merkle.Leaf, error) {
	if entry[0] != 0 || entry[1] != merkle.LeafSize {
		return merkle.Leaf{}, errors.New("the entry has another length")
	}
	return merkle.ParseLeaf(entry[2:])
}
