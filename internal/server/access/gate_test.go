package access

import (
	"errors"
	"net"
	"net/netip"
	"slices"
	"testing"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
)

// guardedGate has one member for each role, whose key is their name.
func guardedGate(t *testing.T) (*Gate, ledger.Archive) {
	t.Helper()
	certificate, err := LocalCertificate()
	if err != nil {
		t.Fatal(err)
	}
	archive := ledger.Archive{ID: digest.Of([]byte("synthetic archive"))}
	var members []ledger.Member
	for _, role := range events.Roles {
		key := ledger.Key{Credential: events.Credential{Key: events.PublicKey(role)}}
		members = append(members, ledger.Member{Name: string(role), Roles: []events.Role{role}, Keys: []ledger.Key{key}})
	}
	g := &Gate{Certificate: certificate, Token: "token"}
	g.SetRoster(RosterOf(archive, members, 1))
	return g, archive
}

// connect starts the session of a pretended connection. No socket is opened.
func connect(g *Gate, secret string) *Session {
	open := true
	conn := Connection{IsOpen: func() bool { return open }, Close: func() { open = false }}
	return g.Connect(secret, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, conn)
}

func loginBy(role events.Role, g *Gate, s *Session, archive ledger.Archive) *events.Event {
	event := &events.Event{}
	event.Login = &events.Login{Certificate: g.Certificate.Digest(), Connection: s.ID}
	event.Signer.Key = events.PublicKey(role)
	event.Archive = archive.ID
	event.Expires = time.Now().Add(time.Hour).UnixMilli()
	return event
}

func loggedIn(t *testing.T, role events.Role, g *Gate, archive ledger.Archive) *Session {
	t.Helper()
	s := connect(g, string(role))
	if name, err := g.Login(s, loginBy(role, g, s, archive), archive); err != nil || name != string(role) {
		t.Fatalf("the login of %s gives %q, %v", role, name, err)
	}
	return s
}

func allowedLevels(g *Gate, s *Session) (levels []Level) {
	for level := Anyone; level <= Admins; level++ {
		if _, err := g.Allow(s, level); err == nil {
			levels = append(levels, level)
		}
	}
	return levels
}

func TestWhoMayAskWhat(t *testing.T) {
	g, archive := guardedGate(t)
	operator, stranger, lab := connect(g, "operator"), connect(g, "stranger"), loggedIn(t, events.Lab, g, archive)
	if err := g.LoginOperator(operator, "token"); err != nil {
		t.Fatal(err)
	}
	check := func(who string, s *Session, want ...Level) {
		t.Helper()
		if got := allowedLevels(g, s); !slices.Equal(got, want) {
			t.Errorf("%s is allowed %v, want %v", who, got, want)
		}
	}
	check("a stranger", stranger, Anyone)
	check("a lab", lab, Anyone, Readers, Members)
	check("an auditor", loggedIn(t, events.Auditor, g, archive), Anyone, Readers, Members, Auditors)
	check("an admin", loggedIn(t, events.Admin, g, archive), Anyone, Readers, Members, Auditors, Admins)
	check("the operator", operator, Anyone, Readers, Members, Auditors, Admins)
	check("this process", g.Connect("own", nil, Connection{}), Anyone, Readers, Members, Auditors, Admins)

	g.SetRoster(&Roster{Index: 2, Public: true})
	check("a stranger in a public archive", stranger, Anyone, Readers)
	check("a lab that has been removed", lab)
}

func TestALoginHoldsOnlyWhereItWasMadeFor(t *testing.T) {
	g, archive := guardedGate(t)
	for name, spoil := range map[string]func(*events.Event){
		"no login":             func(e *events.Event) { e.Login = nil },
		"no certificate":       func(e *events.Event) { e.Login.Certificate = digest.Digest{} },
		"another certificate":  func(e *events.Event) { e.Login.Certificate = digest.Of(nil) },
		"another connection":   func(e *events.Event) { e.Login.Connection = "other" },
		"another archive":      func(e *events.Event) { e.Archive = digest.Of(nil) },
		"a time that has gone": func(e *events.Event) { e.Expires = 1 },
		"an unknown key":       func(e *events.Event) { e.Signer.Key = events.PublicKey("other") },
	} {
		s := connect(g, name)
		event := loginBy(events.Lab, g, s, archive)
		spoil(event)
		if _, err := g.Login(s, event, archive); !fault.Is(err, fault.Refused) || !s.Key().IsZero() {
			t.Errorf("%s gives %v, and the key %s", name, err, s.Key())
		}
	}
}

