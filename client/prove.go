package client

import (
	"context"

	"example.com/fpm/internal/wire"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/proof"
	"example.com/fpm/store/merkle"
)

// Prove gathers the proof of a submission, and checks it as its reader will.
func (c *Client) Prove(ctx context.Context, ref catalog.Ref) (*proof.Proof, *proof.Verdict, error) {
	vouched, err := wire.Vouch.Call(ctx, c.conn, ref)
	if err != nil {
		return nil, nil, err
	}
	checkpoint, err := c.trust(ctx, vouched.Checkpoint)
	if err != nil {
		return nil, nil, err
	}
	if err := c.options.Witnesses.Check(merkle.Checkpoint{Size: checkpoint.Size, Note: vouched.Checkpoint}); err != nil {
		return nil, nil, err
	}
	p := &proof.Proof{Checkpoint: string(vouched.Checkpoint), StatusNote: string(vouched.Word)}
	if !ascends(vouched.Indexes) {
		return nil, nil, lie("the events of its proof are out of order")
	}
	for _, index := range vouched.Indexes {
		proven, err := c.prove(ctx, index, checkpoint)
		if err != nil {
			return nil, nil, err
		}
		p.Events = append(p.Events, proof.Event{
			Index: index, Time: proven.Entry.Leaf.Time, Bundle: string(proven.Entry.Bundle), Inclusion: proven.Proof,
		})
	}
	checked, err := p.Check(c.ID)
	if err != nil {
		return nil, nil, err
	}
	proved := &catalog.Submission{ID: checked.Submit.ID.String(), SHA256: checked.StatusNote.Table}
	return p, checked, c.checkNamed(ctx, ref, proved)
}

// ascends reports whether each index is larger than the one before.
func ascends(indexes []int64) bool {
	for i := 1; i < len(indexes); i++ {
		if indexes[i] <= indexes[i-1] {
			return false
		}
	}
	return true
}
