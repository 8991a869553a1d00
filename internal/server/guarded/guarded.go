// Package guarded keeps a server's projections, and has them rebuilt when a use finds them damaged.
//
// Its lock comes before those of the sequencer's writes and of the public tree: they are taken only inside Use or a
// rebuild. Use must not be nested, since a rebuild that waits would block the inner one. Inside it, read with Peek.
package guarded

import (
	"errors"
	"log/slog"
	"sync"

	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/server/worker"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/store"
	"example.com/fpm/store/merkle"
)

// Projections is the bbolt file with the fold of the log.
type Projections struct {
	// DB may be used inside Use, inside a rebuild, and before anything else runs.
	DB *kv.DB

	log     *slog.Logger
	rebuild func() error

	// rebuildMu is held shared for each use of DB, and exclusively during a rebuild. It guards the fields below.
	rebuildMu sync.RWMutex
	rebuilds  int
	broken    error // why the last rebuild failed; nothing is answered from a part of the log
}

// Open opens or makes the file. rebuild must fold the whole log into it anew, and runs with no use in progress.
func Open(path string, log *slog.Logger, rebuild func() error) (*Projections, error) {
	db, err := kv.Open(path, projections.Layout)
	if err != nil {
		return nil, err
	}
	return &Projections{DB: db, log: log, rebuild: rebuild}, nil
}

// Close saves the projections.
func (p *Projections) Close() { p.NoteSaved(p.DB.Close()) }

// Flush saves the writes that are held back in memory.
func (p *Projections) Flush() error { return p.Use(p.DB.Flush) }

// NoteSaved takes the outcome of saving. Everything acknowledged is in the log, so a failure fails nothing else.
func (p *Projections) NoteSaved(err error) {
	if err != nil {
		p.log.Warn("the projections were not saved, and will be caught up at the next start", "cause", err)
	}
}

// Use runs use. If the projections turn out to be damaged, it rebuilds them and runs use again.
// A lookup of a record that was never written is a bug and no damage, so it is refused.
func (p *Projections) Use(use func() error) error {
	rebuilds, err := p.attempt(use)
	if errors.Is(err, kv.ErrNoRecord) {
		p.log.Error("a lookup failed", "cause", err)
		return fault.Refused.Errorf("internal error: %v", err).WithCode(worker.CodeInternal).
			Hintf(`tell the archive's operator, who can try "fpm rebuild"`)
	}
	if !errors.Is(err, kv.ErrDamaged) {
		return err
	}

	p.log.Warn("rebuilding the projections from the log", "cause", err)
	notYetRebuilt := func() bool { return p.rebuilds == rebuilds }
	if err := p.RebuildIf(notYetRebuilt, p.rebuild); err != nil {
		return err
	}
	_, err = p.attempt(use)
	if errors.Is(err, kv.ErrDamaged) {
		return fault.Integrity.Errorf("%v, even after a rebuild", err).Hintf("check this machine's disk and memory")
	}
	return err
}

func (p *Projections) attempt(use func() error) (rebuilds int, _ error) {
	p.rebuildMu.RLock()
	defer p.rebuildMu.RUnlock()
	if p.broken != nil {
		return p.rebuilds, errors.Join(kv.ErrDamaged, p.broken)
	}
	return p.rebuilds, use()
}

// Rebuild folds the log anew, whether or not anything is damaged.
func (p *Projections) Rebuild() error {
	return p.RebuildIf(func() bool { return true }, p.rebuild)
}

// RebuildIf waits for every use to end, and runs rebuild if that is still needed then: of several callers who met
// the same damage, one repairs it. It returns the outcome of the last rebuild.
func (p *Projections) RebuildIf(needed func() bool, rebuild func() error) error {
	p.rebuildMu.Lock()
	defer p.rebuildMu.Unlock()
	if needed() {
		p.rebuilds++
		p.broken = rebuild()
	}
	return p.broken
}

// Rebuilds is how many rebuilds have begun. Call it inside Use.
func (p *Projections) Rebuilds() int { return p.rebuilds }

// View reads a snapshot. read may run twice, as for Use.
func (p *Projections) View(read func(*kv.Tx, *projections.State) error) error {
	return p.Use(func() error { return p.Peek(read) })
}

// Peek is View for a caller inside Use or a rebuild.
func (p *Projections) Peek(read func(*kv.Tx, *projections.State) error) error {
	return p.DB.View(func(tx *kv.Tx) error { return read(tx, projections.Open(tx)) })
}

// Get is View for one value that takes no checking.
func Get[T any](p *Projections, read func(*projections.State) T) (value T, err error) {
	err = p.View(func(_ *kv.Tx, state *projections.State) error {
		value = read(state)
		return nil
	})
	return value, err
}

// Archive returns the archive's settings as they are now.
func (p *Projections) Archive() (ledger.Archive, error) {
	return Get(p, (*projections.State).Archive)
}

// Newest returns the checkpoint at which the projections end.
func (p *Projections) Newest() (checkpoint merkle.Checkpoint, err error) {
	err = p.Use(func() error {
		head, err := p.PeekHead()
		checkpoint = head.Checkpoint
		return err
	})
	return checkpoint, err
}

// PeekHead returns where in the log the projections end. Call it inside Use or a rebuild.
func (p *Projections) PeekHead() (head store.Head, err error) {
	err = p.DB.View(func(tx *kv.Tx) error {
		head = store.ReadHead(tx)
		return nil
	})
	return head, err
}
