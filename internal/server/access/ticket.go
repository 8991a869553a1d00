package access

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"time"

	"example.com/fpm/digest"
)

// Purpose is what a ticket is good for.
type Purpose byte

// The ticket in a link is short-lived and only buys one for a visit, so a link that lingers in a browser's history is
// soon worth nothing.
const (
	ForLink Purpose = iota
	ForVisit
)

// Lifetime is how long a ticket lasts.
func (p Purpose) Lifetime() time.Duration {
	if p == ForVisit {
		return 12 * time.Hour
	}
	return 5 * time.Minute
}

// TicketSecret is the secret under which tickets are made. All of an archive's servers with TLS have the same.
type TicketSecret []byte

func (s TicketSecret) sum(purpose Purpose, body []byte) []byte {
	mac := hmac.New(sha256.New, s)
	mac.Write(append([]byte{byte(purpose)}, body...))
	return mac.Sum(nil)
}

// Ticket stands for a member's key over HTTP, or with a zero key for the operator.
func (s TicketSecret) Ticket(purpose Purpose, key digest.Digest, now time.Time) string {
	// To the nanosecond, so that no two visitors get the same ticket.
	body := binary.BigEndian.AppendUint64(key[:], uint64(now.Add(purpose.Lifetime()).UnixNano()))
	return base64.RawURLEncoding.EncodeToString(append(body, s.sum(purpose, body)...))
}

// Redeem returns the key that a ticket stands for and whom that counts as, if it is still a member's.
func (g *Gate) Redeem(s TicketSecret, purpose Purpose, ticket string) (key digest.Digest, who string, ok bool) {
	const bodySize = len(key) + 8 // and the time at which it expires
	raw, err := base64.RawURLEncoding.DecodeString(ticket)
	if err != nil || len(raw) < bodySize || !hmac.Equal(raw[bodySize:], s.sum(purpose, raw[:bodySize])) {
		return key, "", false
	}
	// The decoder skips line breaks, and a second spelling would get round Claim.
	if ticket != base64.RawURLEncoding.EncodeToString(raw) {
		return key, "", false
	}
	expires := int64(binary.BigEndian.Uint64(raw[len(key):]))
	if time.Now().UnixNano() > expires {
		return key, "", false
	}
	key = digest.Digest(raw)
	if key.IsZero() {
		return key, "operator", true
	}
	who, err = g.allowKey(key, Members)
	return key, who, err == nil
}

type claim struct {
	user    string
	expires time.Time
}

// Claim gives a good ticket to the first local user who shows it, and reports whether that is this user. On loopback
// others can learn a ticket: a browser sends its cookies to every port of a host, and "ps" shows a command's address.
func (g *Gate) Claim(ticket, user string) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if first, claimed := g.claims[ticket]; claimed {
		return first.user == user
	}
	if g.claims == nil {
		g.claims = map[string]claim{}
	}
	g.claims[ticket] = claim{user: user, expires: time.Now().Add(ForVisit.Lifetime() + time.Minute)}
	return true
}
