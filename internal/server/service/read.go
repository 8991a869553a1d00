package service

import (
	"context"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/wire"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/projections/replay"
	"example.com/fpm/signing"
	"example.com/fpm/store"
	"example.com/fpm/store/merkle"
)

// readEntries returns the first page of a range of the log. Damage on the way has the log repaired first.
func (s *Service) readEntries(ctx context.Context, r wire.Range) (entries []merkle.Entry, err error) {
	err = s.repairing(func() error {
		entries, err = s.readPage(ctx, r)
		return err
	})
	return entries, err
}

func (s *Service) entries(r wire.Range) (*[]merkle.Entry, error) {
	entries, err := s.readEntries(s.ctx, r)
	return &entries, err
}

// readPage is readEntries for a caller that holds the gate.
func (s *Service) readPage(ctx context.Context, r wire.Range) ([]merkle.Entry, error) {
	var first, last uint64
	err := s.peek(func(tx *kv.Tx, state *projections.State) error {
		if r.From < 0 || r.From >= r.To || r.To > state.Tree.Size() {
			return fault.Refused.Errorf("the log has %d events, so none from %d to %d", state.Tree.Size(), r.From, r.To)
		}
		first, last = store.SequenceOf(tx, r.From), store.SequenceOf(tx, r.To-1)
		return nil
	})
	if err != nil {
		return nil, err
	}
	packs, err := s.store.ReadPacks(ctx, first, last)
	var entries []merkle.Entry
	for _, pack := range packs {
		for _, entry := range pack.Entries {
			if entry.Index == r.From+int64(len(entries)) && entry.Index < r.To {
				entries = append(entries, entry)
			}
		}
	}
	if err == nil && len(entries) == 0 {
		err = fault.Integrity.Errorf("log message %d does not hold event %d", first, r.From).Hintf("%s", restoreHint)
	}
	return entries, err
}

// Event implements door.Archive.
func (s *Service) Event(ctx context.Context, id digest.Digest) (*events.Event, error) {
	indexes, err := s.findEvents(catalog.Ref(id.String()))
	if err != nil {
		return nil, err
	}
	if len(*indexes) == 0 {
		return nil, catalog.NoMatch(catalog.Ref(id.String()))
	}
	entries, err := s.readEntries(ctx, wire.Range{From: (*indexes)[0], To: (*indexes)[0] + 1})
	if err != nil {
		return nil, err
	}
	return replay.Open(entries[0], signing.Reopen)
}

// Policies implements door.Archive.
func (s *Service) Policies(_ context.Context, size int64) ([]projections.Policy, error) {
	list, err := s.policies(catalog.Moment{Size: &size})
	if err != nil {
		return nil, err
	}
	return *list, nil
}

// trustedRoot implements signing.Roots.
func (s *Service) trustedRoot(root digest.Digest) (text []byte) {
	_ = s.view(func(_ *kv.Tx, state *projections.State) error { text = state.TrustedRoot(root); return nil })
	return text
}

// storedLog implements public.Log on the stream, for a caller that holds the gate. Each entry is checked against the
// Merkle tree, so that damage is never copied.
type storedLog struct{ *Service }

func (l storedLog) Entries(ctx context.Context, from, to int64) (entries []merkle.Entry, _ error) {
	for next := from; next < to; next = from + int64(len(entries)) {
		page, err := l.readPage(ctx, wire.Range{From: next, To: to})
		if err != nil {
			return nil, err
		}
		entries = append(entries, page...)
	}
	return entries, l.peek(func(_ *kv.Tx, state *projections.State) error {
		if i := slices.IndexFunc(entries, func(entry merkle.Entry) bool { return !state.Tree.Has(entry) }); i >= 0 {
			return fault.Integrity.Errorf("the stream's copy of event %d is damaged", entries[i].Index).Hintf("%s", restoreHint)
		}
		return nil
	})
}

func (l storedLog) Tile(tile tlog.Tile) (content []byte, err error) {
	err = l.peek(func(_ *kv.Tx, state *projections.State) error {
		content, err = tlog.ReadTileData(tile, state.Tree)
		return err
	})
	return content, err
}
