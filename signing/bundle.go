package signing

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/base64"
	"encoding/hex"
	"errors"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
)

const payloadType = "application/vnd.in-toto+json"

// A key's bundle is these texts around the statement, the signature and the key's fingerprint. That is the
// RFC 8785 form of a Sigstore v0.3 bundle, and a fixed form leaves no room for unsigned cargo.
const (
	beforeStatement   = `{"dsseEnvelope":{"payload":"`
	beforeSignature   = `","payloadType":"` + payloadType + `","signatures":[{"sig":"`
	beforeMaterial    = `"}]},"mediaType":"application/vnd.dev.sigstore.bundle.v0.3+json","verificationMaterial":`
	beforeFingerprint = `{"publicKey":{"hint":"`
	afterFingerprint  = `"}}}`
)

// Signer is a key, or an identity that signs through Fulcio.
type Signer interface {
	Credential() events.Credential
	// Seal signs the event as the named member and returns its bundle. It sets the event's signer and id.
	// root is the archive's trusted root, which only an identity needs.
	Seal(ctx context.Context, event *events.Event, member string, root digest.Digest) ([]byte, error)
}

// Credential implements Signer.
func (k *Key) Credential() events.Credential { return events.Credential{Key: k.public} }

// Seal implements Signer.
func (k *Key) Seal(_ context.Context, event *events.Event, member string, _ digest.Digest) ([]byte, error) {
	return Seal(event, member, k)
}

// Seal is Signer.Seal for a key.
func Seal(event *events.Event, member string, key *Key) ([]byte, error) {
	event.Signer = events.Signer{Credential: key.Credential(), Member: member}
	statement, err := event.Encode()
	if err != nil {
		return nil, err
	}
	signature, err := key.Sign(dsse.PAE(payloadType, statement))
	if err != nil {
		return nil, err
	}
	fingerprint := key.Public().Fingerprint()
	bundle := base64.StdEncoding.AppendEncode([]byte(beforeStatement), statement)
	bundle = base64.StdEncoding.AppendEncode(append(bundle, beforeSignature...), signature)
	bundle = hex.AppendEncode(append(bundle, beforeMaterial+beforeFingerprint...), fingerprint[:])
	return append(bundle, afterFingerprint...), nil
}

// envelope is a bundle taken apart. All but the statement are still text.
type envelope struct {
	statement          []byte
	payload, signature []byte
	material           []byte // the rest of the bundle
}

var errNotABundle = fault.Refused.Errorf("the event is not a Sigstore bundle in fpm's form").
	Hintf("send the bundle exactly as it was signed; docs/format.md gives the form")

func unwrap(bundle []byte) (envelope, error) {
	rest, ok := bytes.CutPrefix(bundle, []byte(beforeStatement))
	if !ok {
		return envelope{}, errNotABundle
	}
	payload, rest, ok := cutField(rest, beforeSignature)
	if !ok {
		return envelope{}, errNotABundle
	}
	signature, material, ok := cutField(rest, beforeMaterial)
	if !ok {
		return envelope{}, errNotABundle
	}
	statement, ok := decodeBase64(payload)
	if !ok {
		return envelope{}, errNotABundle
	}
	if _, ok := decodeBase64(signature); !ok {
		return envelope{}, errNotABundle
	}
	return envelope{statement: statement, payload: payload, signature: signature, material: material}, nil
}

// cutField returns the text up to the first quotation mark, where next must start, and all that follows next.
func cutField(text []byte, next string) (field, rest []byte, ok bool) {
	end := bytes.IndexByte(text, '"')
	if end < 0 {
		return nil, nil, false
	}
	rest, ok = bytes.CutPrefix(text[end:], []byte(next))
	return text[:end], rest, ok
}

// decodeBase64 accepts one spelling only: even the strict decoder skips line ends.
func decodeBase64(text []byte) ([]byte, bool) {
	data, err := strictBase64.AppendDecode(nil, text)
	return data, err == nil && strictBase64.EncodedLen(len(data)) == len(text)
}

var strictBase64 = base64.StdEncoding.Strict()

// Roots looks up a Sigstore trusted root by its digest, and returns nil for one that it does not have.
type Roots func(digest.Digest) []byte

// Open is Roots.Open where no identity can sign.
func Open(bundle []byte) (*events.Event, error) { return Roots(nil).Open(bundle) }

// Open returns the event in a bundle if it is well formed and signed with the credential that it names.
// Whether that may sign it, and under which trusted root, is for the ledger to say.
func (roots Roots) Open(bundle []byte) (*events.Event, error) {
	e, err := unwrap(bundle)
	if err != nil {
		return nil, err
	}
	event, err := events.Parse(e.statement)
	if err != nil {
		return nil, err
	}
	if event.Signer.IsKeyless() {
		err = roots.verify(bundle, e.material, event.Signer)
	} else {
		err = e.verify(event.Signer.Key)
	}
	if errors.Is(err, ErrUnknownRoot) {
		return nil, err
	}
	if err != nil {
		return nil, fault.Refused.Errorf("the signature of event %s does not verify: %v", event.ID.Short(), err).
			Hintf("the event changed after it was signed, or its certificate is not trusted here; sign it again")
	}
	return event, checkNamedKeys(event)
}

// Reopen returns the event in a bundle that has passed Open before, without checking the signature again.
func Reopen(bundle []byte) (*events.Event, error) {
	e, err := unwrap(bundle)
	if err != nil {
		return nil, err
	}
	return events.Decode(e.statement)
}

// checkNamedKeys refuses an event that would put an unusable key or trusted root in force.
func checkNamedKeys(event *events.Event) error {
	switch {
	case event.Member != nil:
		return checkKeys(event.Member.Keys...)
	case event.Genesis != nil:
		return checkArchiveKeys(event.Genesis.RecoveryKey, event.Genesis.LogKey)
	case event.Settings != nil:
		if err := checkTrustedRoot(event.Settings.TrustedRoot); err != nil {
			return err
		}
		return checkArchiveKeys(event.Settings.RecoveryKey, event.Settings.LogKey)
	}
	return nil
}

// checkKeys skips a key that is empty, which stands for none.
func checkKeys(keys ...events.PublicKey) error {
	for _, key := range keys {
		if len(key) == 0 {
			continue
		}
		if _, err := DecodePublic(key); err != nil {
			return fault.Refused.Errorf("a key in the event is not usable: %v", err).
				Hintf(`make another with "fpm keygen FILE"`)
		}
	}
	return nil
}

func checkArchiveKeys(recoveryKey, logKey events.PublicKey) error {
	if err := checkKeys(recoveryKey); err != nil {
		return err
	}
	if len(logKey) == 0 {
		return nil
	}
	if _, err := DecodeLogKey(logKey); err != nil {
		return fault.Refused.Errorf("%v", err).Hintf(`make one with "fpm keygen FILE"`)
	}
	return nil
}

func checkTrustedRoot(text []byte) error {
	if len(text) == 0 {
		return nil
	}
	if _, err := newIdentityVerifier(text); err != nil {
		return fault.Refused.Errorf("the trusted root is not usable: %v", err).
			Hintf("give a trusted_root.json of Sigstore")
	}
	return nil
}

// DecodeLogKey is DecodePublic for a key that signs checkpoints.
func DecodeLogKey(key events.PublicKey) (ed25519.PublicKey, error) {
	public, err := DecodePublic(key)
	logKey, isEd25519 := public.(ed25519.PublicKey)
	if err != nil || !isEd25519 {
		return nil, errors.New("a log key must be an Ed25519 key")
	}
	return logKey, nil
}
