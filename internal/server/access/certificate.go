package access

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"log/slog"
	"sync"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/internal/wire"
)

// Certificate is what a server shows in TLS, and what logins are bound to. Many goroutines may use it.
type Certificate struct {
	read func() (chain, key []byte, err error) // nil for one that the server made
	log  *slog.Logger

	mu         sync.Mutex // guards the fields below; read and follower are called under it
	pair       *tls.Certificate
	chain, key []byte        // what pair was made from
	previous   digest.Digest // the certificate before the last renewal
	renewed    time.Time
	complaint  string // the last one that was logged
	follower   func(digest.Digest) error
}

// LocalCertificate is for a server on loopback that was given none, and lasts as long as its process. No authority
// vouches for it. It is there so that a login which is given to another user's listener is of no use at this server.
func LocalCertificate() (*Certificate, error) {
	public, private, err := ed25519.GenerateKey(rand.Reader)
	if err != nil {
		return nil, err
	}
	const years = 10
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: wire.LocalSubject},
		NotAfter: time.Now().AddDate(years, 0, 0),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	if err != nil {
		return nil, err
	}
	return &Certificate{pair: &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: private}}, nil
}

// LoadCertificate takes a PEM chain and its key from read, and calls it again at each handshake to find a renewal.
func LoadCertificate(read func() (chain, key []byte, err error), log *slog.Logger) (*Certificate, error) {
	chain, key, err := read()
	if err != nil {
		return nil, err
	}
	pair, err := parsePair(chain, key)
	if err != nil {
		return nil, err
	}
	return &Certificate{read: read, log: log, pair: pair, chain: chain, key: key}, nil
}

func parsePair(chain, key []byte) (*tls.Certificate, error) {
	// The library would take a chain that ends in the middle of its second certificate for a chain of one.
	block, rest := pem.Decode(chain)
	for block != nil {
		block, rest = pem.Decode(rest)
	}
	if bytes.HasPrefix(bytes.TrimSpace(rest), []byte("-")) || bytes.Contains(rest, []byte("-----BEGIN")) {
		return nil, errors.New("the chain is cut short")
	}
	pair, err := tls.X509KeyPair(chain, key)
	return &pair, err
}

// IsLocal reports whether the server made the certificate itself.
func (c *Certificate) IsLocal() bool { return c.read == nil }

// TLS is the configuration for a listener.
func (c *Certificate) TLS() *tls.Config {
	current := func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.current(), nil }
	return &tls.Config{GetCertificate: current, MinVersion: tls.VersionTLS12}
}

// Follow tells follower the certificate's digest now, and then that of each renewal before any client sees it.
// If follower fails, the renewal waits. A nil follower ends this.
func (c *Certificate) Follow(follower func(digest.Digest) error) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.follower = follower
	if follower == nil {
		return nil
	}
	return follower(digestOf(c.pair))
}

// Digest names the certificate in use.
func (c *Certificate) Digest() digest.Digest { return c.recent()[0] }

func digestOf(pair *tls.Certificate) digest.Digest { return digest.Of(pair.Certificate[0]) }

// overlap is longer than a connection may take from its handshake to its session.
const overlap = time.Minute

// recent lists the certificates that a connection which starts its session now can have been shown.
func (c *Certificate) recent() []digest.Digest {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.renewed) < overlap {
		return []digest.Digest{digestOf(c.pair), c.previous}
	}
	return []digest.Digest{digestOf(c.pair)}
}

// current keeps to the certificate that it has until the files hold a whole new pair.
func (c *Certificate) current() *tls.Certificate {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.IsLocal() {
		return c.pair
	}
	err := c.renew()
	if err == nil {
		c.complaint = ""
		return c.pair
	}
	if err.Error() != c.complaint { // every handshake comes here, and the log needs it once
		c.complaint = err.Error()
		c.log.Warn("the certificate's files cannot be used as they are, so the earlier one stays in use", "cause", err)
	}
	return c.pair
}

func (c *Certificate) renew() error {
	chain, key, err := c.read()
	if err != nil {
		return err
	}
	if bytes.Equal(chain, c.chain) && bytes.Equal(key, c.key) {
		return nil
	}
	pair, err := parsePair(chain, key)
	if err != nil {
		return err
	}
	if !isValidNow(pair.Leaf) && isValidNow(c.pair.Leaf) {
		return errors.New("the new certificate has expired, or is not valid yet")
	}
	if c.follower != nil {
		if err := c.follower(digestOf(pair)); err != nil {
			return err
		}
	}
	if digestOf(pair) != digestOf(c.pair) {
		c.previous, c.renewed = digestOf(c.pair), time.Now()
	}
	c.pair, c.chain, c.key = pair, chain, key
	c.log.Info("a renewed certificate is in use", "expires", pair.Leaf.NotAfter)
	return nil
}

func isValidNow(certificate *x509.Certificate) bool {
	now := time.Now()
	return !now.Before(certificate.NotBefore) && !now.After(certificate.NotAfter)
}
