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
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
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

	barred map[digest.Digest]error // why each other enrolled key is kept out; only its holder is told
}

// RosterOf lists the keys in use of the members who have a role. The recovery key counts as a member's, to do its job.
func RosterOf(archive ledger.Archive, members []ledger.Member, index int64) *Roster {
	r := &Roster{Index: index, Public: archive.Public, Keys: map[digest.Digest]ledger.Member{}, barred: map[digest.Digest]error{}}
	if len(archive.RecoveryKey) > 0 {
		r.Keys[archive.RecoveryKey.Fingerprint()] = ledger.Member{Name: events.RecoverySigner}
	}
	for _, member := range members {
		for _, key := range member.Keys {
			if err := checkKey(member, key); err != nil {
				r.barred[key.Fingerprint()] = err
				continue
			}
			r.Keys[key.Fingerprint()] = member
		}
	}
	return r
}

func checkKey(member ledger.Member, key ledger.Key) error {
	if err := member.CheckKey(key); err != nil {
		return err
	}
	if len(member.Roles) == 0 {
		return fault.Refused.Errorf("%s is enrolled for %s, who has no role", key.Credential, member.Name).
			Hintf("ask an admin to give %s a role", member.Name)
	}
	return nil
}

// memberOf returns the member whom a credential lets in, or else why it does not.
func (r *Roster) memberOf(credential events.Credential) (ledger.Member, error) {
	if member, known := r.Keys[credential.Fingerprint()]; known {
		return member, nil
	}
	if reason, isBarred := r.barred[credential.Fingerprint()]; isBarred {
		return ledger.Member{}, reason
	}
	return ledger.Member{}, ledger.UnknownKey(credential, "")
}

// Gate is one server's access control. Many goroutines may use it.
type Gate struct {
	// Certificate is the server's. It is nil only where nothing listens, and every caller is in this process.
	Certificate *Certificate
	// Token makes its holder the operator. It lies in the archive's folder.
	Token  string
	Limits Limits
	// ReadOnly, if set, is the answer to every request that would change the archive.
	ReadOnly error
	// OnAccess, if set, is told whether the archive is public: first at the start, then at each change.
	OnAccess func(isPublic bool)

	roster   atomic.Pointer[Roster]
	mu       sync.Mutex
	sessions map[string]*Session
	loads    map[string]*load
	total    load
	claims   map[string]claim // by ticket
}

// Session is one connection.
type Session struct {
	ID      string
	address string
	since   time.Time
	link    Link
	login   atomic.Pointer[login]
	shown   []digest.Digest // the certificates that its handshake can have had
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
func (g *Gate) IsGuarded() bool { return g.Certificate != nil }

// IsLocal reports whether the server is on loopback with no certificate from its operator. Its HTTP is then plain.
func (g *Gate) IsLocal() bool { return g.IsGuarded() && g.Certificate.IsLocal() }

// SetRoster takes effect at each connection's next request.
func (g *Gate) SetRoster(r *Roster) {
	g.mu.Lock()
	defer g.mu.Unlock()
	old := g.roster.Load()
	if old != nil && old.Index > r.Index {
		return
	}
	g.roster.Store(r)
	if g.OnAccess != nil && (old == nil || old.Public != r.Public) {
		g.OnAccess(r.Public)
	}
}

// Roster is empty until it is set.
func (g *Gate) Roster() *Roster { return cmp.Or(g.roster.Load(), noRoster) }

var noRoster = &Roster{Index: -1}

// Connect starts the session of a connection that presents a secret. One with no address is in this process.
func (g *Gate) Connect(secret string, address net.Addr, link Link) *Session {
	s := &Session{ID: wire.ConnectionID(secret), since: time.Now(), link: link}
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
	if event.Login != nil && event.Login.Certificate.IsZero() {
		return "", fault.Refused.Errorf("this server takes a login only over TLS").Hintf("upgrade your fpm, which then uses TLS on loopback too")
	}
	if !s.isAddressedBy(event, archive) {
		return "", fault.Refused.Errorf("the login was not made for this connection to this server").Hintf("connect with no proxy that ends TLS in between")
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
func (s *Session) Key() digest.Digest { return cmp.Or(s.login.Load(), &login{}).key }

// Allow returns whom a request counts against: a member, or else an address, or for the operator a connection.
func (g *Gate) Allow(s *Session, level Level) (who string, _ error) {
	l := s.login.Load()
	switch {
	case !g.IsGuarded() || (l != nil && l.operator):
		return s.ID, nil
	case l == nil && (level == Anyone || (level == Readers && g.Roster().Public)):
		return s.address, nil
	case l == nil:
		return s.address, wire.ErrLogin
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
	maps.DeleteFunc(g.claims, func(_ string, c claim) bool { return time.Now().After(c.expires) })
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
