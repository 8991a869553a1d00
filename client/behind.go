package client

import (
	"context"
	"errors"

	"example.com/fpm/fault"
	"example.com/fpm/projections"
	"example.com/fpm/store/merkle"
)

// ErrBehind is the code of the refusal to answer from a tree that lacks events which the home has verified.
var ErrBehind = fault.Unavailable.Errorf("the tree is out of date").WithCode("tree-behind")

// UpToDate returns ErrBehind if the home has seen the log larger than this client's tree is.
func (c *Client) UpToDate() error {
	if c.Behind == 0 {
		return nil
	}
	return fault.Unavailable.
		Errorf("%s is out of date: it has %d events, and this client has seen the archive with %d",
			c.location, c.Checkpoint().Size, c.Behind).
		WithCode(ErrBehind.Code).
		Hintf(`bring it up to date with "fpm mirror", or read the archive itself`)
}

// compareWithHome holds the source to all that the home has seen elsewhere. A mirror may lag, and is then marked as
// Behind. The archive itself has no such excuse.
func (c *Client) compareWithHome(ctx context.Context) error {
	all, err := c.Memory().sightings()
	if err != nil {
		return err
	}
	newest := largest(all, 0)
	if newest.Size > c.Checkpoint().Size {
		// Another command may have seen the log grow since this one asked.
		c.tellSize(newest.Size)
		if _, err := c.Refresh(ctx); err != nil {
			return err
		}
	}
	head := c.Checkpoint()
	if err := c.checkExtends(ctx, largest(all, head.Size), head); err != nil {
		return err
	}
	c.Behind = 0
	if newest.Size <= head.Size {
		return nil
	}
	if err := c.checkSighting(newest); err != nil {
		return err
	}
	if c.Tree == nil {
		return c.Contradiction(newest.Checkpoint, head)
	}
	c.Behind = newest.Size
	return nil
}

// largest returns the largest sighting that is within a limit, where 0 is no limit.
func largest(all []sighting, limit int64) sighting {
	var best sighting
	for _, seen := range all {
		if seen.Size > best.Size && (limit == 0 || seen.Size <= limit) {
			best = seen
		}
	}
	return best
}

// checkExtends proves that head extends a sighting. One that this source's saved checkpoint has passed was proved back then.
func (c *Client) checkExtends(ctx context.Context, seen sighting, head merkle.Checkpoint) error {
	if seen.Size < c.saved.Size || seen.Root == c.saved.Root || seen.Root == head.Root {
		return nil
	}
	if err := c.checkSighting(seen); err != nil {
		return err
	}
	_, err := c.proveConsistent(ctx, seen.Checkpoint, head, nil)
	return err
}

// checkSighting keeps damage in the home from being blamed on the archive. A proof's checkpoint may be under a log
// key that this client has yet to learn, which is no damage.
func (c *Client) checkSighting(seen sighting) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, err := c.verifier.Open(seen.Note); errors.Is(err, merkle.ErrCheckpoint) {
		return damagedState(seen.file)
	}
	return nil
}

// Newest lets use work with a replay of all that the home has seen of the log, for questions of standing.
// If this client's tree is behind, that is the home's replay of another source. Without one, it returns ErrBehind.
// use may be called twice.
func (c *Client) Newest(ctx context.Context, use func(*Verified) error) error {
	err := c.Replay(ctx, false, func(v *Verified) error {
		if c.Behind > 0 {
			return nil
		}
		return use(v)
	})
	if !errors.Is(err, ErrBehind) {
		return err
	}
	found, err := c.Memory().withLongestReplay(func(v *Verified) error {
		if v.Head.Size < c.Behind || c.options.Witnesses.Check(v.Head) != nil {
			return c.UpToDate()
		}
		if err := v.View(func(state *projections.State) error { return c.isPrefixOf(state, v.Head) }); err != nil {
			return err
		}
		v.client = c
		return use(v)
	})
	if err == nil && !found {
		return c.UpToDate()
	}
	return err
}

func (c *Client) isPrefixOf(state *projections.State, head merkle.Checkpoint) error {
	if !state.Tree.Holds(c.Checkpoint()) {
		return c.Contradiction(head, c.Checkpoint())
	}
	return nil
}

// Follow has each later command of this home replay the events that it comes across. The home can then tell, while
// it is offline, whether they ended anything.
func (m Memory) Follow() error {
	return m.editJournal(func(j *journal) bool {
		changed := !j.Follows
		j.Follows = true
		return changed
	})
}

// maxKeepUp is the most events that a command replays in passing: about a tenth of a second's work.
const maxKeepUp = 1024

// keepUp does the work of Follow. It gives up rather than wait or fail, which only makes an offline answer "unknown".
func (c *Client) keepUp(ctx context.Context) {
	head := c.Checkpoint()
	j, err := c.Memory().readJournal()
	if err != nil || !j.Follows || head.Size <= claimed(j.Replayed).Size {
		return
	}
	v, err := tryOpenReplay(c.StateDir())
	if v == nil || err != nil {
		return
	}
	defer v.close()
	v.client = c
	size, err := v.size()
	if err != nil || head.Size-size > maxKeepUp {
		return
	}
	if v.follow(ctx, head) == nil {
		_ = c.Memory().noteReplay(c.StateDir(), head)
	}
}
