package main

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"example.com/fpm/client"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/wire"
	"example.com/fpm/signing"
	"example.com/fpm/store/blob"
)

// guarded is an archive that is served with TLS.
type guarded struct {
	*world
	*served
	ca      string
	browser *http.Client
}

func newGuarded(t *testing.T, flags ...string) *guarded {
	g := &guarded{world: newWorld(t)}
	certificate, key := fpmtest.Certificate(g.Root)
	g.ca, g.served = certificate, serve(g.Dir, append(flags, "--tls-cert", certificate, "--tls-key", key)...)
	t.Cleanup(g.stop)
	g.browser = &http.Client{Jar: synthetic.Must(cookiejar.New(nil)), Transport: &http.Transport{TLSClientConfig: synthetic.Must(wire.Trust(g.pem()))}}
	return g
}

func (g *guarded) pem() string { return string(synthetic.Must(os.ReadFile(g.ca))) }

func (g *guarded) connect(member string) (*client.Client, error) {
	options := g.Options(member)
	options.CA = g.pem()
	return fpmtest.OpenAt(g.t.Context(), g.url, options)
}

func (g *guarded) remotely(code int, key string, args ...string) string {
	g.t.Helper()
	return g.expect(code, append(args, "--archive", g.url, "--ca", g.ca, "--key", key)...)
}

func get(t *testing.T, browser *http.Client, want int, address string, headers ...string) string {
	t.Helper()
	request := synthetic.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil))
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	response := synthetic.Must(browser.Do(request))
	defer response.Body.Close()
	if response.StatusCode != want {
		t.Errorf("%s %v: %s, want %d", address, headers, response.Status, want)
	}
	return string(synthetic.Must(io.ReadAll(response.Body)))
}

func TestOnlyMembersReadOverTLS(t *testing.T) {
	g := newGuarded(t)
	dir, table := g.table(1)
	g.expect(0, "keygen", "stranger")
	g.expect(1, "list", "--archive", g.url) // the certificate is not trusted
	g.remotely(1, "stranger", "list")
	if _, err := g.connect("nobody"); !errors.Is(err, wire.ErrLogin) {
		t.Errorf("with no key: %v", err)
	}
	g.remotely(0, "lab-a", "submit", dir)
	g.remotely(0, "lab-a", "audit", "--deep")
	g.remotely(1, "lab-a", "rebuild")
	g.expect(0, "rebuild") // whoever has the folder is the operator
	object := "/objects/" + table[:2] + "/" + table
	for _, path := range []string{"/", "/queue", "/feed.atom", "/log?format=json", "/submissions/" + table + "/proof", "/checkpoint", "/events/000", object, "/metrics", "/login?ticket=x"} {
		get(t, g.browser, http.StatusUnauthorized, g.http+path)
	}
	get(t, g.browser, http.StatusOK, g.http+"/readyz")

	link := strings.TrimSpace(g.remotely(0, "lab-b", "link"))
	_, ticket, _ := strings.Cut(link, "ticket=")
	get(t, g.browser, http.StatusUnauthorized, g.http+object, "Authorization", "Bearer "+ticket)
	get(t, g.browser, http.StatusOK, link)
	if metrics := get(t, g.browser, http.StatusOK, g.http+"/metrics"); !strings.Contains(metrics, "fpm_log_events 8") {
		t.Error(metrics)
	}
	tree := strings.TrimSpace(g.expect(0, "link", "--tree", "--key", "lab-b"))
	g.expect(0, "audit", "--deep", "--tree", tree, "--archive-id", g.ID.String(), "--ca", g.ca)

	// Revocation ends open connections, cookies and tokens at once.
	open := synthetic.Must(g.connect("lab-b"))
	g.remotely(0, "admin", "key", "revoke", "lab-b", "--from", "0", "--reason", "stolen")
	if _, err := open.Catalog.Members(t.Context()); !fault.Is(err, fault.Refused) {
		t.Errorf("after the revocation: %v", err)
	}
	if refusal := g.remotely(1, "lab-b", "list"); !strings.Contains(refusal, "revoked at event") {
		t.Errorf("a revoked key is told %q", refusal)
	}
	get(t, g.browser, http.StatusUnauthorized, g.http+object)
	if refusal := g.expect(1, "audit", "--tree", tree, "--archive-id", g.ID.String(), "--ca", g.ca); strings.Contains(refusal, "fpm:"+tree[12:30]) {
		t.Errorf("the token is in %q", refusal)
	}

	g.remotely(0, "admin", "admin", "set", "--access", "public")
	get(t, g.browser, http.StatusOK, g.http+object)
	if _, err := synthetic.Must(g.connect("nobody")).Operator.Rebuild(t.Context()); !errors.Is(err, wire.ErrLogin) {
		t.Errorf("a stranger's rebuild: %v", err)
	}
	g.expect(4, "remote", "add", g.url, "--ca", g.ca, "--archive-id", table)
	g.expect(0, "remote", "add", g.url, "--ca", g.ca, "--archive-id", g.ID.String())
	g.Dir = ""
	g.expect(0, "show", table)
}

