// Package access knows who is on each connection, what they may ask, and how much at once.
package access

import (
	"cmp"
	"crypto/subtle"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/fault"
	"example.com/fpm/policy/ledger"
)

// Level is who may make a request on a guarded server.
type Level int

// The levels.
const (
	Anyone  Level = iota
	Readers       // members, and anyone if the archive is public
	Members
	Auditors // and admins
	Admins
)

// Roster is who may come in, as the log has it.
type Roster struct {
	Index  int64 // of the event that last changed it
	Public bool
	Keys   map[digest.Digest]ledger.Member // by fingerprint
}

// RosterOf lists the keys in use of the members who have a role. The recovery key counts as a member's, to do its job.
func RosterOf(archive ledger.Archive, members []ledger.Member, index int64) *Roster {
	r := &Roster{Index: index, Public: archive.Public, Keys: map[digest.Digest]ledger.Member{}}
	if len(archive.RecoveryKey) > 0 {
		r.Keys[archive.RecoveryKey.Fingerprint()] = ledger.Member{Name: events.RecoverySigner}
	}
	for _, member := range members {
		for _, key := range member.Keys {
			if key.Retired == 0 && len(member.Roles) > 0 {
				r.Keys[key.Fingerprint()] = member
			}
		}
	}
	return r
}

// Gate is one server's access control. Many goroutines may use it.
type Gate struct {
	// Certificate is the digest of the server's. With none the server is on loopback, and trusts whoever reaches it.
	Certificate digest.Digest
	// Token makes its holder the operator. It lies in the archive's folder.
	Token  string
	Limits Limits
	// ReadOnly, if set, is the answer to every request that would change the archive.
	ReadOnly error

	roster   atomic.Pointer[Roster]
	mu       sync.Mutex
	sessions map[string]*Session
	loads    map[string]*load
	total    load
}

// Session is one connection.
type Session struct {
	ID      string
	address string
	since   time.Time
	link    Link
	login   atomic.Pointer[login]
}

// Link is a session's hold on its connection.
type Link struct {
	IsOpen func() bool
	Close  func()
}

type login struct {
	key      digest.Digest
	operator bool
}

// IsGuarded reports whether the server checks who asks.
func (g *Gate) IsGuarded() bool { return !g.Certificate.IsZero() }

// SetRoster takes effect at each connection's next request.
func (g *Gate) SetRoster(r *Roster) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if old := g.roster.Load(); old == nil || old.Index <= r.Index {
		g.roster.Store(r)
	}
}

// Roster is empty until it is set.
func (g *Gate) Roster() *Roster { return cmp.Or(g.roster.Load(), noRoster) }

var noRoster = &Roster{Index: -1}

// Connect starts the session of a connection that presents a secret. One with no address is in this process.
func (g *Gate) Connect(secret string, address net.Addr, link Link) *Session {
	s := &Session{ID: api.ConnectionID(secret), since: time.Now(), link: link}
	if remote, isTCP := address.(*net.TCPAddr); isTCP {
		s.address = Network(remote.AddrPort().Addr())
	} else {
		s.login.Store(&login{operator: true})
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.sessions == nil {
		g.sessions = map[string]*Session{}
	}
	g.sessions[s.ID] = s
	return s
}

// Network is what strangers are counted by. One machine has a whole IPv6 /64.
func Network(address netip.Addr) string {
	if address = address.Unmap(); address.Is4() {
		return address.String()
	}
	return netip.PrefixFrom(address, 64).Masked().String()
}

// Session returns nil for a connection that is not known.
func (g *Gate) Session(id string) *Session {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.sessions[id]
}

// Login takes a login whose signature has been checked, and returns the member's name.
func (g *Gate) Login(s *Session, event *events.Event, archive ledger.Archive) (string, error) {
	if event.Login == nil || event.Archive != archive.ID || *event.Login != (events.Login{Certificate: g.Certificate, Connection: s.ID}) ||
		(event.Signer.IsKeyless() && event.Signer.Root != archive.TrustedRoot) {
		return "", fault.Refused.Errorf("the login was not made for this connection to this server").Hintf("connect with no proxy that ends TLS in between")
	} else if event.Expires < time.Now().UnixMilli() {
		return "", fault.Refused.Errorf("the login has expired").Hintf("check this machine's clock")
	}
	member, known := g.Roster().Keys[event.Signer.Fingerprint()]
	if !known {
		return "", ledger.UnknownKey(event.Signer.Credential, "")
	}
	s.login.Store(&login{key: event.Signer.Fingerprint()})
	return member.Name, nil
}

// LoginOperator takes the token from the archive's folder.
func (g *Gate) LoginOperator(s *Session, token string) error {
	if g.Token == "" || subtle.ConstantTimeCompare([]byte(token), []byte(g.Token)) != 1 {
		return api.ErrLogin
	}
	s.login.Store(&login{operator: true})
	return nil
}

// Key is the fingerprint that the session logged in with, or zero.
func (s *Session) Key() digest.Digest { return cmp.Or(s.login.Load(), &login{}).key }

// Allow returns whom a request counts against: a member, or else an address, or on loopback a connection.
func (g *Gate) Allow(s *Session, level Level) (who string, _ error) {
	l := s.login.Load()
	switch {
	case !g.IsGuarded() || (l != nil && l.operator):
		return s.ID, nil
	case l == nil && (level == Anyone || (level == Readers && g.Roster().Public)):
		return s.address, nil
	case l == nil:
		return s.address, api.ErrLogin
	}
	return g.allowKey(l.key, level)
}

func (g *Gate) allowKey(key digest.Digest, level Level) (who string, err error) {
	member, known := g.Roster().Keys[key]
	switch {
	case !known:
		err = fault.Refused.Errorf("key %s is no longer that of a member", key.Short()).Hintf("use another key, or ask an admin")
	case level == Admins, level == Auditors && !member.Has(events.Auditor):
		err = member.Need(events.Admin, "have the server do that")
	}
	return "member " + member.Name, err
}

// loginTime is how long a connection to a private archive may stay unknown. It covers typing a passphrase.
const loginTime = time.Minute

// Sweep forgets closed connections, closes those that may not read, and counts the rest.
func (g *Gate) Sweep() (open int) {
	g.mu.Lock()
	sessions := slices.Collect(maps.Values(g.sessions))
	maps.DeleteFunc(g.loads, func(_ string, l *load) bool { return l.isIdle() })
	g.mu.Unlock()
	for _, s := range sessions {
		if _, err := g.Allow(s, Readers); err != nil && time.Since(s.since) > loginTime {
			s.link.Close()
		}
		if s.link.IsOpen() {
			open++
			continue
		}
		g.mu.Lock()
		if g.sessions[s.ID] == s {
			delete(g.sessions, s.ID)
		}
		g.mu.Unlock()
	}
	return open
}
