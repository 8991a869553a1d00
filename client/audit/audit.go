// Package audit answers an auditor's questions from the client's own replay of the log. It believes nothing that the
// server merely states.
package audit

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/client"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/store/blob"
	"example.com/fpm/store/merkle"
	"example.com/fpm/store/tiles"
)

// Options say how far an audit goes.
type Options struct {
	// Deep hashes every file, and runs admission again.
	Deep bool
	// Full replays a public tree from genesis, as an audit of the archive itself always does.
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
	Files     int64                 `json:"files"` // read and hashed, by a deep audit or in a local public tree
	Bytes     int64                 `json:"bytes"`
	Redacted  int64                 `json:"redacted"` // files that are gone by an admin's act
	Proofs    int                   `json:"proofs"`
	Repaired  []string              `json:"repaired"` // by the archive, before the audit
	Remarks   Remarks               `json:"remarks"`
}

// Run audits a log. Of a public tree it also checks the tiles, and of a local one every file.
// A public tree that is sound, but behind what the home has seen, gives client.ErrBehind.
func Run(ctx context.Context, c *client.Client, o Options) (*Result, error) {
	repaired, err := repair(ctx, c, o.Deep)
	if err != nil {
		return nil, err
	}
	var result *Result
	fromGenesis := o.Full || c.Tree == nil
	err = c.Replay(ctx, fromGenesis, func(v *client.Verified) error {
		result = &Result{
			ArchiveID: c.ID.String(),
			Size:      v.Head.Size,
			Root:      v.Head.Root.String(),
			From:      v.From,
			Events:    v.Kinds,
			Deep:      o.Deep,
			Proofs:    len(o.Proofs),
			Repaired:  repaired,
		}
		return result.check(ctx, c, v, o)
	})
	if errors.Is(err, client.ErrBehind) {
		return nil, fmt.Errorf("the tree is undamaged as far as it goes, but %w", err)
	}
	return result, err
}

// repair has an archive mend itself before its audit, and returns what it mended.
func repair(ctx context.Context, c *client.Client, deep bool) ([]string, error) {
	if c.Tree != nil {
		return nil, nil
	}
	reply, err := c.Operator.Repair(ctx, deep)
	if fault.Is(err, fault.Refused) {
		return nil, nil // a server mends itself only for its auditors and admins
	}
	if err != nil {
		return nil, err
	}
	return reply.Repaired, nil
}

// check is the part of an audit that follows the replay.
func (r *Result) check(ctx context.Context, c *client.Client, v *client.Verified, o Options) error {
	if c.Tree != nil {
		if err := checkTiles(ctx, c.Tree, v, o.Deep); err != nil {
			return err
		}
	}
	for _, file := range o.Proofs {
		if err := checkStatusNote(ctx, c, v, file); err != nil {
			return err
		}
	}
	if o.Deep {
		return eachEvent(ctx, v, 0, o.Progress, func(ctx context.Context, logged merkle.Logged) error {
			return r.inspect(ctx, v, logged)
		})
	}
	if c.Tree != nil && c.Tree.IsLocal() {
		return r.hashFiles(ctx, v, o.Progress)
	}
	return nil
}

// hashFiles reads every event again, and hashes each file that one names.
func (r *Result) hashFiles(ctx context.Context, v *client.Verified, progress func(done, total int64)) error {
	var claimed sync.Map
	return eachEvent(ctx, v, 0, progress, func(ctx context.Context, logged merkle.Logged) error {
		for _, file := range logged.Files() {
			if _, taken := claimed.LoadOrStore(file.Digest, true); taken {
				continue
			}
			present, err := hashFile(ctx, v, file)
			if err != nil {
				return err
			}
			if !present {
				atomic.AddInt64(&r.Redacted, 1)
				continue
			}
			atomic.AddInt64(&r.Files, 1)
			atomic.AddInt64(&r.Bytes, file.Annotations.Size)
		}
		return nil
	})
}

// checkTiles compares the tiles of hashes, which a replay does not read, with what it gives.
// A folder is cheap to read, so all of it is looked at every time.
func checkTiles(ctx context.Context, public *tiles.Reader, v *client.Verified, deep bool) error {
	from := v.From
	if deep || public.IsLocal() {
		from = 0
	}
	for file := range tiles.Files(from, v.Head.Size) {
		if file.L < 0 {
			continue
		}
		have, err := public.Tile(ctx, file)
		if err != nil {
			return err
		}
		want, err := v.Tile(tlog.Tile(file))
		if err != nil {
			return err
		}
		if !bytes.Equal(have, want) {
			return public.Damaged(file.Path(), "does not have the hashes of the events")
		}
	}
	return nil
}

// hashFile checks both digests of an archived file. It reports false for one that has been redacted.
func hashFile(ctx context.Context, v *client.Verified, file events.Subject) (bool, error) {
	content, err := v.File(ctx, file)
	if errors.Is(err, inspect.ErrRedacted) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	content.Remove()
	return true, nil
}
