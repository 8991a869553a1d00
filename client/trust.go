package client

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/durable"
	"example.com/fpm/store/merkle"
)

// StateDir is where this client keeps what it knows of the archive. Each public tree has a folder of its own there,
// because a mirror may well be behind the archive.
func (c *Client) StateDir() string {
	if c.Tree != nil {
		return filepath.Join(c.archiveDir(), treesName, digest.Of([]byte(c.location)).Short())
	}
	return c.archiveDir()
}

func (c *Client) archiveDir() string { return c.Memory().dir }

func (c *Client) checkpointFile() string { return filepath.Join(c.StateDir(), checkpointName) }

func homeError(err error) error {
	if err == nil {
		return nil
	}
	return fault.Unavailable.Errorf("cannot keep this client's state: %v", err).
		Hintf("set FPM_HOME to a folder that you can write to")
}

// checkLocation remembers which archive a folder or address held on first use, and refuses another one there.
func (c *Client) checkLocation() error {
	wanted := c.options.Archive
	if !wanted.IsZero() && wanted != c.ID {
		return fault.Integrity.Errorf("%s holds archive %s, not %s", c.location, c.ID, wanted).
			Hintf("check --archive and --archive-id")
	}
	file := filepath.Join(c.options.Home, "locations", digest.Of([]byte(c.location)).String())
	content, _ := os.ReadFile(file) // there is none on first use
	known, _, _ := strings.Cut(string(content), " ")
	if known != "" && known != c.ID.String() && wanted.IsZero() {
		return fault.Integrity.Errorf("%s held archive %s, and now holds archive %s", c.location, known, c.ID).
			Hintf("if that is meant, confirm it once with --archive-id %s", c.ID)
	}
	if err := os.MkdirAll(c.StateDir(), 0o700); err != nil {
		return homeError(err)
	}
	if known == c.ID.String() {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return homeError(err)
	}
	return homeError(durable.Replace(file, fmt.Appendf(nil, "%s %s\n", c.ID, c.location), 0o600))
}

// readCheckpoint returns the zero Checkpoint on first use.
func (c *Client) readCheckpoint() (merkle.Checkpoint, error) {
	file := c.checkpointFile()
	note, err := os.ReadFile(file)
	// Read after the checkpoint, because another command saves a new key before a checkpoint that needs it.
	if err := c.loadLogKeys(); err != nil {
		return merkle.Checkpoint{}, err
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return merkle.Checkpoint{}, nil
	case err != nil:
		return merkle.Checkpoint{}, homeError(err)
	case bytes.Equal(note, c.saved.Note) && len(note) > 0:
		return c.saved, nil
	}
	saved, err := c.verifier.Open(note)
	if err != nil {
		return saved, fault.Integrity.Errorf("the pinned checkpoint %s is damaged", file).
			Hintf("restore it, or delete it to trust the archive as it is now")
	}
	return saved, nil
}

// saveCheckpoint only ever moves the saved checkpoint forward along one history, whatever other commands have saved.
func (c *Client) saveCheckpoint(ctx context.Context) error {
	if c.Checkpoint().Size == c.saved.Size {
		return nil
	}
	lock := flock.New(c.checkpointFile() + ".lock")
	if err := lock.Lock(); err != nil {
		return homeError(err)
	}
	defer lock.Close()

	onDisk, err := c.trustSaved(ctx)
	if fault.Is(err, fault.Unavailable) {
		return nil // the archive has gone, so the other command's checkpoint stays
	}
	if err != nil {
		return err
	}
	newest := c.Checkpoint()
	if newest.Size <= onDisk.Size {
		return nil
	}
	return homeError(durable.Replace(c.checkpointFile(), newest.Note, 0o600))
}

// trustSaved reads the saved checkpoint again. If another command has changed it, it must lie on this client's history.
func (c *Client) trustSaved(ctx context.Context) (merkle.Checkpoint, error) {
	onDisk, err := c.readCheckpoint()
	if c.Tree != nil && onDisk.Size > c.Checkpoint().Size {
		return onDisk, nil // the public tree has grown since this client read it
	}
	if err != nil || onDisk.Size == c.saved.Size {
		return onDisk, err
	}
	_, err = c.trust(ctx, onDisk.Note)
	return onDisk, err
}

