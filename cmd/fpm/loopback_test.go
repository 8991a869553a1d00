package main

import (
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/server/host"
	"example.com/fpm/internal/wire"
	"example.com/fpm/signing"
)

// from runs a command in a home and with a key, which may be empty, and returns all that it prints.
func (w *world) from(home, key string, code int, args ...string) string {
	w.t.Helper()
	command := w.command(args...)
	command.Env = append(command.Env, "FPM_HOME="+filepath.Join(w.Root, home), "FPM_KEY="+key)
	return w.finish(command, code)
}

func (w *world) finish(command *exec.Cmd, code int) string {
	w.t.Helper()
	output, err := command.CombinedOutput()
	if exitCode(err) != code {
		w.t.Errorf("%v: exit code %d, want %d: %v\n%s", command.Args[1:], exitCode(err), code, err, output)
	}
	return string(output)
}

// unprivileged makes a command run as a user whom permissions bind: this one, or "nobody" in place of root.
func unprivileged(command *exec.Cmd) *exec.Cmd {
	if os.Geteuid() == 0 {
		synthetic.Must(0, os.Chmod(filepath.Dir(binary), 0o755))
		command.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return command
}

const nobody = 65534

func (s *served) link() (link string) {
	synthetic.Must(fmt.Fscan(s.output, &link))
	return link
}

func newBrowser() *http.Client { return &http.Client{Jar: synthetic.Must(cookiejar.New(nil))} }

func TestALoopbackServerIsForItsOwnerAndTheMembers(t *testing.T) {
	w := newWorld(t)
	s := serve(w.Dir)
	defer s.stop()
	w.expect(0, "keygen", "stranger")
	for _, command := range []string{"list", "log", "rebuild", "repair", "link"} {
		w.from("other", "", 1, command, "--archive", s.url)
		w.from("other", "stranger", 1, command, "--archive", s.url)
		w.from("home", "", 0, command, "--archive", s.url)
	}
	w.from("other", "lab-a", 0, "list", "--archive", s.url)
	w.from("other", "lab-a", 1, "rebuild", "--archive", s.url)
	w.from("other", "admin", 0, "rebuild", "--archive", s.url)

	owner := newBrowser()
	get(t, owner, http.StatusOK, s.link())
	for _, path := range []string{"/", "/log?format=json", "/feed.atom", "/checkpoint", "/events/000", "/metrics"} {
		get(t, newBrowser(), http.StatusUnauthorized, s.site+path)
		get(t, owner, http.StatusOK, s.site+path)
	}
	get(t, newBrowser(), http.StatusOK, strings.TrimSpace(w.from("other", "lab-a", 0, "link", "--archive", s.url)))

	w.expect(0, "admin", "set", "--access", "public", "--key", "admin")
	get(t, newBrowser(), http.StatusOK, s.site+"/")
	w.from("other", "", 0, "list", "--archive", s.url)
	w.from("other", "", 1, "rebuild", "--archive", s.url)
	w.from("other", "", 1, "repair", "--archive", s.url)

	w.expect(0, "admin", "set", "--access", "members", "--key", "admin")
	get(t, newBrowser(), http.StatusUnauthorized, s.site+"/")
	w.from("other", "", 1, "list", "--archive", s.url)
}

func TestALoginOnLoopbackIsBoundToItsServer(t *testing.T) {
	w := newWorld(t)
	s, other := serve(w.Dir), serve(newWorld(t).Dir)
	defer s.stop()
	defer other.stop()
	dial := func(s *served) *wire.Link {
		link := synthetic.Must(synthetic.Must(wire.Dial(synthetic.Must(wire.ParseServers(s.url)), "")).Link())
		t.Cleanup(link.Close)
		return link
	}
	link, plain := dial(s), synthetic.Must(wire.Connect(s.url))
	defer plain.Close()
	login := func(link *wire.Link, certificate digest.Digest) error {
		event := &events.Event{Subjects: []events.Subject{events.About(events.AboutArchive, w.ID)}}
		event.Archive, event.Expires = w.ID, time.Now().Add(time.Hour).UnixMilli()
		event.Login = &events.Login{Certificate: certificate, Connection: link.ID}
		_, err := wire.Login.Once(t.Context(), link, wire.LoginRequest{Bundle: synthetic.Must(signing.Seal(event, "admin", w.Keys["admin"]))})
		return err
	}
	if err := login(plain, plain.Certificate()); !fault.Is(err, fault.Refused) {
		t.Errorf("a login with no TLS: %v", err)
	}
	elsewhere := dial(other).Certificate()
	if err := login(link, elsewhere); !fault.Is(err, fault.Refused) {
		t.Errorf("a login that was made for another listener: %v", err)
	}
	if err := login(link, link.Certificate()); err != nil {
		t.Errorf("a login that was made for this server: %v", err)
	}
	for _, certificate := range []digest.Digest{elsewhere, plain.Certificate()} {
		if _, found := host.OwnersToken(filepath.Join(w.Root, "home"), certificate); found {
			t.Errorf("the owner's token would go to a listener with the certificate %s", certificate)
		}
	}
}

func TestALoopbackTicketEndsWithItsServer(t *testing.T) {
	w := newWorld(t)
	first := serve(w.Dir)
	first.stop()
	second := serve(w.Dir)
	defer second.stop()
	get(t, newBrowser(), http.StatusUnauthorized, strings.Replace(first.link(), first.site, second.site, 1))
	stale := synthetic.Must(url.Parse(first.http))
	stale.Host = synthetic.Must(url.Parse(second.site)).Host
	get(t, newBrowser(), http.StatusUnauthorized, stale.String())
}

func TestALoopbackCookieIsOfNoUseToAnotherUser(t *testing.T) {
	if os.Geteuid() != 0 || runtime.GOOS != "linux" {
		t.Skip("it takes root on Linux to run a command as a second user")
	}
	w := newWorld(t)
	s := serve(w.Dir)
	defer s.stop()
	owner := newBrowser()
	get(t, owner, http.StatusOK, s.link())
	withCookie := synthetic.Must(url.Parse(s.site))
	withCookie.User = url.UserPassword("fpm", owner.Jar.Cookies(withCookie)[0].Value)

	home := synthetic.Must(os.MkdirTemp("", "fpm-nobody-"))
	defer os.RemoveAll(home)
	synthetic.Must(0, os.Chown(home, nobody, nobody))
	audit := func(tree string, code int) {
		command := unprivileged(exec.Command(binary, "audit", "--tree", tree, "--archive-id", w.ID.String()))
		command.Dir, command.Env = home, bareEnv("FPM_HOME="+home)
		w.finish(command, code)
	}
	audit(withCookie.String(), 1)
	audit(s.http, 0) // a token that nobody has used yet can be handed to someone
	get(t, owner, http.StatusOK, s.site+"/checkpoint")
}