func TestALoginCannotBePassedOn(t *testing.T) {
	g := newGuarded(t)
	link := synthetic.Must(synthetic.Must(wire.Dial(synthetic.Must(wire.ParseServers(g.url)), g.pem())).Link())
	for login, good := range map[events.Login]bool{
		{Certificate: link.Certificate(), Connection: "another"}: false, {Certificate: g.ID, Connection: link.ID}: false, {Certificate: link.Certificate(), Connection: link.ID}: true,
	} {
		event := &events.Event{Predicate: events.Predicate{Archive: g.ID, Expires: time.Now().Add(time.Hour).UnixMilli(), Login: &login}, Subjects: []events.Subject{events.About(events.AboutArchive, g.ID)}}
		bundle := synthetic.Must(signing.Seal(event, "admin", g.Keys["admin"]))
		if _, err := wire.Login.Once(t.Context(), link, wire.LoginRequest{Bundle: bundle}); (err == nil) != good {
			t.Errorf("%+v: %v", login, err)
		}
		if _, err := wire.Append.Once(t.Context(), link, wire.AppendRequest{Bundle: bundle}); !fault.Is(err, fault.Refused) {
			t.Errorf("logging a login: %v", err)
		}
	}
}

func TestAWebPageCannotReachALoopbackArchive(t *testing.T) {
	s := serve(newWorld(t).Dir)
	defer s.stop()
	get(t, http.DefaultClient, http.StatusOK, s.http+"/checkpoint")
	get(t, http.DefaultClient, http.StatusMisdirectedRequest, s.http+"/checkpoint", "Host", "rebound.example")
	get(t, http.DefaultClient, http.StatusForbidden, s.http+"/checkpoint", "Origin", "https://other.example")
	get(t, http.DefaultClient, http.StatusForbidden, s.http+"/checkpoint", "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "script")
}

func TestStorageIsLimited(t *testing.T) {
	g := newGuarded(t, "--max-storage", "0.00002")
	first, _ := g.table(1)
	second, _ := g.table(2)
	g.remotely(0, "lab-a", "submit", first)
	if refusal := g.remotely(1, "lab-a", "submit", second); !strings.Contains(refusal, "limit of 21475") {
		t.Error(refusal)
	}
	g.remotely(0, "lab-b", "submit", second)
}

func TestLargeFilesResumeAfterACut(t *testing.T) {
	const size = 40 << 20
	w := newWorld(t)
	s := serve(w.Dir)
	defer s.stop()
	proxy := fpmtest.NewProxy(strings.TrimPrefix(s.url, "nats://"))
	defer proxy.Close()
	files := synthetic.Table{}.WithEvidence(synthetic.Bytes(size))
	for _, args := range [][]string{{"submit", synthetic.Write(t.TempDir(), files...)}, {"get", files[0].SHA256.String(), "-o", "out"}} {
		args = append(args, "--archive", fpmtest.URLs(proxy.Addr().String()))
		proxy.Heal()
		proxy.Budget.Store(size * 3 / 4)
		w.expect(3, args...)
		proxy.Heal()
		if w.expect(0, args...); proxy.Passed.Load() > size/2 {
			t.Errorf("%s sent %d bytes the second time", args[0], proxy.Passed.Load())
		}
	}
	if got := synthetic.Must(blob.FromFile(filepath.Join(w.Root, "out", files[2].Name))); got.SHA256 != files[2].SHA256 {
		t.Error("the file came back changed")
	}
}

func TestARenewedCertificateNeedsNoRestart(t *testing.T) {
	g := newGuarded(t)
	open, old := synthetic.Must(g.connect("lab-a")), g.pem()
	chain, key := fpmtest.Certificate(t.TempDir())
	renew := func(from, name string) {
		synthetic.Must(0, os.WriteFile(filepath.Join(g.Root, name), synthetic.Must(os.ReadFile(from)), 0o600))
	}
	trusting := func(ca string) *http.Client {
		return &http.Client{Transport: &http.Transport{TLSClientConfig: synthetic.Must(wire.Trust(ca))}}
	}

	renew(key, "tls.key") // and the chain is still the old one
	g.remotely(0, "lab-a", "list")
	get(t, trusting(old), http.StatusOK, g.http+"/readyz")

	renew(chain, "tls.crt")
	g.expect(0, "list") // by the folder, which names the certificate
	g.remotely(0, "lab-a", "list")
	get(t, trusting(g.pem()), http.StatusOK, g.http+"/readyz")
	if _, err := open.Catalog.Members(t.Context()); err != nil {
		t.Errorf("a connection from before: %v", err)
	}
}

func TestTheOperatorGetsALinkWithNoKey(t *testing.T) {
	g := newGuarded(t)
	command := g.command("link")
	command.Env = append(command.Env, "FPM_KEY=")
	get(t, g.browser, http.StatusOK, strings.TrimSpace(g.finish(command, 0)))
	get(t, g.browser, http.StatusOK, g.http+"/checkpoint")
}

func TestTicketsFollowTheLogKeyInForce(t *testing.T) {
	g := newGuarded(t)
	get(t, g.browser, http.StatusOK, strings.TrimSpace(g.remotely(0, "lab-a", "link")))
	g.remotely(0, "admin", "admin", "rotate-log-key")
	get(t, g.browser, http.StatusUnauthorized, g.http+"/checkpoint")
	get(t, g.browser, http.StatusOK, strings.TrimSpace(g.remotely(0, "lab-a", "link")))
}
