package access

import (
	"crypto/subtle"
	"maps"
	"net"
	"slices"
	"sync/atomic"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
)

// Session is one connection.
type Session struct {
	ID      string
	address string
	since   time.Time
	conn    Connection
	login   atomic.Pointer[login]
	shown   []digest.Digest // the certificates that its handshake can have had
}

// Connection is what a session can do with its client's socket.
type Connection struct {
	IsOpen func() bool
	Close  func()
}

type login struct {
	key      digest.Digest
	operator bool
}

// Connect starts the session of a connection that presents a secret. One with no address is in this process.
func (g *Gate) Connect(secret string, address net.Addr, conn Connection) *Session {
	s := &Session{ID: wire.ConnectionID(secret), since: time.Now(), conn: conn}
	if remote, isTCP := address.(*net.TCPAddr); isTCP {
		s.address = Network(remote.AddrPort().Addr())
	} else {
		s.login.Store(&login{operator: true})
	}
	if g.IsGuarded() {
		s.shown = g.Certificate.recent()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.sessions == nil {
		g.sessions = map[string]*Session{}
	}
	g.sessions[s.ID] = s
	return s
}

// Session returns nil for a connection that is not known.
func (g *Gate) Session(id string) *Session {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.sessions[id]
}

// Login takes a login whose signature has been checked, and returns the member's name.
func (g *Gate) Login(s *Session, event *events.Event, archive ledger.Archive) (string, error) {
	if event.Login != nil && event.Login.Certificate.IsZero() {
		return "", fault.Refused.Errorf("this server takes a login only over TLS").
			Hintf("upgrade your fpm, which then uses TLS on loopback too")
	}
	if !s.isAddressedBy(event, archive) {
		return "", fault.Refused.Errorf("the login was not made for this connection to this server").
			Hintf("connect with no proxy that ends TLS in between")
	}
	if event.Expires < time.Now().UnixMilli() {
		return "", fault.Refused.Errorf("the login has expired").Hintf("check this machine's clock")
	}
	member, err := g.Roster().memberOf(event.Signer.Credential)
	if err != nil {
		return "", err
	}
	s.login.Store(&login{key: event.Signer.Fingerprint()})
	return member.Name, nil
}

func (s *Session) isAddressedBy(event *events.Event, archive ledger.Archive) bool {
	if event.Login == nil || event.Archive != archive.ID {
		return false
	}
	if event.Signer.IsKeyless() && event.Signer.Root != archive.TrustedRoot {
		return false
	}
	return event.Login.Connection == s.ID && slices.Contains(s.shown, event.Login.Certificate)
}

// LoginOperator takes the token from the archive's folder.
func (g *Gate) LoginOperator(s *Session, token string) error {
	if g.Token == "" || subtle.ConstantTimeCompare([]byte(token), []byte(g.Token)) != 1 {
		return wire.ErrLogin
	}
	s.login.Store(&login{operator: true})
	return nil
}

// Key is the fingerprint that the session logged in with, or zero.
func (s *Session) Key() digest.Digest {
	if l := s.login.Load(); l != nil {
		return l.key
	}
	return digest.Digest{}
}

// loginTime is how long a connection to a private archive may stay unknown. It covers typing a passphrase.
const loginTime = time.Minute

// Sweep forgets closed connections, closes those that may not read, and counts the rest.
func (g *Gate) Sweep() (open int) {
	g.mu.Lock()
	sessions := slices.Collect(maps.Values(g.sessions))
	maps.DeleteFunc(g.claims, func(_ string, c claim) bool { return time.Now().After(c.expires) })
	maps.DeleteFunc(g.loads, func(_ string, l *load) bool { return l.isIdle() })
	g.mu.Unlock()
	for _, s := range sessions {
		_, err := g.Allow(s, Readers)
		if err != nil && time.Since(s.since) > loginTime {
			s.conn.Close()
		}
		if s.conn.IsOpen() {
			open++
			continue
		}
		g.forget(s)
	}
	return open
}

// forget leaves alone a newer session with the same id.
func (g *Gate) forget(s *Session) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.sessions[s.ID] == s {
		delete(g.sessions, s.ID)
	}
}

// IsOpen reports whether the session's client is still connected, and so whether its requests are still wanted.
func (s *Session) IsOpen() bool { return s.conn.IsOpen() }
