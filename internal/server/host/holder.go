package host

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"example.com/fpm/digest"
	"example.com/fpm/internal/durable"
	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/wire"
)

// holder is what a server leaves in its folder, for the commands that find it locked.
type holder struct {
	URL, Name, Token string
	Certificate      digest.Digest `json:",omitzero"`
}

func readHolder(path string) (h holder, found bool) {
	content, _ := os.ReadFile(path)
	err := json.Unmarshal(content, &h)
	return h, err == nil
}

func (h holder) save(path string) error {
	content, _ := json.Marshal(h)
	return durable.Replace(path, content, 0o600)
}

// announce tells the commands that come to the folder where its server is, and which certificate it has.
func (a *Archive) announce(dir string, gate *access.Gate) error {
	address := *a.server.Addr().(*net.TCPAddr)
	a.URL = "nats://" + address.String()
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	path := filepath.Join(dir, serverFile)
	a.closers = append(a.closers, func() error { return errors.Join(gate.Certificate.Follow(nil), os.Remove(path)) })
	return gate.Certificate.Follow(func(certificate digest.Digest) error {
		h := holder{URL: "nats://" + address.String(), Name: a.server.Name(), Token: gate.Token, Certificate: certificate}
		return h.save(path)
	})
}

// connectToHolder returns nil unless a server holds the folder. The name guards against a stale address.
func connectToHolder(dir string) (*wire.Conn, string) {
	h, found := readHolder(filepath.Join(dir, serverFile))
	if !found {
		return nil, ""
	}
	var options []nats.Option
	if !h.Certificate.IsZero() {
		options = append(options, nats.Secure(trustOnly(h.Certificate)))
	}
	link, err := wire.Connect(h.URL, options...)
	if err != nil {
		return nil, ""
	}
	if link.ConnectedServerName() != h.Name {
		link.Close()
		return nil, ""
	}
	conn := wire.Direct(link)
	conn.Login = func(ctx context.Context, link *wire.Link) error {
		_, err := wire.Login.Once(ctx, link, wire.LoginRequest{Token: h.Token})
		return err
	}
	return conn, h.URL
}

// trustOnly accepts the one certificate that a folder names, which may have no name for loopback.
func trustOnly(certificate digest.Digest) *tls.Config {
	return &tls.Config{
		InsecureSkipVerify: true, //nolint:gosec // it is checked below
		VerifyConnection: func(state tls.ConnectionState) error {
			if digest.Of(state.PeerCertificates[0].Raw) != certificate {
				return errors.New("another server has the address")
			}
			return nil
		},
	}
}

// ServersFolder is the folder, in a client's home, with a file for each loopback server that its owner runs.
const ServersFolder = "servers"

// leaveToken lets the owner's commands in when they name the server by its address. The file is named after the
// archive's folder, so the next start replaces one that a killed server left.
func (a *Archive) leaveToken(home, dir string, gate *access.Gate) error {
	absolute, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	path := filepath.Join(home, ServersFolder, digest.Of([]byte(absolute)).String())
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	a.onClose(func() { _ = os.Remove(path) }) // the token ends with the server
	return holder{Token: gate.Token, Certificate: gate.Certificate.Digest()}.save(path)
}

// OwnersToken is the operator's token for the server that has a certificate, if it was started with this home.
// Going by the certificate keeps the token from any other listener.
func OwnersToken(home string, certificate digest.Digest) (token string, found bool) {
	entries, _ := os.ReadDir(filepath.Join(home, ServersFolder))
	for _, entry := range entries {
		h, whole := readHolder(filepath.Join(home, ServersFolder, entry.Name()))
		if whole && !certificate.IsZero() && h.Certificate == certificate {
			return h.Token, true
		}
	}
	return "", false
}
