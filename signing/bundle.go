package signing

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/fault"
)

const payloadType = "application/vnd.in-toto+json"

// A bundle is these four texts around the statement, the signature and the key's fingerprint. That is the
// RFC 8785 form of a Sigstore v0.3 bundle, and a fixed form leaves no room for unsigned cargo.
const (
	beforeStatement   = `{"dsseEnvelope":{"payload":"`
	beforeSignature   = `","payloadType":"` + payloadType + `","signatures":[{"sig":"`
	beforeFingerprint = `"}]},"mediaType":"application/vnd.dev.sigstore.bundle.v0.3+json","verificationMaterial":{"publicKey":{"hint":"`
	afterFingerprint  = `"}}}`
)

// Seal signs the event as the named member and returns its bundle. It sets the event's signer and id.
func Seal(event *events.Event, member string, key *Key) ([]byte, error) {
	event.Signer = events.Signer{Key: key.Public(), Member: member}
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
	bundle = hex.AppendEncode(append(bundle, beforeFingerprint...), fingerprint[:])
	return append(bundle, afterFingerprint...), nil
}

// envelope is a bundle taken apart. All but the statement are still text.
type envelope struct {
	statement                       []byte
	payload, signature, fingerprint []byte
}

func unwrap(bundle []byte) (envelope, error) {
	var e envelope
	rest, ok := bytes.CutPrefix(bundle, []byte(beforeStatement))
	field := func(next string) (text []byte) {
		if end := bytes.IndexByte(rest, '"'); ok && end >= 0 {
			text = rest[:end]
			rest, ok = bytes.CutPrefix(rest[end:], []byte(next))
			return text
		}
		ok = false
		return nil
	}
	e.payload, e.signature, e.fingerprint = field(beforeSignature), field(beforeFingerprint), field(afterFingerprint)
	if ok && len(rest) == 0 {
		if e.statement, ok = decodeBase64(e.payload); ok {
			if _, ok = decodeBase64(e.signature); ok {
				return e, nil
			}
		}
	}
	return e, fault.Refused.Errorf("the event is not a Sigstore bundle in fpm's form").
		Hintf("send the bundle exactly as it was signed; docs/format.md gives the form")
}

// decodeBase64 accepts one spelling only: even the strict decoder skips line ends.
func decodeBase64(text []byte) ([]byte, bool) {
	data, err := strictBase64.AppendDecode(nil, text)
	return data, err == nil && strictBase64.EncodedLen(len(data)) == len(text)
}

var strictBase64 = base64.StdEncoding.Strict()

// Open returns the event in a bundle if it is well formed and signed by the key that it names.
// Whether that key may sign it is for the ledger to say.
func Open(bundle []byte) (*events.Event, error) {
	e, err := unwrap(bundle)
	if err != nil {
		return nil, err
	}
	event, err := events.Parse(e.statement)
	if err != nil {
		return nil, err
	}
	if err := e.verify(event.Signer.Key); err != nil {
		return nil, fault.Refused.Errorf("the signature of event %s does not verify: %v", digest.Of(e.statement).Short(), err).
			Hintf("the event changed after it was signed; sign it again")
	}
	return event, checkEnrolledKeys(event)
}

// Reopen returns the event in a bundle that has passed Open before, without checking the signature again.
func Reopen(bundle []byte) (*events.Event, error) {
	e, err := unwrap(bundle)
	if err != nil {
		return nil, err
	}
	return events.Decode(e.statement)
}

func checkEnrolledKeys(event *events.Event) error {
	if event.Member == nil {
		return nil
	}
	for _, key := range event.Member.Keys {
		if _, err := DecodePublic(key); err != nil {
			return fault.Refused.Errorf("a key of %q cannot be enrolled: %v", event.Member.Name, err).
				Hintf(`make another with "fpm keygen FILE"`)
		}
	}
	return nil
}
