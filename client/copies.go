package client

import (
	"context"

	"example.com/fpm/digest"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
)

// Copy is a live submission that a ban would hit.
type Copy struct {
	ID        digest.Digest `json:"id"`
	Number    ledger.Number `json:"number"`
	Table     digest.Digest `json:"sha256"`
	Submitter string        `json:"submitter"`
	Status    ledger.Status `json:"status"`
	Of        digest.Digest `json:"copy_of,omitzero"` // the target
	Why       string        `json:"why"`
}

// String says in one line which submission it is, and why it counts as a copy.
func (c Copy) String() string { return wire.Copy(c).String() }

// Copies lists copies in log order, on the server's word.
type Copies struct {
	Copies []Copy
	More   int // how many did not fit into the reply
}

// Err is the refusal that names every copy, or nil if there is none.
func (c *Copies) Err() error {
	reply := wire.CopiesReply{More: c.More}
	for _, copied := range c.Copies {
		reply.Copies = append(reply.Copies, wire.Copy(copied))
	}
	return reply.Err()
}

// CopiesOutside lists the live submissions that a ban would hit, of a table that the archive does not have.
// The sample is the start of that table's trace, and rows counts the whole table.
func (k Catalog) CopiesOutside(ctx context.Context, sample []byte, rows int64) (*Copies, error) {
	return k.client.copies(ctx, wire.CopiesRequest{Outside: &wire.Sample{Trace: sample, Rows: rows}})
}

// copies lists the live submissions that a ban would hit, besides its targets.
func (c *Client) copies(ctx context.Context, request wire.CopiesRequest) (*Copies, error) {
	reply, err := wire.Copies.Call(ctx, c.conn, request)
	if err != nil {
		return nil, err
	}
	copies := &Copies{More: reply.More}
	for _, copied := range reply.Copies {
		copies.Copies = append(copies.Copies, Copy(copied))
	}
	return copies, nil
}
