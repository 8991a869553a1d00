// Package audit answers an auditor's questions from the client's own replay of the log, and never from the server's word.
package audit

import (
	"bytes"
	"cmp"
	"context"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/events"
	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/client"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/public"
	"example.com/fpm/internal/replay"
)

// Options say how far an audit goes.
type Options struct {
	// Deep hashes every file, and runs admission again.
	Deep bool
	// Full replays a tree from genesis. An archive always is.
	Full bool
	// Proofs are tested against the replay.
	Proofs   []blob.File
	Progress func(done, total int64)
}

// Result is what an audit checked.
type Result struct {
	ArchiveID string                `json:"archive_id"`
	Size      int64                 `json:"size"`
	Root      string                `json:"root"`
	From      int64                 `json:"resumed_from"`
	Events    map[events.Kind]int64 `json:"events"` // replayed this time
	Deep      bool                  `json:"deep"`
	Files     int64                 `json:"files"` // read and hashed, by a deep audit
	Bytes     int64                 `json:"bytes"`
	Redacted  int64                 `json:"redacted"` // files that are gone by an admin's act
	Proofs    int                   `json:"proofs"`
	Repaired  []string              `json:"repaired"` // by the archive, before the audit
}

// Run audits a log. Of a tree it also checks each file that it has not checked before.
func Run(ctx context.Context, c *client.Client, o Options) (*Result, error) {
	var result *Result
	var repaired []string
	if c.Tree == nil {
		reply, err := c.Repair(ctx, o.Deep)
		if err == nil {
			repaired = reply.Repaired
		} else if !fault.Is(err, fault.Refused) { // a server mends itself only for its auditors and admins
			return nil, err
		}
	}
	err := c.Replay(ctx, o.Full || c.Tree == nil, func(v *client.Verified) error {
		result = &Result{
			ArchiveID: c.ID.String(), Size: v.Head.Size, Root: v.Head.Root.String(), From: v.From, Events: v.Kinds,
			Deep: o.Deep, Proofs: len(o.Proofs), Repaired: repaired,
		}
		if c.Tree != nil {
			if err := checkTree(ctx, c.Tree, v, o.Deep); err != nil {
				return err
			}
		}
		for _, file := range o.Proofs {
			if err := testWord(ctx, c, v, file); err != nil {
				return err
			}
		}
		if !o.Deep {
			return nil
		}
		return eachEvent(ctx, v, 0, o.Progress, func(ctx context.Context, logged replay.Logged) error { return result.inspect(ctx, v, logged) })
	})
	return result, err
}

// checkTree compares the files that a replay does not read, or did not read this time, with what it gives.
// A folder is cheap to read, so all of it is looked at every time.
func checkTree(ctx context.Context, tree *public.Reader, v *client.Verified, deep bool) error {
	from := v.From
	if deep || tree.IsLocal() {
		from = 0
	}
	for next := from; next < v.From && !deep; next += public.Width { // a deep audit reads them later
		if _, err := v.Entries(ctx, next, min(next+public.Width, v.From)); err != nil {
			return err
		}
	}
	for file := range public.Files(from, v.Head.Size) {
		if file.L < 0 {
			continue
		}
		have, err := tree.Tile(ctx, file)
		if err != nil {
			return err
		}
		if want, err := v.Tile(tlog.Tile(file)); err != nil || !bytes.Equal(have, want) {
			return cmp.Or(err, tree.Damaged(file.Path(), "does not have the hashes of the events"))
		}
	}
	return nil
}
