package client

import (
	"crypto/rand"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"example.com/fpm/events"
	"example.com/fpm/internal/durable"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/signing"
)

// machineOf is a report as this client publishes it. The host's name is hashed under a secret in the client's home
// and under its private key, so neither a new home nor a new key makes the host a stranger.
func (c *Client) machineOf(report MachineReport, registry hardware.Registry) (events.Machine, error) {
	inHome, err := hostSecret(c.options.Home)
	if err != nil {
		return events.Machine{}, homeError(err)
	}
	ofKey := inHome
	if key, isKey := c.options.Signer.(*signing.Key); isKey {
		if private, err := key.PEM(); err == nil { // an agent does not give its keys out
			ofKey = private
		}
	}
	return report.Describe(registry, c.ID, [2][]byte{inHome, ofKey}), nil
}

// hostSecret is made on first use.
func hostSecret(home string) ([]byte, error) {
	path := filepath.Join(home, "host-secret")
	lock := flock.New(path + ".lock") // a cluster's nodes may attest at once from one home
	if err := lock.Lock(); err != nil {
		return nil, err
	}
	defer lock.Close()
	fresh := []byte(rand.Text())
	saved, err := os.ReadFile(path)
	if err != nil && !os.IsNotExist(err) {
		return nil, err
	}
	if len(saved) >= len(fresh) {
		return saved, nil
	}
	return fresh, durable.Replace(path, fresh, 0o600)
}
