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

	"example.com/fpm/digest"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/durable"
	"example.com/fpm/internal/fault"
	"example.com/fpm/store"
)

// StateDir is where this client keeps what it knows of the archive.
func (c *Client) StateDir() string { return filepath.Join(c.home, "archives", c.ID.String()) }

func (c *Client) pinFile() string { return filepath.Join(c.StateDir(), "checkpoint") }

func homeError(err error) error {
	if err == nil {
		return nil
	}
	return fault.Unavailable.Errorf("cannot keep this client's state: %v", err).Hintf("set FPM_HOME to a folder that you can write to")
}

// checkLocation remembers which archive a folder or address held on first use, and refuses another one there.
func (c *Client) checkLocation(location string, wanted digest.Digest) error {
	if !wanted.IsZero() && wanted != c.ID {
		return fault.Integrity.Errorf("%s holds archive %s, not %s", location, c.ID, wanted).Hintf("check --archive and --archive-id")
	}
	file := filepath.Join(c.home, "locations", digest.Of([]byte(location)).String())
	content, _ := os.ReadFile(file)
	known, _, _ := strings.Cut(string(content), " ")
	if known != "" && known != c.ID.String() && wanted.IsZero() {
		return fault.Integrity.Errorf("%s held archive %s, and now holds archive %s", location, known, c.ID).
			Hintf("if that is meant, confirm it once with --archive-id %s", c.ID)
	}
	if err := os.MkdirAll(c.StateDir(), 0o700); err != nil || known == c.ID.String() {
		return homeError(err)
	}
	return homeError(errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), durable.Replace(file, fmt.Appendf(nil, "%s %s\n", c.ID, location), 0o600)))
}

// readPin returns the zero Checkpoint on first use.
func (c *Client) readPin() (store.Checkpoint, error) {
	note, err := os.ReadFile(c.pinFile())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return store.Checkpoint{}, nil
	case err != nil:
		return store.Checkpoint{}, homeError(err)
	case bytes.Equal(note, c.pinned.Note) && len(note) > 0:
		return c.pinned, nil
	}
	pin, err := c.verifier.Open(note)
	if err != nil {
		return pin, fault.Integrity.Errorf("the pinned checkpoint %s is damaged", c.pinFile()).
			Hintf("restore it, or delete it to trust the archive as it is now")
	}
	return pin, nil
}

// savePin only ever moves the pin forward along one history, whatever other commands have done to it meanwhile.
func (c *Client) savePin(ctx context.Context) error {
	if c.Checkpoint().Size == c.pinned.Size {
		return nil
	}
	lock := flock.New(c.pinFile() + ".lock")
	if err := lock.Lock(); err != nil {
		return homeError(err)
	}
	defer lock.Close()
	onDisk, err := c.readPin()
	if err == nil && onDisk.Size != c.pinned.Size {
		_, err = c.trust(ctx, onDisk.Note)
	}
	switch newest := c.Checkpoint(); {
	case fault.Is(err, fault.Unavailable):
		return nil // the archive has gone; the other command's pin stands
	case err != nil || newest.Size == onDisk.Size:
		return err
	default:
		return homeError(durable.Replace(c.pinFile(), newest.Note, 0o600))
	}
}

// Checkpoint is the newest one that this client has checked.
func (c *Client) Checkpoint() store.Checkpoint {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.trusted
}

// Refresh asks for the archive's newest checkpoint.
func (c *Client) Refresh(ctx context.Context) (store.Checkpoint, error) {
	known := c.Checkpoint()
	hello, err := api.Hello.Call(ctx, c.conn, api.HelloRequest{})
	if err != nil {
		return known, err
	}
	head, err := c.trust(ctx, hello.Checkpoint)
	if err == nil && head.Size < known.Size {
		err = c.contradiction(known, head)
	}
	return head, err
}

// trust opens a checkpoint and proves that it lies on the same history as all the others that this client has seen.
func (c *Client) trust(ctx context.Context, note []byte) (store.Checkpoint, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.trusted.Size > 0 && bytes.Equal(note, c.trusted.Note) {
		return c.trusted, nil
	}
	if checkpoint, done := c.linked[string(note)]; done {
		return checkpoint, nil
	}
	checkpoint, err := c.verifier.Open(note)
	if err != nil {
		return checkpoint, err
	}
	earlier, later := c.trusted, checkpoint
	if earlier.Size > later.Size {
		earlier, later = later, earlier
	}
	if earlier.Size > 0 {
		proof, err := api.Consistency.Call(ctx, c.conn, api.Range{From: earlier.Size, To: later.Size})
		if err != nil && !fault.Is(err, fault.Refused) {
			return checkpoint, err
		}
		if err != nil || !later.Extends(earlier, *proof) {
			return checkpoint, c.contradiction(c.trusted, checkpoint)
		}
	}
	if len(c.linked) >= 256 {
		clear(c.linked)
	}
	c.trusted, c.linked[string(note)] = later, checkpoint
	return checkpoint, nil
}

// contradiction keeps both checkpoints, since each is signed by the archive and together they prove its fault.
func (c *Client) contradiction(pinned, offered store.Checkpoint) error {
	file := filepath.Join(c.StateDir(), fmt.Sprintf("conflict-%d-%s", offered.Size, offered.Root.Short()))
	saved := "both checkpoints are saved in " + file
	if err := durable.Replace(file, slices.Concat(pinned.Note, []byte("\n"), offered.Note), 0o600); err != nil {
		saved = "the checkpoints could not be saved: " + err.Error()
	}
	return fault.Integrity.Errorf("the archive has been rolled back or forked: this client pinned a log of %d events with root %s, and it now shows %d with root %s",
		pinned.Size, pinned.Root.Short(), offered.Size, offered.Root.Short()).Hintf("tell its operator; %s", saved)
}
