package client

import (
	"context"

	"example.com/fpm/digest"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/fault"
)

func (c *Client) erase(ctx context.Context) error {
	_, err := api.Erase.Call(ctx, c.conn, api.None{})
	return err
}

// Stores reports whether the archive has, or had, a file with this digest.
func (c *Client) Stores(ctx context.Context, file digest.Digest) bool {
	_, err := api.Read.Call(ctx, c.conn, api.ReadRequest{Object: file})
	return !fault.Is(err, fault.Integrity)
}

// Repair has the archive compare its two copies, and mend each from the other.
func (c *Client) Repair(ctx context.Context, deep bool) (*api.RepairReply, error) {
	return api.Repair.Call(ctx, c.conn, api.RepairRequest{Deep: deep})
}
