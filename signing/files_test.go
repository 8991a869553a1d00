package signing_test

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/signing"
)

func typing(passphrase string) signing.Keychain {
	return signing.Keychain{Passphrase: func() ([]byte, error) { return []byte(passphrase), nil }}
}

func wantError(t *testing.T, what string, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("%s: got %v, want an error with %q", what, err, words)
	}
}

func syntheticEd25519() ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{1}, ed25519.SeedSize))
}

func lockedSSH(private any) []byte {
	return pem.EncodeToMemory(synthetic.Must(ssh.MarshalPrivateKeyWithPassphrase(private, "", []byte("right"))))
}

func sshLine(private any) []byte {
	return ssh.MarshalAuthorizedKey(synthetic.Must(ssh.NewSignerFromKey(private)).PublicKey())
}

func TestOnlyAWrongPassphraseIsReportedAsOne(t *testing.T) {
	key := synthetic.Must(signing.Generate(signing.P256))
	errPrompt := errors.New("the helper could not decrypt its store")
	failing := signing.Keychain{Passphrase: func() ([]byte, error) { return nil, errPrompt }}
	for form, saved := range map[string][]byte{
		"cosign":  synthetic.Must(key.EncryptedPEM([]byte("right"))),
		"OpenSSH": lockedSSH(syntheticEd25519()),
	} {
		if _, err := typing("right").Open(saved); err != nil {
			t.Errorf("%s: %v", form, err)
		}
		_, err := typing("wrong").Open(saved)
		wantError(t, form, err, "the passphrase is wrong")
		_, err = signing.ParseKey(saved)
		wantError(t, form, err, "it has a passphrase")
		if _, err := failing.Open(saved); !errors.Is(err, errPrompt) {
			t.Errorf("%s: a failure to get the passphrase is reported as %v", form, err)
		}
	}
}

func TestFilesThatHoldNoUsableKey(t *testing.T) {
	p384 := synthetic.Must(ecdsa.GenerateKey(elliptic.P384(), rand.Reader))
	line := sshLine(syntheticEd25519())
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: []byte("synthetic")})
	for want, saved := range map[string][]byte{
		"neither a PEM key":         []byte("text"),
		"a PRIVATE KEY is needed":   certificate,
		"neither Ed25519 nor ECDSA": pem.EncodeToMemory(synthetic.Must(ssh.MarshalPrivateKey(p384, ""))),
		"no ssh-agent is running":   line,
	} {
		_, err := signing.ParseKey(saved)
		wantError(t, "as a private key", err, want)
	}
	for want, saved := range map[string][]byte{
		"a PUBLIC KEY is needed":    certificate,
		"neither Ed25519 nor ECDSA": sshLine(p384),
		"several keys":              bytes.Repeat(line, 2),
	} {
		_, err := signing.ParsePublicKey(saved)
		wantError(t, "as a public key", err, want)
	}
}

// startAgent serves keys on a socket of the test's own, and returns its path.
func startAgent(t *testing.T, keys ...any) string {
	t.Helper()
	keyring := agent.NewKeyring()
	for _, key := range keys {
		synthetic.Must(0, keyring.Add(agent.AddedKey{PrivateKey: key}))
	}
	dir := synthetic.Must(os.MkdirTemp("", "agent")) // the path of t.TempDir can be too long for a socket
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() { _ = agent.ServeAgent(keyring, conn) }()
		}
	}()
	return listener.Addr().String()
}

func TestAnAgentSignsWithTheKeysThatItHolds(t *testing.T) {
	p256 := synthetic.Must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	keychain := signing.Keychain{AgentSocket: startAgent(t, syntheticEd25519(), p256)}
	for form, saved := range map[string][]byte{"public": sshLine(syntheticEd25519()), "locked": lockedSSH(p256)} {
		key, err := keychain.Open(saved)
		if err != nil {
			t.Fatalf("%s: %v", form, err)
		}
		if _, err := signing.Open(sealed(withdrawal(), key)); err != nil {
			t.Errorf("%s: %v", form, err)
		}
		_, err = key.PEM()
		wantError(t, form, err, "does not give it out")
	}
	other := synthetic.Must(signing.Generate(signing.Ed25519))
	_, err := keychain.Open(signing.PublicPEM(other.Public()))
	wantError(t, "another key", err, "does not hold its private half")
}