func TestOnlyTheTokenMakesAnOperator(t *testing.T) {
	g, _ := guardedGate(t)
	if err := g.LoginOperator(connect(g, "a"), "other"); !errors.Is(err, wire.ErrLogin) {
		t.Errorf("a wrong token gives %v", err)
	}
	g.Token = ""
	if err := g.LoginOperator(connect(g, "b"), ""); !errors.Is(err, wire.ErrLogin) {
		t.Errorf("no token, at a server that has none, gives %v", err)
	}
}

func TestAnOlderRosterNeverReplacesANewerOne(t *testing.T) {
	var told []bool
	g := &Gate{OnAccess: func(isPublic bool) { told = append(told, isPublic) }}
	for _, roster := range []*Roster{{Index: 1}, {Index: 2}, {Index: 4, Public: true}, {Index: 3}} {
		g.SetRoster(roster)
	}
	if g.Roster().Index != 4 || !slices.Equal(told, []bool{false, true}) {
		t.Errorf("the roster is of event %d, and OnAccess was told %v", g.Roster().Index, told)
	}
}

func TestSweepClosesThoseWhoHaveHadTheirTimeToLogIn(t *testing.T) {
	g, archive := guardedGate(t)
	recent, idle, member := connect(g, "recent"), connect(g, "idle"), loggedIn(t, events.Lab, g, archive)
	recent.since = time.Now().Add(time.Hour)
	idle.since = time.Now().Add(-time.Hour)
	member.since = idle.since
	if open := g.Sweep(); open != 2 || idle.IsOpen() || g.Session(idle.ID) != nil || g.Session(member.ID) != member {
		t.Errorf("%d connections are open, and the idle one: %v", open, idle.IsOpen())
	}
}

func TestLeavingMakesRoom(t *testing.T) {
	g := &Gate{}
	if err := g.Enter("lab", ownBytes); err != nil {
		t.Fatal(err)
	}
	if err := g.Enter("lab", 1); !errors.Is(err, wire.ErrBusy) {
		t.Errorf("one byte too many gives %v", err)
	}
	g.Leave("lab", ownBytes)
	if err := g.Enter("lab", ownBytes); err != nil {
		t.Errorf("after leaving: %v", err)
	}
}

func TestStorageIsLimitedToTheByte(t *testing.T) {
	g := &Gate{Limits: Limits{Storage: 100}}
	fits, passes, addsNothing := g.MayStore("lab", 60, 40), g.MayStore("lab", 60, 41), g.MayStore("lab", 200, 0)
	if fits != nil || !fault.Is(passes, fault.Refused) || addsNothing != nil {
		t.Errorf("got %v; %v; %v", fits, passes, addsNothing)
	}
}

func TestStrangersAreCountedByMachine(t *testing.T) {
	for address, want := range map[string]string{"::ffff:192.0.2.7": "192.0.2.7", "2001:db8:1:2:3::4": "2001:db8:1:2::/64"} {
		if got := Network(netip.MustParseAddr(address)); got != want {
			t.Errorf("%s counts as %s, want %s", address, got, want)
		}
	}
}

func TestATicketStaysWithTheFirstUserWhoShowsIt(t *testing.T) {
	g := &Gate{}
	ticket := TicketSecret("secret").Ticket(ForVisit, digest.Digest{}, time.Now())
	first, other, again := g.Claim(ticket, "1000"), g.Claim(ticket, "1001"), g.Claim(ticket, "1000")
	if !first || other || !again {
		t.Errorf("the claims give %v, %v, %v", first, other, again)
	}
	if _, who, ok := g.Redeem(TicketSecret("secret"), ForVisit, ticket); !ok || who != "operator" {
		t.Errorf("the ticket stands for %q: %v", who, ok)
	}
	if _, _, ok := g.Redeem(TicketSecret("secret"), ForVisit, ticket+"\n"); ok {
		t.Error("a second spelling of the ticket is taken")
	}
}
