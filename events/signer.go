package events

import (
	"strings"
	"unicode"

	"example.com/fpm/digest"
)

// Signer holds the whole credential, so that a signature can be checked before the log is consulted.
type Signer struct {
	Credential
	Member string        `json:"member"`
	Root   digest.Digest `json:"root,omitzero"` // of the Sigstore trusted root that an identity is checked against
}

// Credential is what someone signs with: an identity or a key.
type Credential struct {
	Identity Identity  `json:"identity,omitzero"`
	Key      PublicKey `json:"key,omitempty"`
}

// Identity is an OIDC issuer and a subject, as Fulcio puts them in a certificate. Both must match exactly.
type Identity struct {
	Issuer  string `json:"issuer"`
	Subject string `json:"subject"`
}

// PublicKey is a key in PKIX DER form.
type PublicKey []byte

// Fingerprint is the SHA-256 of the key.
func (k PublicKey) Fingerprint() digest.Digest { return digest.Of(k) }

// IsKeyless reports whether the credential is an identity.
func (c Credential) IsKeyless() bool { return len(c.Key) == 0 }

// Fingerprint names a credential of either kind.
func (c Credential) Fingerprint() digest.Digest {
	if c.IsKeyless() {
		return digest.Of([]byte("oidc\n" + c.Identity.Issuer + "\n" + c.Identity.Subject))
	}
	return c.Key.Fingerprint()
}

// Is reports whether two credentials are the same.
func (c Credential) Is(other Credential) bool {
	return c.Identity == other.Identity && string(c.Key) == string(other.Key)
}

func (c Credential) String() string {
	if c.IsKeyless() {
		return "identity " + c.Identity.Subject + " of " + c.Identity.Issuer
	}
	return "key " + c.Fingerprint().Short()
}

func (s Signer) validate() error {
	hasIdentity := s.Identity != Identity{}
	hasRoot := !s.Root.IsZero()
	if hasIdentity != s.IsKeyless() || hasRoot != s.IsKeyless() {
		return malformed("the signer has either a key, or an identity and a trusted root")
	}
	return checkName("member name", s.Member)
}

const maxIdentityPart = 1024

func (i Identity) validate() error {
	for _, text := range []string{i.Issuer, i.Subject} {
		if text == "" || len(text) > maxIdentityPart || trimSpace(text) != text ||
			strings.ContainsFunc(text, unicode.IsControl) {
			return malformed("an identity needs an issuer and a subject, each of 1 to %d visible bytes", maxIdentityPart)
		}
	}
	return nil
}
