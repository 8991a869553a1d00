package service

import (
	"context"

	"example.com/fpm/events"
	"example.com/fpm/internal/access"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/door"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/parallel"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
)

// Sharers implements door.Catalog.
func (s *Service) Sharers(_ context.Context, smallest []uint64) (others []ledger.Submission, _ error) {
	if err := s.readBans(); err != nil {
		return nil, err
	}
	err := s.view(func(_ *kv.Tx, state *projections.State) error {
		others = state.Sharers(smallest[:min(len(smallest), door.SampleSize)])
		return nil
	})
	return others, err
}

// Numbers implements door.Catalog.
func (s *Service) Numbers(ctx context.Context, of ledger.Submission) *admission.Report {
	if of.IsRun || !s.Holds(of.Table) {
		return nil
	}
	content, err := s.Object(ctx, of.Table)
	if s.warnOf("a table could not be compared with new ones", err); err != nil {
		return nil
	}
	defer content.Remove()
	return admission.Numbers(blob.File{Blob: content, Role: events.RoleTable})
}

// readBans brings the index of banned rows up to date.
func (s *Service) readBans() error {
	s.reading.Lock()
	defer s.reading.Unlock()
	var unread []ledger.Number
	var upTo int64
	var rebuilds int
	if err := s.view(func(_ *kv.Tx, state *projections.State) error {
		unread, upTo = state.UnreadBans()
		rebuilds = s.rebuilds
		return nil
	}); err != nil || upTo == 0 {
		return err
	}
	update := func(change func(*projections.State)) error {
		return s.healing(func() error {
			if s.rebuilds != rebuilds { // what was read so far is gone
				return api.ErrBusy
			}
			return s.db.Update(func(tx *kv.Tx) error { change(projections.Open(tx)); return s.ctx.Err() })
		})
	}
	if err := parallel.Each(s.ctx, len(unread), nil, func(_ context.Context, i int) error {
		var banned ledger.Submission
		err := s.view(func(_ *kv.Tx, state *projections.State) error { banned = state.Submission(unread[i]); return nil })
		var hashes []uint64
		if numbers := s.Numbers(s.ctx, banned); numbers != nil {
			hashes = numbers.Points.Hashes()
		}
		for last := false; err == nil && !last; {
			batch := hashes[:min(len(hashes), 50_000)]
			hashes, last = hashes[len(batch):], len(batch) == len(hashes)
			err = update(func(state *projections.State) { state.PutBannedRows(unread[i], batch, last) })
		}
		return err
	}); err != nil {
		return err
	}
	return update(func(state *projections.State) { state.MarkBansRead(upTo) })
}

// sharing lets a dry run make the same comparison.
func (s *Service) sharing(smallest []uint64) (*[]ledger.Submission, error) {
	others, err := s.Sharers(s.ctx, smallest)
	return &others, err
}

func (s *Service) copyRoutes(r router) {
	handle(r, access.Readers, api.Sharers, s.sharing)
}
