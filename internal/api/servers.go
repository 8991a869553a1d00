package api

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

	"example.com/fpm/internal/fault"
)

// ParseServers reads addresses with commas between them.
func ParseServers(text string) (servers []*url.URL, _ error) {
	for part := range strings.SplitSeq(text, ",") {
		address, err := url.Parse(strings.TrimSpace(part))
		if err != nil || (address.Scheme != "nats" && address.Scheme != "tls") || address.Hostname() == "" {
			return nil, fault.Usage.Errorf("address %d is not that of a NATS server", len(servers)+1).
				Hintf("give a folder, or nats://HOST:PORT with commas between several; a public tree is for --tree")
		}
		address.Host = strings.ToLower(net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), "4222")))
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
	if ca != "" {
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM([]byte(ca)) {
			return nil, fault.Refused.Errorf("the certificate authority's file has no PEM certificate").Hintf("give the file that starts with -----BEGIN CERTIFICATE-----")
		}
	}
	return config, nil
}

// Security demands TLS, but on loopback with no authority named, where it is the server's choice.
func Security(ca string, servers ...*url.URL) (nats.Option, error) {
	config, err := Trust(ca)
	return func(o *nats.Options) error {
		if ca != "" || slices.ContainsFunc(servers, func(s *url.URL) bool { return !IsLoopback(s.Hostname()) }) {
			o.Secure, o.TLSConfig = true, config
		}
		return nil
	}, err
}

// Dial connects to the first of an archive's servers that answers.
func Dial(servers []*url.URL, ca string) (*Conn, error) {
	conn := &Conn{}
	for _, server := range servers {
		security, err := Security(ca, server)
		if err != nil {
			return nil, err
		}
		conn.Dials = append(conn.Dials, func() (*Link, error) {
			link, err := Connect(server.Scheme+"://"+server.Host, security)
			if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, nats.ErrSecureConnWanted) {
				return nil, fault.Refused.Errorf("%s cannot be trusted: %v", server.Host, err).Hintf("it needs TLS; if its certificate is not a public one, give its authority with --ca FILE")
			} else if err != nil {
				return nil, fault.Unavailable.Errorf("cannot reach %s: %v", server.Host, err).Hintf(`check that "fpm serve" is running there, then try again`)
			}
			return link, nil
		})
	}
	_, err := conn.Link()
	return conn, err
}
