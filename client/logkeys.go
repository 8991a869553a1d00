package client

import (
	"context"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"example.com/fpm/events"
	"example.com/fpm/internal/durable"
	"example.com/fpm/projections"
	"example.com/fpm/store/merkle"
)

func (c *Client) logKeysFile() string { return filepath.Join(c.archiveDir(), "log-keys.json") }

// loadLogKeys starts from genesis if this client has seen no rotation.
func (c *Client) loadLogKeys() error {
	var keys []events.LogKey
	saved, err := os.ReadFile(c.logKeysFile())
	if err != nil || json.Unmarshal(saved, &keys) != nil || len(keys) == 0 {
		keys = []events.LogKey{{Key: c.Genesis.Genesis.LogKey}}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.useLogKeys(keys)
}

// useLogKeys ignores a list that is no longer than the one in use. The caller holds mu.
func (c *Client) useLogKeys(keys []events.LogKey) error {
	if len(keys) <= len(c.logKeys) {
		return nil
	}
	verifier, err := merkle.VerifierOf(c.ID, keys)
	if err != nil {
		return err
	}
	c.logKeys = keys
	c.verifier = verifier
	return nil
}

// keepLogKeys records what learnLogKeys has found by its replay to a checkpoint. The caller holds mu.
func (c *Client) keepLogKeys(keys []events.LogKey, replayed merkle.Checkpoint) error {
	if len(keys) > len(c.logKeys) {
		if err := c.saveLogKeys(keys); err != nil {
			return err
		}
	}
	return c.Memory().noteReplay(c.StateDir(), replayed)
}

func (c *Client) saveLogKeys(keys []events.LogKey) error {
	saved, _ := json.Marshal(keys)
	if err := durable.Replace(c.logKeysFile(), saved, 0o600); err != nil {
		return homeError(err)
	}
	return c.useLogKeys(keys)
}

// learnLogKeys believes a checkpoint under a new key only if a replay shows that the admins put that key in force.
func (c *Client) learnLogKeys(ctx context.Context, claimed merkle.Checkpoint) (keys []events.LogKey, err error) {
	v := c.replaying
	if v == nil {
		v, err = c.openVerified()
		if err != nil {
			return nil, err
		}
		defer v.close()
	}
	err = v.reach(ctx, claimed, func() error {
		return v.View(func(state *projections.State) error {
			keys = state.Archive().LogKeys
			return nil
		})
	})
	return keys, err
}

// NoteKey is the log key in force, in the form that witnesses take.
func (c *Client) NoteKey() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.verifier.NoteKey()
}
