package service

import (
	"context"
	"slices"
	"sync"

	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/parallel"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/store"
)

// This file keeps the index of traces up to date. A server indexes the tables that it admits as it logs them. It reads
// here those that another server admitted, all of them after a rebuild, and each banned table once more in full.

const (
	// tablesPerRound is how many submissions are looked at in one view of the projections.
	tablesPerRound = 256
	// keysPerUpdate bounds how long a large banned table holds up the writer.
	keysPerUpdate = 2000
)

// indexWriter changes the index unless the projections have been rebuilt since it was made.
type indexWriter struct {
	s        *Service
	rebuilds int
}

func (w indexWriter) update(change func(*projections.State)) error {
	return w.s.healing(func() error {
		if w.s.rebuilds != w.rebuilds { // what was read so far is gone
			return wire.ErrBusy
		}
		return w.s.db.Update(func(tx *kv.Tx) error {
			change(projections.Open(tx))
			return w.s.stopped()
		})
	})
}

// measureStored returns no measurements for what is not a table.
func (s *Service) measureStored(ctx context.Context, n ledger.Number) (inspect.Measurements, error) {
	sharer, err := s.sharer(ctx, n)
	if err != nil || !hasTable(sharer.Submission) {
		return inspect.Measurements{}, err
	}
	return s.measure(ctx, sharer)
}

// isKnown reports whether there is more to be had of a submission's table than the fold has indexed.
func isKnown(tx *kv.Tx, state *projections.State, n ledger.Number) bool {
	submission := state.Submission(n)
	placement, _ := store.Locate(tx, submission.Table)
	return hasTable(submission) && (placement.Extents != nil || state.Redaction(submission.Table) != 0 || state.HasSample(n))
}

// readTables indexes the tables that have not been read yet.
func (s *Service) readTables() error {
	s.indexing.Lock()
	defer s.indexing.Unlock()
	for {
		var w indexWriter
		var unread []ledger.Number
		var read, upTo ledger.Number
		err := s.view(func(tx *kv.Tx, state *projections.State) error {
			w, unread = indexWriter{s, s.rebuilds}, nil
			read, _ = state.TablesRead()
			upTo = min(read+tablesPerRound, state.Archive().Submissions)
			for n := read + 1; n <= upTo; n++ {
				if !state.HasSample(n) && isKnown(tx, state, n) {
					unread = append(unread, n)
				}
			}
			return nil
		})
		if err != nil || upTo == read {
			return err
		}
		if err := s.readRound(w, unread, upTo); err != nil || upTo < read+tablesPerRound {
			return err
		}
	}
}

// readRound notes a damaged table and goes on. Whatever may be a copy of it, or it of whatever is banned, still fails.
func (s *Service) readRound(w indexWriter, unread []ledger.Number, upTo ledger.Number) error {
	var mu sync.Mutex
	var damaged []ledger.Number
	err := parallel.Each(s.ctx, len(unread), nil, func(ctx context.Context, i int) error {
		m, err := s.measureStored(ctx, unread[i])
		if fault.Is(err, fault.Integrity) {
			s.warnOf("a table could not be indexed", err)
			mu.Lock()
			defer mu.Unlock()
			damaged = append(damaged, unread[i])
			return nil
		}
		if err != nil {
			return err
		}
		return w.update(func(state *projections.State) {
			state.PutSketchHashes(unread[i], m.Sketch)
			state.PutTrace(unread[i], m.Trace)
		})
	})
	if err != nil {
		return err
	}
	return w.update(func(state *projections.State) { state.MarkTablesRead(upTo, damaged) })
}

// readBans brings the whole index up to date. It fails for as long as a banned table cannot be read.
func (s *Service) readBans() error {
	if err := s.readTables(); err != nil {
		return err
	}
	s.reading.Lock()
	defer s.reading.Unlock()
	var w indexWriter
	var unread []ledger.Number
	var upTo int64
	err := s.view(func(_ *kv.Tx, state *projections.State) error {
		w = indexWriter{s, s.rebuilds}
		unread, upTo = state.UnreadBans()
		return nil
	})
	if err != nil || upTo == 0 {
		return err
	}
	err = parallel.Each(s.ctx, len(unread), nil, func(ctx context.Context, i int) error {
		return s.readBan(ctx, w, unread[i])
	})
	if err != nil {
		return err
	}
	return w.update(func(state *projections.State) { state.MarkBansRead(upTo) })
}

func (s *Service) readBan(ctx context.Context, w indexWriter, n ledger.Number) error {
	var known bool
	err := s.view(func(tx *kv.Tx, state *projections.State) error {
		known = isKnown(tx, state, n)
		return nil
	})
	if err != nil || !known {
		return err
	}
	m, err := s.measureStored(ctx, n)
	if err != nil {
		return err
	}
	if m.Trace == nil {
		return w.update(func(state *projections.State) { state.PutSketchHashes(n, m.Sketch) })
	}
	for keys := range slices.Chunk(m.Trace.BannedKeys(), keysPerUpdate) {
		if err := w.update(func(state *projections.State) { state.PutBannedKeys(n, keys) }); err != nil {
			return err
		}
	}
	return w.update(func(state *projections.State) { state.PutBannedTrace(n, m.Trace) })
}
