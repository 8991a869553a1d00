package wire

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"example.com/fpm/fault"
)

const defaultPort = "4222"

// ParseServers reads addresses with commas between them.
func ParseServers(text string) (servers []*url.URL, _ error) {
	for part := range strings.SplitSeq(text, ",") {
		address, err := url.Parse(strings.TrimSpace(part))
		if err != nil || (address.Scheme != "nats" && address.Scheme != "tls") || address.Hostname() == "" {
			return nil, fault.Usage.Errorf("address %d is not that of a NATS server", len(servers)+1).
				Hintf("give a folder, or nats://HOST:PORT with commas between several; a public tree is for --tree")
		}
		address.Host = strings.ToLower(net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), defaultPort)))
		servers = append(servers, address)
	}
	return servers, nil
}

// IsLoopback reports whether a host's name can only mean this machine.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// Trust believes the certificate authorities in a PEM text, or with none the system's.
func Trust(ca string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if ca == "" {
		return config, nil
	}
	config.RootCAs = x509.NewCertPool()
	if !config.RootCAs.AppendCertsFromPEM([]byte(ca)) {
		return nil, fault.Refused.Errorf("the certificate authority's file has no PEM certificate").
			Hintf("give the file that starts with -----BEGIN CERTIFICATE-----")
	}
	return config, nil
}

// Security demands TLS, but on loopback with no authority named, where it is the server's choice.
func Security(ca string, servers ...*url.URL) (nats.Option, error) {
	config, err := Trust(ca)
	if err != nil {
		return nil, err
	}
	isRemote := func(server *url.URL) bool { return !IsLoopback(server.Hostname()) }
	needsTLS := ca != "" || slices.ContainsFunc(servers, isRemote)
	return func(o *nats.Options) error {
		if needsTLS {
			o.Secure = true
			o.TLSConfig = config
		}
		return nil
	}, nil
}

// LocalSubject is the common name in the certificate that a loopback server makes for itself.
const LocalSubject = "fpm on loopback"

// trustLocal believes a certificate that a loopback server made for itself, and holds any other to the system's
// authorities. The first proves nothing of the server, but a login is bound to it, and so cannot be passed on.
func trustLocal(host string) *tls.Config {
	verify := func(state tls.ConnectionState) error {
		chain := state.PeerCertificates
		if chain[0].Subject.CommonName == LocalSubject {
			return nil
		}
		options := x509.VerifyOptions{DNSName: host, Intermediates: x509.NewCertPool()}
		for _, intermediate := range chain[1:] {
			options.Intermediates.AddCert(intermediate)
		}
		if _, err := chain[0].Verify(options); err != nil {
			return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
		}
		return nil
	}
	return &tls.Config{
		MinVersion:         tls.VersionTLS12,
		InsecureSkipVerify: true, //nolint:gosec // verify does it
		VerifyConnection:   verify,
	}
}

// dial demands TLS, but on loopback with no authority named, where it takes TLS if the server offers it.
func dial(server *url.URL, ca string, trust *tls.Config) (*Link, error) {
	address := server.Scheme + "://" + server.Host
	if ca != "" || server.Scheme == "tls" || !IsLoopback(server.Hostname()) {
		return Connect(address, nats.Secure(trust))
	}
	link, err := Connect(address, nats.Secure(trustLocal(server.Hostname())))
	if errors.Is(err, nats.ErrSecureConnWanted) {
		return Connect(address)
	}
	return link, err
}

func dialError(host string, err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if untrusted || errors.Is(err, nats.ErrSecureConnWanted) {
		return fault.Refused.Errorf("%s cannot be trusted: %v", host, err).
			Hintf("it needs TLS; if its certificate is not a public one, give its authority with --ca FILE")
	}
	return fault.Unavailable.Errorf("cannot reach %s: %v", host, err).
		Hintf(`check that "fpm serve" is running there, then try again`)
}

// Dial connects to the first of an archive's servers that answers.
func Dial(servers []*url.URL, ca string) (*Conn, error) {
	trust, err := Trust(ca)
	if err != nil {
		return nil, err
	}
	conn := &Conn{}
	for _, server := range servers {
		conn.Dials = append(conn.Dials, func() (*Link, error) {
			link, err := dial(server, ca, trust)
			if err != nil {
				return nil, dialError(server.Host, err)
			}
			return link, nil
		})
	}
	_, err = conn.Link()
	return conn, err
}
