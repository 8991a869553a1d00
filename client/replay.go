package client

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/gofrs/flock"
	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/projections/replay"
	"example.com/fpm/signing"
	"example.com/fpm/store/blob"
	"example.com/fpm/store/merkle"
)

// Verified is the archive's state as this client has worked it out: every signature checked, and every event
// replayed under the ledger rules. It stays in the client's folder, so that the next replay starts where this one ends.
type Verified struct {
	// Head is the checkpoint that the state has been checked against.
	Head merkle.Checkpoint
	// From is where this replay began, and Kinds counts the events since.
	From  int64
	Kinds map[events.Kind]int64

	client *Client
	db     *kv.DB
	lock   *flock.Flock
}

// replayLock keeps other commands away from the replay in a folder.
func replayLock(dir string) *flock.Flock { return flock.New(filepath.Join(dir, "verified.lock")) }

// openReplay waits for its turn at the replay in a folder.
func openReplay(dir string) (*Verified, error) {
	lock := replayLock(dir)
	if err := lock.Lock(); err != nil {
		return nil, homeError(err)
	}
	return openLockedReplay(dir, lock)
}

// tryOpenReplay returns nil if another command has the replay.
func tryOpenReplay(dir string) (*Verified, error) {
	lock := replayLock(dir)
	locked, err := lock.TryLock()
	if !locked {
		return nil, homeError(err)
	}
	return openLockedReplay(dir, lock)
}

func openLockedReplay(dir string, lock *flock.Flock) (*Verified, error) {
	db, err := kv.Open(filepath.Join(dir, replayName), projections.Layout)
	if err != nil {
		return nil, homeError(errors.Join(err, lock.Close()))
	}
	return &Verified{db: db, lock: lock}, nil
}

// openVerified opens the replay of this client's own source.
func (c *Client) openVerified() (*Verified, error) {
	v, err := openReplay(c.StateDir())
	if err != nil {
		return nil, err
	}
	v.client = c
	c.replaying = v
	return v, nil
}

// close cannot fail an audit: without the file, the next one only takes longer.
func (v *Verified) close() {
	if v.client != nil {
		v.client.replaying = nil
	}
	_ = v.db.Close()
	_ = v.lock.Close()
}

// withLongestReplay calls use with the replay that the journal records, which has no client. It reports false unless
// that replay is just as it was recorded: one that was cut short later has events that no checkpoint has vouched for.
func (m Memory) withLongestReplay(use func(*Verified) error) (bool, error) {
	before, err := m.readJournal()
	if err != nil || before.Replayed == "" {
		return false, err
	}
	dir := filepath.Join(m.dir, before.ReplayedIn)
	v, err := openReplay(dir)
	if err != nil {
		return false, nil //nolint:nilerr // its folder is gone or read-only; the journal says how much is then unknown
	}
	defer v.close()
	// The command that had the lock may have taken the replay further.
	j, err := m.readJournal()
	if err != nil {
		return false, err
	}
	v.Head = claimed(j.Replayed)
	whole := false
	err = v.View(func(state *projections.State) error {
		whole = state.Tree.Size() == v.Head.Size && state.Tree.Holds(v.Head)
		return nil
	})
	if err == nil && whole {
		err = use(v)
	}
	if errors.Is(err, kv.ErrDamaged) {
		return false, nil
	}
	return whole, err
}

// Replay brings the verified state up to date with the client's source, from genesis if afresh, and lets use work with
// it. If the source is a tree that is behind, it then returns ErrBehind: what use has found is not the last word.
// use may be called twice. One goroutine at a time may call Replay.
func (c *Client) Replay(ctx context.Context, afresh bool, use func(*Verified) error) error {
	v, err := c.openVerified()
	if err != nil {
		return err
	}
	defer v.close()
	// Asked for after the lock, so that it is no older than what another command has verified.
	if _, err := c.Refresh(ctx); err != nil {
		return err
	}
	if err := c.compareWithHome(ctx); err != nil {
		return err
	}
	if err := c.witnessed(ctx); err != nil {
		return err
	}
	v.Head = c.Checkpoint()
	if afresh {
		if err := v.db.Reset(); err != nil {
			return err
		}
	}
	err = v.reach(ctx, v.Head, func() error {
		if err := c.Memory().noteReplay(c.StateDir(), v.Head); err != nil {
			return err
		}
		return use(v)
	})
	if err != nil {
		return err
	}
	return c.UpToDate()
}

// reach follows the log to a checkpoint, and then calls use.
func (v *Verified) reach(ctx context.Context, head merkle.Checkpoint, use func() error) error {
	err := v.follow(ctx, head)
	// Only a replay from the start can tell a fault of the archive from one in this client's file.
	suspect := fault.Is(err, fault.Integrity) && v.From > 0
	if err == nil {
		err = use()
	}
	if !suspect && !errors.Is(err, kv.ErrDamaged) {
		return err
	}
	if err := v.db.Reset(); err != nil {
		return err
	}
	if err := v.follow(ctx, head); err != nil {
		return err
	}
	return use()
}

