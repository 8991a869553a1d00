package sequencer

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"sync"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/durable"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/signing"
	"example.com/fpm/store/merkle"
	"example.com/fpm/store/tiles"
)

// Keyring is the log key's file, and beside it the one that waits to take over.
type Keyring struct {
	path    string
	lacking fault.Kind
	log     *slog.Logger

	// mu guards the fields below, and changes to the two files. No other lock is taken under it.
	mu     sync.Mutex
	signer merkle.Signer
	public events.PublicKey // of signer
	ticket ticketSecret
}

// NewKeyring reads no file until a key is needed. lacking is the kind of error for a missing key: Unavailable sends a
// server's clients on to the next one, and Integrity is for a command on a folder, which trying again would not help.
func NewKeyring(path string, lacking fault.Kind, log *slog.Logger) *Keyring {
	return &Keyring{path: path, lacking: lacking, log: log}
}

func (k *Keyring) nextPath() string { return k.path + ".next" }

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
	return key, WriteLogKey(path, key)
}

// WriteLogKey writes a key that only the owner can read, and syncs it.
func WriteLogKey(path string, key *signing.Key) error {
	encoded, err := key.PEM()
	if err != nil {
		return err
	}
	return durable.Replace(path, encoded, 0o600)
}

func (k *Keyring) find(wanted events.PublicKey) (key *signing.Key, path string) {
	for _, path := range []string{k.path, k.nextPath()} {
		if key := ReadLogKey(path); key != nil && bytes.Equal(key.Public(), wanted) {
			_ = tiles.CloseEntry(path) // the operator may have copied it into a folder that others can pass through
			return key, path
		}
	}
	return nil, ""
}

func (k *Keyring) holds(wanted events.PublicKey) bool {
	key, _ := k.find(wanted)
	return key != nil
}

// missing is the failure to sign.
func (k *Keyring) missing() error {
	const code = "no-log-key"
	if k.lacking == fault.Unavailable {
		return k.lacking.Errorf("this server lacks the log key that is in force, so it can only be read").WithCode(code).
			Hintf("use another server, or have its operator copy that key into its folder as log.key.next; " +
				"it needs no restart")
	}
	return k.lacking.Errorf("the archive's log key is missing or not its own, so it can only be read").WithCode(code).
		Hintf("put the newest log.key from your backup at %s", k.path)
}

// SignerFor returns the signer for the log key that an archive has in force.
func (k *Keyring) SignerFor(archive ledger.Archive) (merkle.Signer, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if bytes.Equal(k.public, archive.LogKey()) {
		return k.signer, nil
	}
	key, _ := k.find(archive.LogKey())
	if key == nil {
		return merkle.Signer{}, k.missing()
	}
	verifier, err := merkle.VerifierOf(archive.ID, archive.LogKeys)
	if err != nil {
		return merkle.Signer{}, err
	}
	k.signer = merkle.Signer{Verifier: verifier, Key: key}
	k.public = key.Public()
	return k.signer, nil
}

// Promote lets the next key replace the old one, once the log has put it in force.
func (k *Keyring) Promote(archive ledger.Archive) {
	moved, err := k.moveNext(archive)
	switch {
	case err != nil:
		k.log.Warn("the new log key is in force, and could not be moved into place", "cause", err)
	case moved:
		k.log.Warn("the log key has changed: back up the new one, and tell the witnesses", "file", k.path)
	}
}

func (k *Keyring) moveNext(archive ledger.Archive) (moved bool, _ error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if _, err := os.Stat(k.nextPath()); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if _, path := k.find(archive.LogKey()); path != k.nextPath() {
		return false, nil
	}
	if err := os.Rename(k.nextPath(), k.path); err != nil {
		return false, err
	}
	return true, durable.SyncDir(filepath.Dir(k.path))
}

// Next makes the key that is to take over. Each admin who asks gets the same one, until it is in force.
func (k *Keyring) Next() (events.PublicKey, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	key, err := MakeLogKey(k.nextPath())
	if err != nil {
		return nil, err
	}
	return key.Public(), nil
}

// ticketSecret is a secret, and the log key that it stands for.
type ticketSecret struct {
	secret    []byte
	logKey    events.PublicKey
	isDerived bool // from that key, and not random
}

// TicketSecret is the same on every server that has a log key, since Ed25519 signs the same text the same way.
// A server that lacks the key has a secret of its own, until the key arrives.
func (k *Keyring) TicketSecret(logKey events.PublicKey) []byte {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.ticket.secret == nil || !bytes.Equal(k.ticket.logKey, logKey) {
		k.ticket = ticketSecret{secret: []byte(rand.Text()), logKey: logKey}
	}
	if k.ticket.isDerived {
		return k.ticket.secret
	}
	if key, _ := k.find(logKey); key != nil {
		if secret, err := key.Sign([]byte("fpm ticket seal")); err == nil {
			k.ticket.secret, k.ticket.isDerived = secret, true
		}
	}
	return k.ticket.secret
}
