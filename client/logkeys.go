package client

import (
	"bytes"
	"context"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/durable"
	"example.com/fpm/projections"
	"example.com/fpm/projections/replay"
	"example.com/fpm/signing"
	"example.com/fpm/store/merkle"
)

func (c *Client) logKeysFile() string { return filepath.Join(c.archiveDir(), "log-keys.json") }

// loadLogKeys starts from genesis if this client has seen no rotation.
func (c *Client) loadLogKeys() error {
	var keys []events.LogKey
	if saved, err := os.ReadFile(c.logKeysFile()); err != nil || json.Unmarshal(saved, &keys) != nil || len(keys) == 0 {
		keys = []events.LogKey{{Key: c.Genesis.Genesis.LogKey}}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.useLogKeys(keys)
}

func (c *Client) useLogKeys(keys []events.LogKey) error {
	if len(keys) <= len(c.logKeys) {
		return nil
	}
	verifier, err := replay.Verifier(c.ID, keys)
	if err == nil {
		c.logKeys, c.verifier = keys, verifier
	}
	return err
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
		if v, err = c.openVerified(); err != nil {
			return nil, err
		}
		defer v.close()
	}
	err = v.reach(ctx, claimed, func() error {
		return v.View(func(state *projections.State) error { keys = state.Archive().LogKeys; return nil })
	})
	return keys, err
}

// NoteKey is the log key in force, in the form that witnesses take.
func (c *Client) NoteKey() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.verifier.NoteKey()
}

// MayContinueWith refuses to let a tree take writes under a key that is not its own, or if it is known to lack events.
func (o Operator) MayContinueWith(logKey *signing.Key) error {
	if inForce := o.client.logKeys[len(o.client.logKeys)-1].Key; !bytes.Equal(inForce, logKey.Public()) {
		return fault.Refused.Errorf("--log-key is key %s, and the log key is %s", logKey.Public().Fingerprint().Short(), inForce.Fingerprint().Short()).
			Hintf("give the newest backup of the archive's log.key")
	} else if o.client.Behind > 0 {
		return fault.Integrity.Errorf("the mirror has %d events, and you have seen the archive with %d; writing to it would fork the log", o.client.Checkpoint().Size, o.client.Behind).
			Hintf("find a newer mirror, or restore this one without --log-key, export it with another FPM_HOME, and import that into a new archive")
	}
	return nil
}