// follow replays from where the state ends. The state counts only once the root agrees, and that is checked on every use.
func (v *Verified) follow(ctx context.Context, head merkle.Checkpoint) error {
	c := v.client
	size, err := v.size()
	if err != nil {
		return err
	}
	v.From = size
	v.Kinds = map[events.Kind]int64{}
	err = replay.Run(ctx, c.batches(size, head.Size), signing.Roots(v.trustedRoot).Open, func(batch *replay.Batch) error {
		err := v.db.Update(func(tx *kv.Tx) error { return batch.Each(projections.Open(tx).Replay) })
		for _, event := range batch.Events {
			v.Kinds[event.Kind()]++
		}
		size += int64(len(batch.Events))
		if c.options.Progress != nil {
			c.options.Progress(size, head.Size)
		}
		return err
	})
	if err != nil {
		return err
	}
	return v.View(func(state *projections.State) error {
		if state.Tree.Size() != head.Size || !state.Tree.Holds(head) || state.Archive().ID != c.ID {
			return fault.Integrity.Errorf("the archive's %d events are not the ones that its checkpoint signs", head.Size).
				Hintf("do not trust its answers; tell its operator")
		}
		verifier, err := merkle.VerifierOf(c.ID, state.Archive().LogKeys)
		if err != nil {
			return err
		}
		_, err = verifier.Open(head.Note)
		return err
	})
}

// size is the number of events in the state.
func (v *Verified) size() (size int64, err error) {
	err = v.View(func(state *projections.State) error {
		size = state.Tree.Size()
		return nil
	})
	return size, err
}

// View reads the state.
func (v *Verified) View(read func(*projections.State) error) error {
	return v.db.View(func(tx *kv.Tx) error { return read(projections.Open(tx)) })
}

func (v *Verified) trustedRoot(root digest.Digest) (text []byte) {
	_ = v.View(func(state *projections.State) error {
		text = state.TrustedRoot(root)
		return nil
	})
	return text
}

// Entries reads a range of the log again, and holds each entry to the one that was replayed.
func (v *Verified) Entries(ctx context.Context, from, to int64) (entries []merkle.Entry, _ error) {
	// Under Newest, the replay may be longer than the source.
	available := min(v.Head.Size, v.client.Checkpoint().Size)
	if to > available && v.client.Behind > 0 {
		return nil, v.client.UpToDate()
	}
	for next := v.client.pages(from, to, available); from+int64(len(entries)) < to; {
		batch, err := next(ctx)
		if err != nil {
			return nil, err
		}
		entries = append(entries, batch.Entries...)
	}
	blame := func(entry merkle.Entry) error {
		return projections.Violation(entry, errors.New("the checkpoint signs another event at that index"))
	}
	return entries, v.View(func(state *projections.State) error { return state.Tree.CheckEntries(entries, blame) })
}

// Tile returns a tile of the Merkle tree.
func (v *Verified) Tile(tile tlog.Tile) (content []byte, err error) {
	err = v.View(func(state *projections.State) error {
		content, err = state.Tree.Tile(tile)
		return err
	})
	return content, err
}

// EventAt returns an event that has been replayed, with its signature checked once more.
func (v *Verified) EventAt(ctx context.Context, index int64) (merkle.Logged, error) {
	entries, err := v.Entries(ctx, index, index+1)
	if err != nil {
		return merkle.Logged{}, err
	}
	event, err := replay.Open(entries[0], signing.Roots(v.trustedRoot).Open)
	return merkle.Logged{Event: event, Entry: entries[0]}, err
}

// Event returns the replayed event that has an id.
func (v *Verified) Event(ctx context.Context, id digest.Digest) (*events.Event, error) {
	var index int64
	err := v.View(func(state *projections.State) error {
		var found bool
		index, found = state.IndexOf(id)
		if !found {
			return catalog.NoMatch(catalog.Ref(id.String()))
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	logged, err := v.EventAt(ctx, index)
	return logged.Event, err
}

// File fetches a file and checks its digests, unless the replay shows that it is redacted. The caller removes it.
func (v *Verified) File(ctx context.Context, file events.Subject) (*blob.Blob, error) {
	notRedacted := func(state *projections.State) error { return inspect.NotRedacted(state, file.Digest.SHA256) }
	if err := v.View(notRedacted); err != nil {
		return nil, err
	}
	content, err := v.client.Proven.File(ctx, file)
	if fault.Is(err, fault.Refused) {
		err = fault.Unavailable.Errorf("%v, which is after the checkpoint that was replayed", err).
			Hintf("run the command again")
	}
	return content, err
}

// Policies lists the policies that were in force at a size of the log.
func (v *Verified) Policies(_ context.Context, size int64) (list []projections.Policy, err error) {
	err = v.View(func(state *projections.State) error {
		list = state.PoliciesAt(size)
		return nil
	})
	return list, err
}
