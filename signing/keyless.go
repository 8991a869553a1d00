package signing

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/sign"
	"github.com/sigstore/sigstore-go/pkg/verify"
	"google.golang.org/protobuf/encoding/protojson"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
)

// maxMaterial bounds the certificate, timestamps and log entries of a bundle, which its signature does not cover.
const maxMaterial = 32 << 10

// requestTimeout bounds each request to Sigstore or to an issuer of tokens.
const requestTimeout = 30 * time.Second

// Keyless signs with a short-lived certificate for an OIDC identity. The token goes only to the addresses that the
// user gives: an archive that could name them could steal it.
type Keyless struct {
	Token        string
	Identity     events.Identity
	Fulcio       string
	Timestamp    string // the timestamp authority's endpoint
	Rekor        string
	RekorVersion uint32
}

// Credential implements Signer.
func (k *Keyless) Credential() events.Credential { return events.Credential{Identity: k.Identity} }

// Seal implements Signer.
func (k *Keyless) Seal(ctx context.Context, event *events.Event, member string, root digest.Digest) ([]byte, error) {
	event.Signer = events.Signer{Credential: k.Credential(), Member: member, Root: root}
	statement, err := event.Encode()
	if err != nil {
		return nil, err
	}
	pair, err := sign.NewEphemeralKeypair(nil)
	if err != nil {
		return nil, err
	}
	signed, err := sign.Bundle(&sign.DSSEData{Data: statement, PayloadType: payloadType}, pair, k.options(ctx))
	if err != nil {
		return nil, fault.Unavailable.Errorf("keyless signing failed: %v", err).
			Hintf("check the addresses, and that the token is fresh and for the audience sigstore")
	}
	signed.GetDsseEnvelope().Signatures[0].Keyid = ""
	text, err := protojson.Marshal(signed)
	if err != nil {
		return nil, err
	}
	canonical := jsontext.Value(text)
	err = canonical.Canonicalize()
	return canonical, err
}

// options names the services that vouch for a signature: Fulcio, and a timestamp authority or Rekor or both.
func (k *Keyless) options(ctx context.Context) sign.BundleOptions {
	fulcio := sign.NewFulcio(&sign.FulcioOptions{BaseURL: strings.TrimSuffix(k.Fulcio, "/"), Timeout: requestTimeout})
	options := sign.BundleOptions{
		Context:                    ctx,
		CertificateProvider:        fulcio,
		CertificateProviderOptions: &sign.CertificateProviderOptions{IDToken: k.Token},
	}
	if k.Timestamp != "" {
		endpoint := &sign.TimestampAuthorityOptions{URL: k.Timestamp, Timeout: requestTimeout}
		options.TimestampAuthorities = []*sign.TimestampAuthority{sign.NewTimestampAuthority(endpoint)}
	}
	if k.Rekor != "" {
		rekor := sign.NewRekor(&sign.RekorOptions{BaseURL: k.Rekor, Timeout: requestTimeout, Version: k.RekorVersion})
		options.TransparencyLogs = []sign.Transparency{rekor}
	}
	return options
}

// ErrUnknownRoot means that an identity's signature cannot be checked yet.
var ErrUnknownRoot = fault.Refused.Errorf("the event names a Sigstore trusted root that the log does not have").
	WithCode("unknown-root").
	Hintf(`an admin records one with "fpm admin set --trusted-root FILE"`)

const maxCachedRoots = 16

// identityVerifiers has a verifier for each trusted root that was used lately, by the root's digest.
var identityVerifiers, _ = lru.New[digest.Digest, *verify.Verifier](maxCachedRoots)

// newIdentityVerifier demands a signed time, and an entry in each kind of log that the root lists. So the verdict
// rests on the root and the bundle, and never on a clock or the network.
func newIdentityVerifier(trustedRoot []byte) (*verify.Verifier, error) {
	text, err := document.Text(trustedRoot)
	if err != nil {
		return nil, err
	}
	trusted, err := root.NewTrustedRootFromJSON(text)
	if err != nil {
		return nil, err
	}
	hasClock := len(trusted.TimestampingAuthorities()) > 0 || len(trusted.RekorLogs()) > 0
	if len(trusted.FulcioCertificateAuthorities()) == 0 || !hasClock {
		return nil, errors.New("it needs a certificate authority, and a timestamp authority or a Rekor log")
	}
	options := []verify.VerifierOption{verify.WithObserverTimestamps(1)}
	if len(trusted.RekorLogs()) > 0 {
		options = append(options, verify.WithTransparencyLog(1))
	}
	if len(trusted.CTLogs()) > 0 {
		options = append(options, verify.WithSignedCertificateTimestamps(1))
	}
	return verify.NewVerifier(trusted, options...)
}

// verify checks the bundle of an event that an identity signed. material is the part of it that is not signed.
func (roots Roots) verify(signed, material []byte, signer events.Signer) error {
	canonical := jsontext.Value(signed).Clone()
	if len(material) > maxMaterial || canonical.Canonicalize() != nil || !bytes.Equal(canonical, signed) {
		return fmt.Errorf("the bundle is not in RFC 8785 form, or has over %d bytes of certificates and proofs",
			maxMaterial)
	}
	return roots.VerifyIdentity(signed, signer.Identity, signer.Root)
}

// VerifyIdentity checks that any Sigstore bundle was signed by an identity, under the trusted root with that digest.
func (roots Roots) VerifyIdentity(signed []byte, identity events.Identity, trustedRoot digest.Digest) error {
	verifier, err := roots.verifier(trustedRoot)
	if err != nil {
		return err
	}
	var parsed bundle.Bundle
	if err := parsed.UnmarshalJSON(signed); err != nil {
		return err
	}
	exact, err := verify.NewShortCertificateIdentity(identity.Issuer, "", identity.Subject, "")
	if err != nil {
		return err
	}
	policy := verify.NewPolicy(verify.WithoutArtifactUnsafe(), verify.WithCertificateIdentity(exact))
	_, err = verifier.Verify(&parsed, policy)
	return err
}

func (roots Roots) verifier(trustedRoot digest.Digest) (*verify.Verifier, error) {
	if verifier, known := identityVerifiers.Get(trustedRoot); known {
		return verifier, nil
	}
	var text []byte
	if roots != nil {
		text = roots(trustedRoot)
	}
	if digest.Of(text) != trustedRoot {
		return nil, ErrUnknownRoot
	}
	verifier, err := newIdentityVerifier(text)
	if err != nil {
		return nil, err
	}
	identityVerifiers.Add(trustedRoot, verifier)
	return verifier, nil
}
