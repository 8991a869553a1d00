package service

import (
	"context"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/replay"
	"example.com/fpm/projections"
	"example.com/fpm/signing"
	"example.com/fpm/store"
)

// readEntries returns the first page of a range of the log.
func (s *Service) readEntries(ctx context.Context, r api.Range) ([]store.Entry, error) {
	var first, last uint64
	err := s.view(func(tx *kv.Tx, state *projections.State) error {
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
	var entries []store.Entry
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

func (s *Service) locate(object digest.Digest) (placement store.Placement, held bool, err error) {
	err = s.view(func(tx *kv.Tx, _ *projections.State) error {
		placement, held = store.Locate(tx, object)
		return nil
	})
	return placement, held, err
}

// Event implements door.Archive.
func (s *Service) Event(ctx context.Context, id digest.Digest) (*events.Event, error) {
	indexes, err := s.findEvents(projections.Ref(id.String()))
	if err != nil {
		return nil, err
	}
	if len(*indexes) == 0 {
		return nil, projections.NoMatch(projections.Ref(id.String()))
	}
	entries, err := s.readEntries(ctx, api.Range{From: (*indexes)[0], To: (*indexes)[0] + 1})
	if err != nil {
		return nil, err
	}
	return replay.Open(entries[0], signing.Reopen)
}

// Piece implements door.Archive.
func (s *Service) Piece(ctx context.Context, object digest.Digest, i int) ([]byte, error) {
	placement, held, err := s.locate(object)
	if err != nil {
		return nil, err
	}
	if !held || i < 0 || i >= len(placement.Extents) {
		return nil, fault.Integrity.Errorf("the archive does not hold the file %s, or not all of it", object).
			Hintf(`run "fpm audit --deep", and tell the archive's operator`)
	}
	return s.store.ReadExtent(ctx, placement, i)
}

// Policies implements door.Archive.
func (s *Service) Policies(_ context.Context, size int64) ([]projections.Policy, error) {
	list, err := s.policies(api.Moment{Size: &size})
	if err != nil {
		return nil, err
	}
	return *list, nil
}

// Scratch implements door.Archive.
func (s *Service) Scratch() string { return s.config.Scratch }
