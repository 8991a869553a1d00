// Package access knows who is on each connection, what they may ask, and how much at once.
package access

import (
	"cmp"
	"net/netip"
	"sync"
	"sync/atomic"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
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

	roster atomic.Pointer[Roster]

	// mu guards the fields below, and orders the changes of roster. OnAccess is called under it; no other lock is taken.
	mu       sync.Mutex
	sessions map[string]*Session // by id
	loads    map[string]*load    // by caller
	total    load
	claims   map[string]claim // by ticket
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

// Network is what strangers are counted by. One machine has a whole IPv6 /64.
func Network(address netip.Addr) string {
	const machinePrefix = 64
	address = address.Unmap()
	if address.Is4() {
		return address.String()
	}
	return netip.PrefixFrom(address, machinePrefix).Masked().String()
}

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

func (g *Gate) allowKey(key digest.Digest, level Level) (who string, _ error) {
	member, known := g.Roster().Keys[key]
	who = "member " + member.Name
	if !known {
		return who, fault.Refused.Errorf("key %s is no longer that of a member", key.Short()).
			Hintf("use another key, or ask an admin")
	}
	if level == Admins || (level == Auditors && !member.Has(events.Auditor)) {
		return who, member.Need(events.Admin, "have the server do that")
	}
	return who, nil
}
