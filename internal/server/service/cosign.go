package service

import (
	"bytes"
	"slices"
	"sync"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/wire"
	"example.com/fpm/projections"
	"example.com/fpm/store"
	"example.com/fpm/store/merkle"
	"example.com/fpm/store/tiles"
)

// cosignPause is the least time between two unasked rounds, and cosignRetry the most.
const (
	cosignPause = 200 * time.Millisecond
	cosignRetry = 30 * time.Second
)

// cosigner gathers the witnesses' cosignatures. It never holds up an append.
type cosigner struct {
	due alarm

	mu       sync.Mutex // held for a round
	note     []byte
	complete bool
}

func (s *Service) gatherCosignatures() {
	for {
		_, err := s.cosigned(wire.None{})
		s.warnOf("the checkpoint could not be cosigned", err)
		for _, wait := range []struct {
			due   chan struct{}
			limit time.Duration
		}{{nil, cosignPause}, {s.cosigner.due, cosignRetry}} {
			select {
			case <-wait.due:
			case <-time.After(wait.limit):
			case <-s.ctx.Done():
				return
			}
		}
	}
}

func (s *Service) newest() (head merkle.Checkpoint, err error) {
	err = s.view(func(tx *kv.Tx, _ *projections.State) error { head = store.ReadHead(tx).Checkpoint; return nil })
	return head, err
}

// cosignedSoFar returns the newest checkpoint with the cosignatures that the tree has for it.
func (s *Service) cosignedSoFar() ([]byte, error) {
	head, err := s.newest()
	if note := s.tree.Checkpoint(); err == nil && bytes.HasPrefix(note, head.Note) && merkle.IsWellFormed(note) {
		return note, nil
	}
	return head.Note, err
}

// cosigned asks each witness for the newest checkpoint, unless all have signed that.
func (s *Service) cosigned(wire.None) (*[]byte, error) {
	if len(s.config.Witnesses) == 0 {
		note, err := s.cosignedSoFar()
		return &note, err
	}
	c := &s.cosigner
	c.mu.Lock()
	defer c.mu.Unlock()
	head, err := s.newest()
	if err != nil || (c.complete && bytes.HasPrefix(c.note, head.Note)) {
		return new(c.note), err
	}
	lines := make([][]byte, len(s.config.Witnesses))
	var round sync.WaitGroup
	for i, w := range s.config.Witnesses {
		round.Go(func() {
			signed, err := w.Cosign(s.ctx, head, func(from int64) (tlog.TreeProof, error) {
				proof, err := s.consistency(wire.Range{From: from, To: head.Size})
				if err != nil {
					return nil, err
				}
				return *proof, nil
			})
			if s.warnOf("the witness "+w.Key.Name()+" did not cosign", err); err == nil {
				lines[i] = signed
			}
		})
	}
	round.Wait()
	c.note, c.complete = slices.Concat(head.Note, slices.Concat(lines...)), !slices.ContainsFunc(lines, func(line []byte) bool { return line == nil })
	s.warnOf("the cosignatures are not in the public tree", s.healing(func() error {
		s.tree.mu.Lock()
		defer s.tree.mu.Unlock()
		if s.tree.size != head.Size {
			return nil
		}
		return s.tree.Write(tiles.CheckpointFile, c.note)
	}))
	return new(c.note), nil
}
