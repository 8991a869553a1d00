package web_test

import (
	"encoding/base64"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/server"
	"example.com/fpm/store/blob"
	"example.com/fpm/store/tiles"
)

// served is a real archive with one synthetic table, behind the listeners of "fpm serve" on loopback.
type served struct {
	server.Addresses
	t       *testing.T
	archive *fpmtest.Archive
	table   blob.File
	cookie  *http.Cookie // the operator's
}

func serve(t *testing.T) *served {
	t.Helper()
	s := &served{t: t, archive: fpmtest.New(t.TempDir(), 1)}
	files := synthetic.Table{}.Files()
	s.table = files[0]
	lab := s.archive.Connect("lab-a")
	_, err := fpmtest.Submit(t.Context(), lab, files)
	if err := errors.Join(err, lab.Close(t.Context())); err != nil {
		t.Fatal(err)
	}

	const anyPort = "127.0.0.1:0"
	options := server.Options{
		Dir: s.archive.Dir, Home: t.TempDir(), Listen: anyPort, HTTP: anyPort, Monitor: anyPort,
		Log: slog.New(slog.DiscardHandler),
	}
	started, ended := make(chan server.Addresses, 1), make(chan error, 1)
	go func() {
		ended <- server.Run(t.Context(), options, func(at server.Addresses) error {
			started <- at
			return nil
		})
	}()
	select {
	case s.Addresses = <-started:
	case err := <-ended:
		t.Fatalf("the server does not start: %v", err)
	}
	t.Cleanup(func() {
		if err := <-ended; err != nil {
			t.Errorf("the server ends with %v", err)
		}
	})

	login := s.get(s.Link)
	if login.status != http.StatusSeeOther || len(login.cookies) != 1 {
		t.Fatalf("the link gives %d, with the cookies %v", login.status, login.cookies)
	}
	s.cookie = login.cookies[0]
	return s
}

type reply struct {
	status  int
	header  http.Header
	cookies []*http.Cookie
	body    string
}

// get follows no redirect. Its headers are pairs of a name and a value.
func (s *served) get(address string, headers ...string) reply {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), http.MethodGet, address, nil)
	if err != nil {
		s.t.Fatal(err)
	}
	for pair := range slices.Chunk(headers, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return reply{status: response.StatusCode, header: response.Header, cookies: response.Cookies(), body: string(body)}
}

// visit is get with the operator's cookie.
func (s *served) visit(path string, headers ...string) reply {
	s.t.Helper()
	return s.get(s.HTTP+path, append(headers, "Cookie", s.cookie.Name+"="+s.cookie.Value)...)
}

func (s *served) expect(what string, got reply, status int, text string) {
	s.t.Helper()
	if got.status != status || !strings.Contains(got.body, text) {
		s.t.Errorf("%s gives %d %.200q, want %d with %q", what, got.status, got.body, status, text)
	}
}

func TestOnlyMembersReadUntilTheArchiveIsPublic(t *testing.T) {
	s := serve(t)
	guarded := []string{"/", "/checkpoint", "/metrics", "/static/style.css", "/" + tiles.ObjectPath(s.table.SHA256)}
	for _, path := range guarded {
		s.expect(path+" with no ticket", s.get(s.HTTP+path), http.StatusUnauthorized, "fpm link")
		s.expect(path+" with the cookie", s.visit(path), http.StatusOK, "")
	}
	for _, path := range []string{"/healthz", "/readyz"} {
		s.expect(path, s.get(s.HTTP+path), http.StatusOK, "ok")
	}
	_, linkTicket, _ := strings.Cut(s.Link, "ticket=")
	basic := base64.StdEncoding.EncodeToString([]byte("fpm:" + s.cookie.Value))
	s.expect("a token", s.get(s.HTTP, "Authorization", "Bearer "+s.cookie.Value), http.StatusOK, "")
	s.expect("a password", s.get(s.HTTP, "Authorization", "Basic "+basic), http.StatusOK, "")
	s.expect("a link as a token", s.get(s.HTTP, "Authorization", "Bearer "+linkTicket), http.StatusUnauthorized, "")
	s.expect("a token as a link", s.get(s.HTTP+"/login?ticket="+s.cookie.Value), http.StatusUnauthorized, "")
	if !s.cookie.HttpOnly || s.cookie.SameSite != http.SameSiteLaxMode {
		t.Errorf("the cookie is %+v", s.cookie)
	}

	admin := s.archive.Connect("admin")
	_, err := admin.Admin.SetSettings(t.Context(), events.Settings{Access: events.Public})
	if err := errors.Join(err, admin.Close(t.Context())); err != nil {
		t.Fatal(err)
	}
	for _, path := range guarded {
		s.expect(path+" once it is public", s.get(s.HTTP+path), http.StatusOK, "")
	}
}

func TestOtherSitesMayOnlyLinkHere(t *testing.T) {
	s := serve(t)
	s.expect("another name", s.visit("/", "Host", "archive.invalid"), http.StatusMisdirectedRequest, "loopback")
	s.expect("another origin", s.visit("/", "Origin", "https://archive.invalid"), http.StatusForbidden, "another site")
	s.expect("another port", s.visit("/", "Sec-Fetch-Site", "same-site"), http.StatusForbidden, "another site")
	s.expect("its own origin", s.visit("/", "Origin", s.HTTP), http.StatusOK, "")
	followed := s.visit("/", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document")
	s.expect("a link that is followed", followed, http.StatusOK, "Catalog")
	if policy := followed.header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'none';") {
		t.Errorf("the page's policy is %q", policy)
	}
}

func TestThePublicTreeIsServedAsItsFiles(t *testing.T) {
	s := serve(t)
	object := "/" + tiles.ObjectPath(s.table.SHA256)
	if got := s.visit(object); digest.Of([]byte(got.body)) != s.table.SHA256 {
		t.Errorf("the table comes as %d other bytes, with the status %d", len(got.body), got.status)
	}
	s.expect("a range", s.visit(object, "Range", "bytes=0-3"), http.StatusPartialContent, "PAR1")
	// The log has genesis, six members and the table.
	for path, want := range map[string]string{"/checkpoint": "no-cache", "/tile/0/000.p/8": "immutable", object: "no-store"} {
		if got := s.visit(path); got.status != http.StatusOK || !strings.Contains(got.header.Get("Cache-Control"), want) {
			t.Errorf("%s gives %d, and Cache-Control: %s; want %s", path, got.status, got.header.Get("Cache-Control"), want)
		}
	}
	for _, path := range []string{
		"/tile/0/001", "/tile/nonsense", "/objects/ab/nonsense", "/objects/zz/" + s.table.SHA256.String(),
		"/" + tiles.ObjectPath(digest.Of(nil)),
	} {
		s.expect(path, s.visit(path), http.StatusNotFound, "")
	}
}

func TestTheMonitorHasMetricsAndNothingOfTheArchive(t *testing.T) {
	s := serve(t)
	metrics := s.get(s.Monitor + "/metrics")
	s.expect("the metrics", metrics, http.StatusOK, "fpm_log_events 8\n")
	s.expect("the metrics", metrics, http.StatusOK, "fpm_ready 1\n")
	s.expect("the checkpoint", s.get(s.Monitor+"/checkpoint"), http.StatusNotFound, "")
}
