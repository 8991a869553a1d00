package signing

import (
	"crypto"
	"errors"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/secure-systems-lab/go-securesystemslib/dsse"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"
	"github.com/sigstore/sigstore/pkg/signature"

	"example.com/fpm/digest"
	"example.com/fpm/events"
)

const maxCachedKeys = 4096

// trustedKeys saves decoding and vetting a key for each of its events.
var trustedKeys, _ = lru.New[digest.Digest, root.TrustedMaterial](maxCachedKeys)

// verify has sigstore-go check the envelope against the key.
func (e envelope) verify(key events.PublicKey) error {
	fingerprint := key.Fingerprint()
	if string(e.material) != beforeFingerprint+fingerprint.String()+afterFingerprint {
		return errors.New("the bundle names another key than the statement, or is not in fpm's form")
	}
	trusted, known := trustedKeys.Get(fingerprint)
	if !known {
		var err error
		trusted, err = trust(key)
		if err != nil {
			return err
		}
		trustedKeys.Add(fingerprint, trusted)
	}
	content := &bundle.Envelope{Envelope: &dsse.Envelope{
		PayloadType: payloadType,
		Payload:     string(e.payload),
		Signatures:  []dsse.Signature{{Sig: string(e.signature)}},
	}}
	if verify.VerifySignature(content, &bundle.PublicKey{}, trusted) != nil {
		return errors.New("it was not made over these bytes by the key that the event names")
	}
	return nil
}

func trust(key events.PublicKey) (root.TrustedMaterial, error) {
	public, err := DecodePublic(key)
	if err != nil {
		return nil, err
	}
	verifier, err := signature.LoadVerifier(public, crypto.SHA256)
	if err != nil {
		return nil, err
	}
	always := root.NewExpiringKey(verifier, time.Time{}, time.Time{})
	lookUp := func(string) (root.TimeConstrainedVerifier, error) { return always, nil }
	return root.NewTrustedPublicKeyMaterial(lookUp), nil
}
