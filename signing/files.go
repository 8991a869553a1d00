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
	var private any
	if text := pem.EncodeToMemory(block); block.Type == "OPENSSH PRIVATE KEY" {
		private, err = k.openSSH(text)
	} else if strings.HasSuffix(block.Type, "PRIVATE KEY") {
		private, err = cryptoutils.UnmarshalPEMToPrivateKey(text, func(bool) ([]byte, error) { return k.passphrase() })
	} else {
		err = fmt.Errorf("it holds a PEM %q block, where a PRIVATE KEY is needed", block.Type)
	}
	if key, inAgent := private.(*Key); inAgent {
		return key, nil
	} else if err != nil && strings.Contains(err.Error(), "decrypt") {
		return nil, errors.New("the passphrase is wrong, or the file is damaged")
	} else if err != nil {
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

func (k Keychain) openSSH(text []byte) (any, error) {
	private, err := ssh.ParseRawPrivateKey(text)
	locked, isLocked := errors.AsType[*ssh.PassphraseMissingError](err)
	if !isLocked {
		return private, err
	}
	if public, err := fromSSH(locked.PublicKey); err == nil {
		if key, err := k.fromAgent(public); err == nil {
			return key, nil
		}
	}
	passphrase, err := k.passphrase()
	if err != nil {
		return nil, err
	}
	return ssh.ParseRawPrivateKeyWithPassphrase(text, passphrase)
}

// ParsePublicKey reads a public key in PKIX PEM form, or as the line that ssh-keygen writes.
func ParsePublicKey(saved []byte) (events.PublicKey, error) {
	block, err := firstKeyBlock(saved)
	if err != nil {
		text, _ := document.Text(saved)
		key, _, _, rest, sshErr := ssh.ParseAuthorizedKey(bytes.TrimSpace(text))
		if sshErr != nil {
			return nil, err
		} else if _, _, _, _, none := ssh.ParseAuthorizedKey(rest); none == nil {
			return nil, errors.New("it holds several keys; give each in a file of its own")
		}
		return fromSSH(key)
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

func firstKeyBlock(saved []byte) (*pem.Block, error) {
	rest, err := document.Text(saved)
	for err == nil {
		var block *pem.Block
		if block, rest = pem.Decode(rest); block == nil {
			return nil, errors.New("it holds neither a PEM key, from a -----BEGIN line to an -----END line, nor an OpenSSH public key")
		}
		if block.Type != "EC PARAMETERS" { // openssl ecparam writes these first
			return block, nil
		}
	}
	return nil, err
}