// Checkpoint is the newest one that this client has checked.
func (c *Client) Checkpoint() merkle.Checkpoint {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.trusted
}

// Refresh asks for the archive's newest checkpoint.
func (c *Client) Refresh(ctx context.Context) (merkle.Checkpoint, error) {
	known := c.Checkpoint()
	hello, err := c.source().hello(ctx, events.Credential{})
	if err != nil {
		return known, err
	}
	c.mu.Lock()
	verifier := c.verifier
	c.mu.Unlock()
	head, err := verifier.Open(hello.Checkpoint)
	if err == nil && head.Size < known.Size {
		return head, c.Contradiction(known, head)
	}
	// Under a log key that is new to this client, only trust can open it.
	head, err = c.trust(ctx, hello.Checkpoint)
	if err == nil && head.Size < known.Size {
		return head, c.Contradiction(known, head)
	}
	return head, err
}

// maxConsistent is how many checkpoints a client remembers to have checked.
const maxConsistent = 256

// trust opens a checkpoint and proves that it lies on the same history as all the others that this client has seen.
func (c *Client) trust(ctx context.Context, note []byte, proof ...tlog.Hash) (merkle.Checkpoint, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.trusted.Size > 0 && bytes.Equal(note, c.trusted.Note) {
		return c.trusted, nil
	}
	if checkpoint, done := c.consistent[string(note)]; done {
		return checkpoint, nil
	}
	checkpoint, err := c.verifier.Open(note)
	var keys []events.LogKey
	if errors.Is(err, merkle.ErrOtherKey) {
		keys, err = c.learnLogKeys(ctx, checkpoint)
	}
	if err != nil {
		return checkpoint, err
	}
	later, err := c.proveConsistent(ctx, c.trusted, checkpoint, proof)
	if err != nil {
		return checkpoint, err
	}
	if keys != nil {
		if err := c.keepLogKeys(keys, checkpoint); err != nil {
			return checkpoint, err
		}
	}
	if len(c.consistent) >= maxConsistent {
		clear(c.consistent)
	}
	c.consistent[string(note)] = checkpoint
	c.trusted = later
	c.tellSize(later.Size)
	return checkpoint, nil
}

// proveConsistent proves that two checkpoints lie on one history, and returns the later. It asks for a proof unless
// the given one will do.
func (c *Client) proveConsistent(
	ctx context.Context, known, offered merkle.Checkpoint, given tlog.TreeProof,
) (merkle.Checkpoint, error) {
	earlier, later := known, offered
	if earlier.Size > later.Size {
		earlier, later = later, earlier
	}
	if given != nil && later.Extends(earlier, given) {
		return later, nil
	}
	var proof tlog.TreeProof
	if earlier.Size > 0 && earlier.Size < later.Size {
		var err error
		proof, err = c.source().consistency(ctx, earlier, later)
		if err != nil {
			return later, err
		}
	}
	if earlier.Size > 0 && !later.Extends(earlier, proof) {
		return later, c.Contradiction(known, offered)
	}
	return later, nil
}

// Contradiction keeps both checkpoints, since each is signed by the archive and together they prove its fault.
func (c *Client) Contradiction(known, offered merkle.Checkpoint) error {
	file := filepath.Join(c.StateDir(), fmt.Sprintf("conflict-%d-%s", offered.Size, offered.Root.Short()))
	saved := "both checkpoints are saved in " + file
	if err := durable.Replace(file, slices.Concat(known.Note, []byte("\n"), offered.Note), 0o600); err != nil {
		saved = "the checkpoints could not be saved: " + err.Error()
	}
	return fault.Integrity.
		Errorf("the archive has been rolled back or forked: "+
			"this client pinned a log of %d events with root %s, and it now shows %d with root %s",
			known.Size, known.Root.Short(), offered.Size, offered.Root.Short()).
		Hintf("tell its operator; %s", saved)
}
