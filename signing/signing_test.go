package signing_test

import (
	"bytes"
	"crypto"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"
	"github.com/sigstore/sigstore/pkg/signature"
	"golang.org/x/text/encoding/unicode"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
	"example.com/fpm/signing"
)

func sealed(event *events.Event, key *signing.Key) []byte {
	event.Archive, event.Expires, event.Seen = digest.Of(nil), 1, events.Seen{Size: 1}
	return synthetic.Must(signing.Seal(event, "lab", key))
}

func withdrawal() *events.Event {
	return &events.Event{
		Predicate: events.Predicate{Withdraw: &events.Withdraw{Ban: events.BanBytes, Reason: "é <\n>"}},
		Subjects:  []events.Subject{events.About(events.AboutTable, digest.Of(nil))},
	}
}

func TestStockSigstoreVerifiesABundleAgainstItsTable(t *testing.T) {
	files := synthetic.Table{}.Files()
	for _, algorithm := range []signing.Algorithm{signing.Ed25519, signing.P256} {
		key := synthetic.Must(signing.Generate(algorithm))
		data := sealed(admission.Check(files).Event(), key)
		if canonical := jsontext.Value(bytes.Clone(data)); canonical.Canonicalize() != nil || !bytes.Equal(canonical, data) {
			t.Errorf("%s: the bundle is not in RFC 8785 form", algorithm)
		}
		var parsed bundle.Bundle
		synthetic.Must(0, parsed.UnmarshalJSON(data))
		public := synthetic.Must(signature.LoadVerifier(synthetic.Must(signing.DecodePublic(key.Public())), crypto.SHA256))
		trusted := root.NewTrustedPublicKeyMaterialFromMapping(map[string]*root.ExpiringKey{
			key.Public().Fingerprint().String(): root.NewExpiringKey(public, time.Time{}, time.Time{}),
		})
		verifier := synthetic.Must(verify.NewVerifier(trusted, verify.WithNoObserverTimestamps()))
		if _, err := verifier.Verify(&parsed, verify.NewPolicy(verify.WithArtifact(synthetic.Must(files[0].Open())), verify.WithKey())); err != nil {
			t.Errorf("%s: %v", algorithm, err)
		}
	}
}

func TestEveryChangedByteIsRefused(t *testing.T) {
	for _, algorithm := range []signing.Algorithm{signing.Ed25519, signing.P256} {
		event := withdrawal()
		data := sealed(event, synthetic.Must(signing.Generate(algorithm)))
		if opened, err := signing.Open(data); err != nil || opened.ID != event.ID || opened.Reason() != event.Reason() {
			t.Fatalf("%s: the sound bundle opens as %v, %v", algorithm, opened, err)
		}
		for i := range data {
			flipped := bytes.Clone(data)
			flipped[i] ^= 1
			for change, changed := range map[string][]byte{"flip": flipped, "cut": data[:i], "line end": append(append(bytes.Clone(data[:i]), '\n'), data[i:]...)} {
				if _, err := signing.Open(changed); err == nil {
					t.Errorf("%s: a %s at byte %d is accepted", algorithm, change, i)
				}
			}
		}
	}
}

func TestKeyFilesAsPeopleSaveThem(t *testing.T) {
	key := synthetic.Must(signing.Generate(signing.P256))
	for name, save := range map[string]func(string) string{
		"plain":  func(s string) string { return s },
		"CRLF":   func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"BOM":    func(s string) string { return "\ufeff" + s },
		"title":  func(s string) string { return "Key of the lab\n\n" + s + "\n\n" },
		"no end": strings.TrimSpace,
		"UTF-16": func(s string) string {
			return synthetic.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s))
		},
	} {
		private, err := signing.ParseKey([]byte(save(string(synthetic.Must(key.PEM())))))
		if err != nil || !bytes.Equal(private.Public(), key.Public()) {
			t.Errorf("%s, private: %v", name, err)
		}
		public, err := signing.ParsePublicKey([]byte(save(string(signing.PublicPEM(key.Public())))))
		if err != nil || !bytes.Equal(public, key.Public()) {
			t.Errorf("%s, public: %v", name, err)
		}
	}
}

func TestAKeyThatAnyoneCanSignForIsNeverEnrolled(t *testing.T) {
	identity := append(ed25519.PublicKey{1}, make([]byte, 31)...)
	weak := events.PublicKey(synthetic.Must(x509.MarshalPKIXPublicKey(identity)))
	if _, err := signing.ParsePublicKey(signing.PublicPEM(weak)); err == nil {
		t.Error("the key file is accepted")
	}
	member := &events.Member{Name: "weak", Org: "weak", Keys: []events.PublicKey{weak}}
	data := sealed(&events.Event{Predicate: events.Predicate{Member: member}, Subjects: events.KeySubjects(weak)}, synthetic.Must(signing.Generate(signing.Ed25519)))
	if _, err := signing.Open(data); err == nil || !strings.Contains(err.Error(), "weak or malformed") {
		t.Errorf("the enrolment gives %v", err)
	}
}

func FuzzOpen(f *testing.F) {
	key := synthetic.Must(signing.Generate(signing.Ed25519))
	f.Add(sealed(withdrawal(), key))
	f.Add(sealed(admission.Check(synthetic.Table{}.Files()).Event(), key))
	f.Fuzz(func(t *testing.T, data []byte) {
		if event, err := signing.Open(data); err == nil && !bytes.Contains(data, []byte(base64.StdEncoding.EncodeToString(synthetic.Must(event.Encode())))) {
			t.Error("the event does not encode to the bytes that were signed")
		}
	})
}
