// Package copies finds the tables that share rows: the banned ones that a new table copies, and the live ones that a
// ban would hit.
package copies

import (
	"context"
	"slices"
	"sync"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/parallel"
	"example.com/fpm/internal/server/guarded"
	"example.com/fpm/internal/server/worker"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/store"
)

const (
	// tablesPerRound is how many submissions are looked at in one view of the projections.
	tablesPerRound = 256
	// keysPerUpdate bounds how long a large banned table holds up the writer.
	keysPerUpdate = 2000
)

// Archive is where the index reads tables and events.
type Archive interface {
	inspect.Archive
	EventAt(ctx context.Context, index int64) (*events.Event, error)
	Holds(object digest.Digest) bool
}

// Index keeps the index of traces up to date. A server indexes the tables that it admits as it logs them. It reads
// here those that another server admitted, all of them after a rebuild, and each banned table once more in full.
type Index struct {
	Archive
	workers     *worker.Group
	projections *guarded.Projections

	// Both are taken outside any use of the projections, and never together. A withdrawal waits only for tablesMu.
	tablesMu sync.Mutex // held while tables are indexed
	bansMu   sync.Mutex // held while banned rows are indexed
}

// The inspection searches for copies only in a Catalog.
var _ inspect.Catalog = (*Index)(nil)

// NewIndex reads no table until one is needed.
func NewIndex(workers *worker.Group, projections *guarded.Projections, archive Archive) *Index {
	return &Index{Archive: archive, workers: workers, projections: projections}
}

// writer must be called inside a use of the projections.
func (x *Index) writer() indexWriter {
	return indexWriter{index: x, rebuilds: x.projections.Rebuilds()}
}

// indexWriter changes the index unless the projections have been rebuilt since it was made.
type indexWriter struct {
	index    *Index
	rebuilds int
}

func (w indexWriter) update(change func(*projections.State)) error {
	return w.index.projections.Use(func() error {
		if w.index.projections.Rebuilds() != w.rebuilds { // what was read so far is gone
			return wire.ErrBusy
		}
		return w.index.projections.DB.Update(func(tx *kv.Tx) error {
			change(projections.Open(tx))
			return w.index.workers.Stopped()
		})
	})
}

// measureStored returns no measurements for what is not a table.
func (x *Index) measureStored(ctx context.Context, n ledger.Number) (inspect.Measurements, error) {
	sharer, err := x.sharer(ctx, n)
	if err != nil || !hasTable(sharer.Submission) {
		return inspect.Measurements{}, err
	}
	return x.measure(ctx, sharer)
}

// isKnown reports whether there is more to be had of a submission's table than the fold has indexed.
func isKnown(tx *kv.Tx, state *projections.State, n ledger.Number) bool {
	submission := state.Submission(n)
	placement, _ := store.Locate(tx, submission.Table)
	if !hasTable(submission) {
		return false
	}
	return placement.Extents != nil || state.Redaction(submission.Table) != 0 || state.HasSample(n)
}

// readTables indexes the tables that have not been read yet.
func (x *Index) readTables() error {
	x.tablesMu.Lock()
	defer x.tablesMu.Unlock()
	for {
		var w indexWriter
		var unread []ledger.Number
		var read, upTo ledger.Number
		err := x.projections.View(func(tx *kv.Tx, state *projections.State) error {
			w, unread = x.writer(), nil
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
		if err := x.readRound(w, unread, upTo); err != nil || upTo < read+tablesPerRound {
			return err
		}
	}
}

// readRound notes a damaged table and goes on. A later search treats that table as a possible copy of anything.
func (x *Index) readRound(w indexWriter, unread []ledger.Number, upTo ledger.Number) error {
	var mu sync.Mutex
	var damaged []ledger.Number
	err := parallel.Each(x.workers.Context(), len(unread), nil, func(ctx context.Context, i int) error {
		m, err := x.measureStored(ctx, unread[i])
		if fault.Is(err, fault.Integrity) {
			x.workers.Warn("a table could not be indexed", err)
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

// ReadBans brings the whole index up to date. It fails for as long as a banned table cannot be read.
func (x *Index) ReadBans() error {
	if err := x.readTables(); err != nil {
		return err
	}
	x.bansMu.Lock()
	defer x.bansMu.Unlock()
	var w indexWriter
	var unread []ledger.Number
	var upTo int64
	err := x.projections.View(func(_ *kv.Tx, state *projections.State) error {
		w = x.writer()
		unread, upTo = state.UnreadBans()
		return nil
	})
	if err != nil || upTo == 0 {
		return err
	}
	err = parallel.Each(x.workers.Context(), len(unread), nil, func(ctx context.Context, i int) error {
		return x.readBan(ctx, w, unread[i])
	})
	if err != nil {
		return err
	}
	return w.update(func(state *projections.State) { state.MarkBansRead(upTo) })
}

func (x *Index) readBan(ctx context.Context, w indexWriter, n ledger.Number) error {
	var known bool
	err := x.projections.View(func(tx *kv.Tx, state *projections.State) error {
		known = isKnown(tx, state, n)
		return nil
	})
	if err != nil || !known {
		return err
	}
	m, err := x.measureStored(ctx, n)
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
