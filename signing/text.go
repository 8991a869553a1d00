package signing

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"golang.org/x/crypto/ssh"
)

// bodyStarts begin the base64 of private keys: PKCS #8 for Ed25519, P-256 and RSA, then SEC 1, OpenSSH and cosign.
var bodyStarts = []string{
	"CAQAwBQYDK2VwBCIE", "CAQEwBQYDK2VwBCIE", "AgEAMBMGByqGSM49", "CAQAwEwYHKoZIzj0", "IBADANBgkqhkiG9w0BAQEFAAS",
	"MHcCAQEEI", "b3BlbnNzaC1rZXktdjE", "eyJrZGYiOnsibmFtZSI6",
}

// encodedArmour is "-----BEGIN" in base64. CI systems that take one line are often given a whole file that way.
const encodedArmour = "LS0tLS1CRUdJT"

var (
	lineBreaks     = lazily(`(\\+[rn]|%0[aAdD]|\s)+`)
	armouredBody   = lazily(`-----BEGIN[A-Z0-9]*-----([^-]*)`)
	armouredSecret = lazily(`PRIVATEKEY-----([A-Za-z0-9+/]{40}|Proc-Type)|[A-Za-z0-9+/=]{40}-----END[A-Z]*PRIVATEKEY`)
	encodedFile    = lazily(encodedArmour + `[A-Za-z0-9+/]*`)
)

// lazily keeps a pattern out of the start of every command.
func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// unfold removes line breaks in every form that a CI system gives them, and undoes the base64 of a whole PEM file.
func unfold(text string) string {
	text = lineBreaks().ReplaceAllString(text, "")
	if encoded := encodedFile().FindString(text); encoded != "" {
		decoded, _ := base64.RawStdEncoding.DecodeString(encoded) // a damaged file still gives its start
		return lineBreaks().ReplaceAllString(string(decoded), "")
	}
	return text
}

// HasPrivateKey reports whether a private key, or a telling part of one, is anywhere in a text.
func HasPrivateKey(text string) bool {
	isThere := func(start string) bool { return strings.Contains(text, start) }
	if slices.ContainsFunc(bodyStarts, isThere) {
		return true
	}
	return (isThere("PRIVATE") || isThere(encodedArmour)) && armouredSecret().MatchString(unfold(text))
}

// IsKeyText tells the text of a key, private or public, from the name of its file.
func IsKeyText(text string) bool {
	return HasPrivateKey(text) || strings.Contains(text, "-----BEGIN") || isOpenSSHPublic(text)
}

func isOpenSSHPublic(text string) bool {
	_, _, _, _, err := ssh.ParseAuthorizedKey([]byte(text))
	return err == nil
}

// FileOf turns a key's text back into what its file held. Its errors quote nothing of the text.
func FileOf(text string) ([]byte, error) {
	text = strings.Trim(text, "\"' \t\r\n\ufeff")
	if isOpenSSHPublic(text) {
		return []byte(text), nil
	}
	text = unfold(text)
	bodies := []string{text}
	for _, match := range armouredBody().FindAllStringSubmatch(text, -1) {
		bodies = append(bodies, match[1])
	}
	for _, body := range bodies {
		content, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(body, "="))
		if err != nil {
			continue
		}
		if label := labelOf(content); label != "" {
			return pem.EncodeToMemory(&pem.Block{Type: label, Bytes: content}), nil
		}
	}
	return nil, errors.New("it is not a whole key in a form that fpm reads")
}

// labelOf is the PEM label for a key's bytes, or empty. The label in the text may have lost its spaces.
func labelOf(content []byte) string {
	if bytes.HasPrefix(content, []byte("openssh-key-v1")) {
		return "OPENSSH PRIVATE KEY"
	}
	if bytes.HasPrefix(content, []byte("{")) {
		return string(cryptoutils.EncryptedSigstorePrivateKeyPEMType)
	}
	if _, err := x509.ParsePKCS8PrivateKey(content); err == nil {
		return "PRIVATE KEY"
	}
	if _, err := x509.ParseECPrivateKey(content); err == nil {
		return "EC PRIVATE KEY"
	}
	if _, err := x509.ParsePKIXPublicKey(content); err == nil {
		return "PUBLIC KEY"
	}
	return ""
}
