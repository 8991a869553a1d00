package sequencer

import (
	"bytes"
	"slices"
	"sync"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/server/guarded"
	"example.com/fpm/internal/server/witness"
	"example.com/fpm/internal/server/worker"
	"example.com/fpm/projections"
	"example.com/fpm/store/merkle"
)

// cosignPause is the least time between two unasked rounds, and cosignRetry the most.
const (
	cosignPause = 200 * time.Millisecond
	cosignRetry = 30 * time.Second
)

// Cosignatures is where a checkpoint is kept with the witnesses' signatures.
type Cosignatures interface {
	// Cosigned returns the newest checkpoint, with the cosignatures that are kept for it.
	Cosigned() ([]byte, error)
	// KeepCosigned keeps the cosigned checkpoint of a size, unless a newer one is kept by now.
	KeepCosigned(size int64, note []byte) error
}

// Cosigner gathers the witnesses' cosignatures. It never holds up an append.
type Cosigner struct {
	workers     *worker.Group
	projections *guarded.Projections
	witnesses   []*witness.Witness
	kept        Cosignatures
	due         worker.Alarm

	// mu is held for a round, and guards the fields below. Take it outside any use of the projections.
	mu       sync.Mutex
	note     []byte
	complete bool // every witness has signed note
}

// NewCosigner makes a cosigner, for any number of witnesses.
func NewCosigner(
	workers *worker.Group, projections *guarded.Projections, witnesses []*witness.Witness, kept Cosignatures,
) *Cosigner {
	return &Cosigner{workers: workers, projections: projections, witnesses: witnesses, kept: kept, due: worker.NewAlarm()}
}

// Start has each new checkpoint cosigned, until the workers stop.
func (c *Cosigner) Start() {
	if len(c.witnesses) == 0 {
		return
	}
	c.workers.Go(func() {
		for {
			_, err := c.Checkpoint()
			c.workers.Warn("the checkpoint could not be cosigned", err)
			if !c.workers.Sleep(cosignPause, nil) || !c.workers.Sleep(cosignRetry, c.due) {
				return
			}
		}
	})
}

// Wake says that there is a new checkpoint.
func (c *Cosigner) Wake() { c.due.Wake() }

// Checkpoint returns the newest checkpoint with its cosignatures. It asks each witness, unless all have signed that.
func (c *Cosigner) Checkpoint() ([]byte, error) {
	if len(c.witnesses) == 0 {
		return c.kept.Cosigned()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	head, err := c.projections.Newest()
	if err != nil {
		return nil, err
	}
	if c.complete && bytes.HasPrefix(c.note, head.Note) {
		return c.note, nil
	}

	lines := make([][]byte, len(c.witnesses))
	var round sync.WaitGroup
	for i, w := range c.witnesses {
		round.Go(func() { lines[i] = c.ask(w, head) })
	}
	round.Wait()
	c.note = slices.Concat(head.Note, slices.Concat(lines...))
	c.complete = !slices.ContainsFunc(lines, func(line []byte) bool { return line == nil })
	c.workers.Warn("the cosignatures are not in the public tree", c.kept.KeepCosigned(head.Size, c.note))
	return c.note, nil
}

// ask returns a witness's signature line, or nil.
func (c *Cosigner) ask(w *witness.Witness, head merkle.Checkpoint) []byte {
	prove := func(from int64) (proof tlog.TreeProof, err error) {
		err = c.projections.View(func(_ *kv.Tx, state *projections.State) (err error) {
			proof, err = state.Tree.ProveConsistency(from, head.Size)
			return err
		})
		return proof, err
	}
	line, err := w.Cosign(c.workers.Context(), head, prove)
	if err != nil {
		c.workers.Warn("the witness "+w.Key.Name()+" did not cosign", err)
		return nil
	}
	return line
}
