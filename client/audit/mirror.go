package audit

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/projections"
	"example.com/fpm/store/merkle"
	"example.com/fpm/store/tiles"
)

// Mirrored is the outcome of a copy.
type Mirrored struct {
	ArchiveID string `json:"archive_id"`
	Size      int64  `json:"size"`
	From      int64  `json:"from"`    // the size that the copy had
	Objects   int64  `json:"objects"` // copied this time
	Bytes     int64  `json:"bytes"`
}

// Mirror brings the copy of the public tree in a folder up to date.
// With deep it also looks at every file that is there.
func Mirror(ctx context.Context, c *client.Client, dir string, deep bool, progress func(done, total int64),
) (*Mirrored, error) {
	if err := c.UpToDate(); err != nil {
		return nil, err
	}
	if err := refuseOtherFiles(dir); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, fault.Refused.Errorf("%v", err).Hintf("choose a folder that you can write to")
	}
	lock := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	public := tiles.Dir{Path: dir, Scratch: filepath.Join(dir, ".incoming"), Durable: true}
	if err := os.RemoveAll(public.Scratch); err != nil {
		return nil, err
	}
	if err := os.Mkdir(public.Scratch, 0o700); err != nil {
		return nil, err
	}
	defer os.RemoveAll(public.Scratch)
	return Copy(ctx, c, public, deep, progress)
}

// refuseOtherFiles keeps a mirror out of a folder that is used for something else.
func refuseOtherFiles(dir string) error {
	expected := []string{tiles.CheckpointFile, "tile", "events", "objects", "lost+found"}
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		if !strings.HasPrefix(name, ".") && !slices.Contains(expected, name) {
			return fault.Refused.Errorf("%s is not a mirror: it holds %s", dir, name).Hintf("give a new or empty folder")
		}
	}
	return nil
}

// Copy writes into a folder only what the replay has verified. The checkpoint comes last, so a copy that is cut short
// is still the earlier one.
func Copy(ctx context.Context, c *client.Client, public tiles.Dir, deep bool, progress func(done, total int64),
) (*Mirrored, error) {
	var m *Mirrored
	err := c.Replay(ctx, false, func(v *client.Verified) error {
		m = &Mirrored{ArchiveID: c.ID.String(), Size: v.Head.Size}
		var redacted map[digest.Digest]bool
		var isPublic bool
		err := v.View(func(state *projections.State) (err error) {
			redacted = state.Redacted()
			isPublic = state.Archive().Public
			m.From, err = sizeOfCopy(c, state, public)
			return err
		})
		if err != nil {
			return err
		}
		// The copy of a members-only archive is closed to other users before it gets anything new.
		if !isPublic {
			if err := public.SetAccess(false); err != nil {
				return err
			}
		}
		from := m.From
		if deep {
			from = 0
		}
		if err := m.copyFiles(ctx, v, public, from, redacted, progress); err != nil {
			return err
		}
		if _, err := public.Mend(ctx, v, tiles.Files(from, v.Head.Size)); err != nil {
			return err
		}
		if err := public.Finish(from, c.Cosigned(ctx, v.Head)); err != nil {
			return err
		}
		for object := range redacted {
			if err := public.RemoveObject(object); err != nil {
				return err
			}
		}
		return public.SetAccess(isPublic)
	})
	return m, err
}

// copyFiles gives the copy each file that it lacks of the events from an index on.
func (m *Mirrored) copyFiles(ctx context.Context, v *client.Verified, public tiles.Dir, from int64,
	redacted map[digest.Digest]bool, progress func(done, total int64),
) error {
	var claimed sync.Map
	return eachEvent(ctx, v, from, progress, func(ctx context.Context, logged merkle.Logged) error {
		for _, file := range logged.Files() {
			_, taken := claimed.LoadOrStore(file.Digest.SHA256, true)
			if taken || redacted[file.Digest.SHA256] || public.HasObject(file, true) {
				continue
			}
			content, err := v.File(ctx, file)
			if err != nil {
				return err
			}
			err = public.PutObject(content)
			content.Remove()
			if err != nil {
				return err
			}
			atomic.AddInt64(&m.Objects, 1)
			atomic.AddInt64(&m.Bytes, content.Size)
		}
		return nil
	})
}

// sizeOfCopy refuses a copy that the log does not extend. It is 0 for a copy whose checkpoint is
// missing or damaged, so that all of its files are looked at.
func sizeOfCopy(c *client.Client, state *projections.State, public tiles.Dir) (int64, error) {
	note := public.Checkpoint()
	origin, _, _ := strings.Cut(string(note), "\n")
	own := merkle.Origin(c.ID)
	// Damage can change an origin too, so the first event has the last say.
	if len(origin) == len(own) && origin != own && !public.StartsWith(c.ID) {
		return 0, fault.Refused.Errorf("%s is a mirror of another archive, %s", public.Path, origin).
			Hintf("give a new or empty folder")
	}
	verifier, err := merkle.VerifierOf(c.ID, state.Archive().LogKeys)
	if err != nil {
		return 0, err
	}
	had, err := verifier.Open(note)
	longerUnderLaterKey := errors.Is(err, merkle.ErrOtherKey) && had.Size > state.Tree.Size()
	notInThisLog := err == nil && !state.Tree.Holds(had)
	if longerUnderLaterKey || notInThisLog {
		return 0, c.Contradiction(had, c.Checkpoint())
	}
	if err != nil {
		return 0, nil //nolint:nilerr // the copy is then made whole
	}
	return had.Size, nil
}
