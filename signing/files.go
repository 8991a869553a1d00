package signing

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"golang.org/x/crypto/ssh"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
)

// Keychain is what a key file may need besides its bytes. The zero value reads plain keys alone.
type Keychain struct {
	Passphrase  func() ([]byte, error)
	AgentSocket string // of an ssh-agent
}

// ParseKey reads a private key that has no passphrase.
func ParseKey(saved []byte) (*Key, error) { return Keychain{}.Open(saved) }

// Open reads a private key in PKCS #8, SEC 1, OpenSSH or cosign form. For a public key, or an OpenSSH key with a
// passphrase, it first asks the agent.
func (k Keychain) Open(saved []byte) (*Key, error) {
	if public, err := ParsePublicKey(saved); err == nil {
		key, err := k.fromAgent(public)
		if err != nil {
			return nil, fmt.Errorf("it is a public key, and %w", err)
		}
		return key, nil
	}
	block, err := firstKeyBlock(saved)
	if err != nil {
		return nil, err
	}
	if block.Type == "OPENSSH PRIVATE KEY" {
		return k.openSSH(pem.EncodeToMemory(block))
	}
	if !strings.HasSuffix(block.Type, "PRIVATE KEY") {
		return nil, fmt.Errorf("it holds a PEM %q block, where a PRIVATE KEY is needed", block.Type)
	}
	return k.openPEM(pem.EncodeToMemory(block))
}

var errPassphrase = errors.New("the passphrase is wrong, or the file is damaged")

// openPEM reads a key in any form but that of OpenSSH.
func (k Keychain) openPEM(text []byte) (*Key, error) {
	// The decrypters have no error value for a wrong passphrase. But once they have one, all that is left to fail is
	// the passphrase or the file.
	hasPassphrase := false
	private, err := cryptoutils.UnmarshalPEMToPrivateKey(text, func(bool) ([]byte, error) {
		passphrase, err := k.passphrase()
		hasPassphrase = err == nil
		return passphrase, err
	})
	if err != nil && hasPassphrase {
		return nil, errPassphrase
	}
	if err != nil {
		return nil, err
	}
	return newKey(private)
}

func (k Keychain) passphrase() ([]byte, error) {
	if k.Passphrase == nil {
		return nil, errors.New("it has a passphrase")
	}
	return k.Passphrase()
}

func (k Keychain) openSSH(text []byte) (*Key, error) {
	private, err := ssh.ParseRawPrivateKey(text)
	if locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](err); isLocked {
		return k.openLockedSSH(text, locked.PublicKey)
	}
	if err != nil {
		return nil, err
	}
	return newKey(private)
}

// openLockedSSH asks for the passphrase only if the agent does not hold the key.
func (k Keychain) openLockedSSH(text []byte, sshPublic ssh.PublicKey) (*Key, error) {
	if public, err := fromSSH(sshPublic); err == nil {
		if key, err := k.fromAgent(public); err == nil {
			return key, nil
		}
	}
	passphrase, err := k.passphrase()
	if err != nil {
		return nil, err
	}
	private, err := ssh.ParseRawPrivateKeyWithPassphrase(text, passphrase)
	if errors.Is(err, x509.IncorrectPasswordError) {
		return nil, errPassphrase
	}
	if err != nil {
		return nil, err
	}
	return newKey(private)
}

// ParsePublicKey reads a public key in PKIX PEM form, or as the line that ssh-keygen writes.
func ParsePublicKey(saved []byte) (events.PublicKey, error) {
	block, err := firstKeyBlock(saved)
	if err != nil {
		return parseSSHPublicKey(saved, err)
	}
	if block.Type != "PUBLIC KEY" {
		return nil, fmt.Errorf("it holds a PEM %q block, where a PUBLIC KEY is needed", block.Type)
	}
	public, err := x509.ParsePKIXPublicKey(block.Bytes)
	if err != nil {
		return nil, err
	}
	return encodePublic(public)
}

// parseSSHPublicKey returns notPEM, which says why the file is no PEM key, if it is no OpenSSH key either.
func parseSSHPublicKey(saved []byte, notPEM error) (events.PublicKey, error) {
	text, _ := document.Text(saved) // notPEM has this error too
	key, _, _, rest, err := ssh.ParseAuthorizedKey(bytes.TrimSpace(text))
	if err != nil {
		return nil, notPEM
	}
	if isOpenSSHPublic(string(rest)) {
		return nil, errors.New("it holds several keys; give each in a file of its own")
	}
	return fromSSH(key)
}

func firstKeyBlock(saved []byte) (*pem.Block, error) {
	rest, err := document.Text(saved)
	if err != nil {
		return nil, err
	}
	for {
		var block *pem.Block
		block, rest = pem.Decode(rest)
		if block == nil {
			return nil, errors.New(
				"it holds neither a PEM key, from a -----BEGIN line to an -----END line, nor an OpenSSH public key")
		}
		if block.Type != "EC PARAMETERS" { // openssl ecparam writes these first
			return block, nil
		}
	}
}
