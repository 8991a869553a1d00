package service

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/durable"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/replay"
	"example.com/fpm/signing"
	"example.com/fpm/store/merkle"
	"example.com/fpm/store/tiles"
)

// keyring is the log key's file, and beside it the one that waits to take over.
type keyring struct {
	path   string
	served bool // clients may have other servers to turn to

	mu     sync.Mutex
	signer merkle.Signer
	public events.PublicKey // of signer
	seal   ticketSeal
}

func (k *keyring) nextPath() string { return k.path + ".next" }

// ReadLogKey returns nil if there is no usable key in the file.
func ReadLogKey(path string) *signing.Key {
	content, _ := os.ReadFile(path)
	if key, err := signing.ParseKey(content); err == nil {
		return key
	}
	return nil
}

// MakeLogKey returns the key in a file, and first writes one if there is no file.
func MakeLogKey(path string) (*signing.Key, error) {
	if key := ReadLogKey(path); key != nil {
		return key, nil
	}
	key, err := signing.Generate(signing.Ed25519)
	if err != nil {
		return nil, err
	}
	encoded, err := key.PEM()
	if err != nil {
		return nil, err
	}
	return key, durable.Replace(path, encoded, 0o600)
}

func (k *keyring) find(wanted events.PublicKey) (key *signing.Key, path string) {
	for _, path := range []string{k.path, k.nextPath()} {
		if key := ReadLogKey(path); key != nil && bytes.Equal(key.Public(), wanted) {
			_ = tiles.CloseEntry(path) // the operator may have copied it into a folder that others can pass through
			return key, path
		}
	}
	return nil, ""
}

// missing is the failure to sign. A server is only unavailable, so that its clients try the next one. A command on a
// folder has nowhere else to go, and trying again would not help it.
func (k *keyring) missing() error {
	const code = "no-log-key"
	if k.served {
		return fault.Unavailable.Errorf("this server lacks the log key that is in force, so it can only be read").WithCode(code).
			Hintf("use another server, or have its operator copy that key into its folder as log.key.next; it needs no restart")
	}
	return fault.Integrity.Errorf("the archive's log key is missing or not its own, so it can only be read").WithCode(code).
		Hintf("put the newest log.key from your backup at %s", k.path)
}

// signerFor returns the signer for the log key that an archive has in force.
func (k *keyring) signerFor(archive ledger.Archive) (merkle.Signer, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if bytes.Equal(k.public, archive.LogKey()) {
		return k.signer, nil
	}
	key, _ := k.find(archive.LogKey())
	if key == nil {
		return merkle.Signer{}, k.missing()
	}
	verifier, err := replay.Verifier(archive.ID, archive.LogKeys)
	if err == nil {
		k.signer, k.public = merkle.Signer{Verifier: verifier, Key: key}, key.Public()
	}
	return k.signer, err
}

// settle lets the next key replace the old one, once the log has put it in force. It reports whether it did.
func (k *keyring) settle(archive ledger.Archive) (bool, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if _, err := os.Stat(k.nextPath()); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if _, path := k.find(archive.LogKey()); path != k.nextPath() {
		return false, nil
	}
	return true, errors.Join(os.Rename(k.nextPath(), k.path), durable.SyncDir(filepath.Dir(k.path)))
}

func (s *Service) settleLogKey(archive ledger.Archive) {
	if rotated, err := s.keys.settle(archive); err != nil {
		s.config.Log.Warn("the new log key is in force, and could not be moved into place", "cause", err)
	} else if rotated {
		s.config.Log.Warn("the log key has changed: back up the new one, and tell the witnesses", "file", s.keys.path)
	}
}

// nextLogKey gives each admin who asks the same key, until it is in force.
func (s *Service) nextLogKey(wire.None) (*events.PublicKey, error) {
	s.keys.mu.Lock()
	defer s.keys.mu.Unlock()
	key, err := MakeLogKey(s.keys.nextPath())
	if err != nil {
		return nil, err
	}
	return new(key.Public()), nil
}
