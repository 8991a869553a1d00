package client

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
	"example.com/fpm/store/blob"
)

// erase returns nil only if the archive has checked that no redacted bytes are left on its disk, and this client has none.
func (c *Client) erase(ctx context.Context) error {
	reply, err := wire.Erase.Call(ctx, c.conn, wire.None{})
	if err == nil && !reply.Checked {
		return fault.Refused.Errorf("the redaction is in the log, but this server is too old to check that its bytes are gone").
			Hintf("upgrade the server's fpm, then run this again")
	}
	ownErr := c.eraseOwnCopies(ctx)
	if err != nil {
		return err
	}
	if ownErr != nil {
		return fault.Unavailable.Errorf("the archive has no more of the redacted bytes, but this machine may: %v", ownErr).
			Hintf("put that right, then run this again")
	}
	return nil
}

func (c *Client) eraseOwnCopies(ctx context.Context) error {
	redacted, err := c.redacted(ctx)
	if err != nil {
		return err
	}
	return errors.Join(blob.RemoveNamed(c.downloads(), redacted), blob.RemoveCopies(os.TempDir(), blob.SpoolPrefix, redacted))
}

// dropRedactedDownloads deletes what a download that was cut has left of a file that has been redacted since.
// There is seldom any download, and then it asks the archive nothing.
func (c *Client) dropRedactedDownloads(ctx context.Context) {
	entries, _ := os.ReadDir(c.downloads())
	if len(entries) == 0 || c.conn == nil {
		return
	}
	if redacted, err := c.redacted(ctx); err == nil {
		_ = blob.RemoveNamed(c.downloads(), redacted) // the next command tries again
	}
}

func (c *Client) downloads() string { return filepath.Join(c.options.Home, "downloads") }

func (c *Client) redacted(ctx context.Context) (map[digest.Digest]bool, error) {
	files, err := wire.Redacted.Call(ctx, c.conn, wire.None{})
	if err != nil {
		return nil, err
	}
	redacted := map[digest.Digest]bool{}
	for _, file := range *files {
		redacted[file] = true
	}
	return redacted, nil
}

// Stores reports whether the archive has, or had, a file with this digest. A damaged one counts.
func (k Catalog) Stores(ctx context.Context, file digest.Digest) bool {
	_, err := wire.Read.Call(ctx, k.client.conn, wire.ReadRequest{Object: file})
	return !errors.Is(err, wire.ErrNoSuchFile)
}
