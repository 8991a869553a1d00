package storage

import (
	"context"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/projections"
	"example.com/fpm/store"
	"example.com/fpm/store/merkle"
)

// Entries returns the first page of a range of the log, with at least one entry. Damage on the way is repaired first.
func (s *Storage) Entries(ctx context.Context, from, to int64) (entries []merkle.Entry, err error) {
	err = s.useLog(func() error {
		entries, err = s.readPage(ctx, from, to)
		return err
	})
	return entries, err
}

// readPage is Entries for a caller inside a use of the projections.
func (s *Storage) readPage(ctx context.Context, from, to int64) ([]merkle.Entry, error) {
	var first, last uint64
	err := s.projections.Peek(func(tx *kv.Tx, state *projections.State) error {
		if from < 0 || from >= to || to > state.Tree.Size() {
			return fault.Refused.Errorf("the log has %d events, so none from %d to %d", state.Tree.Size(), from, to)
		}
		first, last = store.SequenceOf(tx, from), store.SequenceOf(tx, to-1)
		return nil
	})
	if err != nil {
		return nil, err
	}
	packs, err := s.streams.ReadPacks(ctx, first, last)
	if err != nil {
		return nil, err
	}
	var entries []merkle.Entry
	for _, pack := range packs {
		for _, entry := range pack.Entries {
			if entry.Index == from+int64(len(entries)) && entry.Index < to {
				entries = append(entries, entry)
			}
		}
	}
	if len(entries) == 0 {
		return nil, fault.Integrity.Errorf("log message %d does not hold event %d", first, from).Hintf("%s", restoreHint)
	}
	return entries, nil
}

// storedLog implements tiles.Log on the stream, for a caller inside a use of the projections. Each entry is checked
// against the Merkle tree, so that damage is never copied.
type storedLog struct{ storage *Storage }

func (l storedLog) Entries(ctx context.Context, from, to int64) (entries []merkle.Entry, _ error) {
	for next := from; next < to; next = from + int64(len(entries)) {
		page, err := l.storage.readPage(ctx, next, to)
		if err != nil {
			return nil, err
		}
		entries = append(entries, page...)
	}
	err := l.storage.projections.Peek(func(_ *kv.Tx, state *projections.State) error {
		return state.Tree.CheckEntries(entries, func(entry merkle.Entry) error {
			return fault.Integrity.Errorf("the stream's copy of event %d is damaged", entry.Index).
				Hintf("%s", restoreHint)
		})
	})
	return entries, err
}

func (l storedLog) Tile(tile tlog.Tile) (content []byte, err error) {
	err = l.storage.projections.Peek(func(_ *kv.Tx, state *projections.State) error {
		content, err = state.Tree.Tile(tile)
		return err
	})
	return content, err
}
