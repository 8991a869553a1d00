// Package signing holds keys, and turns events into Sigstore bundles and back.
package signing

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"errors"

	"filippo.io/edwards25519"
	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"golang.org/x/crypto/ssh"

	"example.com/fpm/events"
)

// Algorithm is a kind of key.
type Algorithm string

// The algorithms that members may use.
const (
	Ed25519 Algorithm = "ed25519"
	P256    Algorithm = "p256"
)

// Key is a private key.
type Key struct {
	signer crypto.Signer
	public events.PublicKey
	agent  ssh.Signer // in place of signer
}

// Generate makes a new key.
func Generate(algorithm Algorithm) (*Key, error) {
	var private crypto.Signer
	var err error
	if algorithm == P256 {
		private, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	} else {
		_, private, err = ed25519.GenerateKey(rand.Reader)
	}
	if err != nil {
		return nil, err
	}
	return newKey(private)
}

func newKey(private any) (*Key, error) {
	if pointer, ok := private.(*ed25519.PrivateKey); ok { // as package ssh returns it
		private = *pointer
	}
	signer, ok := private.(crypto.Signer)
	if !ok {
		return nil, errAlgorithm
	}
	public, err := encodePublic(signer.Public())
	if err != nil {
		return nil, err
	}
	return &Key{signer: signer, public: public}, nil
}

// Public returns the key that others enrol.
func (k *Key) Public() events.PublicKey { return k.public }

// Sign signs a message: pure Ed25519, or ECDSA over its SHA-256 in ASN.1 form.
func (k *Key) Sign(message []byte) ([]byte, error) {
	if k.agent != nil {
		return signByAgent(k.agent, message)
	}
	if _, ok := k.signer.Public().(ed25519.PublicKey); ok {
		return k.signer.Sign(rand.Reader, message, crypto.Hash(0))
	}
	sum := sha256.Sum256(message)
	return k.signer.Sign(rand.Reader, sum[:], crypto.SHA256)
}

// PEM encodes the private key as PKCS #8.
func (k *Key) PEM() ([]byte, error) {
	if k.agent != nil {
		return nil, errors.New("the key is in ssh-agent, which does not give it out")
	}
	der, err := x509.MarshalPKCS8PrivateKey(k.signer)
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}

// EncryptedPEM encodes the private key under a passphrase, as cosign does.
func (k *Key) EncryptedPEM(passphrase []byte) ([]byte, error) {
	der, err := cryptoutils.MarshalPrivateKeyToEncryptedDER(k.signer, cryptoutils.StaticPasswordFunc(passphrase))
	return cryptoutils.PEMEncode(cryptoutils.EncryptedSigstorePrivateKeyPEMType, der), err
}

// PublicPEM encodes a public key as PKIX.
func PublicPEM(key events.PublicKey) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: key})
}

var errAlgorithm = errors.New("the key is neither Ed25519 nor ECDSA P-256")

func encodePublic(public crypto.PublicKey) (events.PublicKey, error) {
	switch key := public.(type) {
	case ed25519.PublicKey:
		// Anyone can sign for a point of small order, and a second spelling would let one key enrol twice.
		point, err := new(edwards25519.Point).SetBytes(key)
		if err != nil || !bytes.Equal(point.Bytes(), key) ||
			new(edwards25519.Point).MultByCofactor(point).Equal(edwards25519.NewIdentityPoint()) == 1 {
			return nil, errors.New("the Ed25519 key is weak or malformed")
		}
	case *ecdsa.PublicKey:
		if key.Curve != elliptic.P256() {
			return nil, errAlgorithm
		}
	default:
		return nil, errAlgorithm
	}
	return x509.MarshalPKIXPublicKey(public)
}

// DecodePublic returns the key inside its encoding, if it is one that fpm accepts.
func DecodePublic(key events.PublicKey) (crypto.PublicKey, error) {
	public, err := x509.ParsePKIXPublicKey(key)
	if err != nil {
		return nil, err
	}
	encoded, err := encodePublic(public)
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(encoded, key) {
		return nil, errors.New("the key is not in plain PKIX DER form")
	}
	return public, nil
}
