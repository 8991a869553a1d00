package signing

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"example.com/fpm/internal/fpmtest/synthetic"
)

// asStored is the ways in which a key's file comes out of a CI system's secrets.
var asStored = map[string]func(string) string{
	"as it is":         func(text string) string { return text },
	"trimmed":          strings.TrimSpace,
	"CRLF":             strings.NewReplacer("\n", "\r\n").Replace,
	"literal newlines": strings.NewReplacer("\n", `\n`).Replace,
	"literal CRLF":     strings.NewReplacer("\n", `\\r\\n`).Replace,
	"spaces":           strings.NewReplacer("\n", " ").Replace,
	"no newlines":      strings.NewReplacer("\n", "").Replace,
	"no white space":   strings.NewReplacer("\n", "", " ", "").Replace,
	"indented":         strings.NewReplacer("\n", "\n    ").Replace,
	"quoted":           strconv.Quote,
	"base64":           func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) },
	"no armour":        func(text string) string { return regexp.MustCompile(`-----.*-----`).ReplaceAllString(text, "") },
}

func TestAKeysTextOpensHoweverItWasStored(t *testing.T) {
	passphrase := []byte("synthetic")
	ed, ec := synthetic.Must(Generate(Ed25519)), synthetic.Must(Generate(P256))
	sec1 := &pem.Block{Type: "EC PRIVATE KEY", Bytes: synthetic.Must(x509.MarshalECPrivateKey(ec.signer.(*ecdsa.PrivateKey)))}
	parameters := &pem.Block{Type: "EC PARAMETERS", Bytes: []byte{6, 8, 42, 134, 72, 206, 61, 3, 1, 7}}
	for format, c := range map[string]struct {
		key       *Key
		file      []byte
		encrypted bool // opening it takes a while, so it is compared instead
	}{
		"PKCS #8, Ed25519": {key: ed, file: synthetic.Must(ed.PEM())},
		"PKCS #8, P-256":   {key: ec, file: synthetic.Must(ec.PEM())},
		"SEC 1":            {key: ec, file: pem.EncodeToMemory(sec1)},
		"openssl ecparam":  {key: ec, file: append(pem.EncodeToMemory(parameters), pem.EncodeToMemory(sec1)...)},
		"OpenSSH":          {key: ed, file: pem.EncodeToMemory(synthetic.Must(ssh.MarshalPrivateKey(ed.signer, "")))},
		"cosign":           {encrypted: true, file: synthetic.Must(ec.EncryptedPEM(passphrase))},
		"OpenSSH, locked":  {encrypted: true, file: pem.EncodeToMemory(synthetic.Must(ssh.MarshalPrivateKeyWithPassphrase(ed.signer, "", passphrase)))},
	} {
		for way, store := range asStored {
			text := store(string(c.file))
			if !HasPrivateKey("before " + text + " after") {
				t.Errorf("%s, %s: it is not known as a private key", format, way)
			}
			if format == "openssl ecparam" && way == "no armour" {
				continue // nothing parts its two blocks
			}
			file, err := FileOf(text)
			if c.encrypted {
				if !bytes.Equal(file, c.file) {
					t.Errorf("%s, %s: it gives another file: %v", format, way, err)
				}
			} else if key, parseErr := ParseKey(file); parseErr != nil || !bytes.Equal(key.Public(), c.key.Public()) {
				t.Errorf("%s, %s: it gives another key: %v, %v", format, way, err, parseErr)
			}
		}
	}
}

func TestOtherTextIsNoPrivateKey(t *testing.T) {
	key := synthetic.Must(Generate(P256))
	public := string(PublicPEM(key.Public()))
	line := string(ssh.MarshalAuthorizedKey(synthetic.Must(ssh.NewPublicKey(key.signer.Public()))))
	for text, isKey := range map[string]bool{
		public: true, line: true, "": false, "lab.key": false, "/home/lab/PRIVATE KEYS/lab.key": false,
		key.Public().Fingerprint().String(): false,
	} {
		if HasPrivateKey(text) || IsKeyText(text) != isKey {
			t.Errorf("%q: private %v, a key %v", text, HasPrivateKey(text), IsKeyText(text))
		}
	}
	if reason := "the file has a -----BEGIN PRIVATE KEY----- block, which must go"; HasPrivateKey(reason) {
		t.Errorf("%q is taken for a key", reason)
	}
}
