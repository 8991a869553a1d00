package web

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/wire"
)

// contentPolicy lets a page use only this server's own scripts, styles, images and forms.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// pageWeight is the size of a request over NATS that costs about as much memory as a page.
const pageWeight = 256 << 10

// cookieName keeps this server's cookie apart from those of others.
func (s Server) cookieName(r *http.Request) string {
	if s.Gate.IsLocal() {
		// A browser keeps one set of cookies for all the ports of a host.
		return "fpm-" + hostOf(r).Port()
	}
	return "__Host-fpm" // the prefix makes a browser hold the cookie to this host and to HTTPS
}

func hostOf(r *http.Request) *url.URL { return &url.URL{Host: r.Host} }

// isolate keeps other sites' pages out. They may link here, and can do nothing else: not even by pointing their own
// name at this machine.
func (s Server) isolate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")
		switch {
		case s.Gate.IsLocal() && !wire.IsLoopback(hostOf(r).Hostname()):
			http.Error(w, "use this server by its loopback address", http.StatusMisdirectedRequest)
		case isFromAnotherSite(r) && r.Header.Get("Sec-Fetch-Dest") != "document":
			http.Error(w, "another site's page may not use this server", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isFromAnotherSite(r *http.Request) bool {
	site := r.Header.Get("Sec-Fetch-Site")
	if site == "cross-site" || site == "same-site" { // another port of this host is "same-site"
		return true
	}
	origin := r.Header.Get("Origin")
	return origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host
}

func (s Server) ticketOf(r *http.Request) string {
	if _, password, given := r.BasicAuth(); given {
		return password
	}
	if token, given := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); given {
		return token
	}
	cookie, err := r.Cookie(s.cookieName(r))
	if err != nil {
		return ""
	}
	return cookie.Value
}

// redeem returns the key that a request's ticket stands for, and whom that counts as.
func (s Server) redeem(r *http.Request, purpose access.Purpose, ticket string) (key digest.Digest, who string, ok bool) {
	key, who, ok = s.Gate.Redeem(s.Archive.TicketSecret(), purpose, ticket)
	if ok && s.Gate.IsLocal() {
		ok = s.Gate.Claim(ticket, peerOf(r))
	}
	return key, who, ok
}

// visitor returns whom a request counts against, and whether they may read.
func (s Server) visitor(r *http.Request) (who string, allowed bool) {
	if _, member, known := s.redeem(r, access.ForVisit, s.ticketOf(r)); known {
		return member, true
	}
	address, _ := netip.ParseAddrPort(r.RemoteAddr)
	return access.Network(address.Addr()), s.Gate.Roster().Public
}

func unauthorised(w http.ResponseWriter) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="fpm"`)
	const advice = `This archive is for its members. Run "fpm link", and open the address that it prints within 5 minutes.`
	http.Error(w, advice, http.StatusUnauthorized)
}

// guard applies the rules and the limits that hold over NATS.
func (s Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		// Asked twice: a stranger should not make the server catch up, and catching up may revoke a member.
		who, allowed := s.visitor(r)
		if !allowed {
			unauthorised(w)
			return
		}
		if err := s.Gate.Enter(who, pageWeight); err != nil {
			w.Header().Set("Retry-After", "1")
			http.Error(w, err.Error(), http.StatusTooManyRequests)
			return
		}
		defer s.Gate.Leave(who, pageWeight)
		err := s.Archive.Sync(0)
		_, allowed = s.visitor(r)
		switch {
		case err != nil:
			http.Error(w, "the archive cannot reach its cluster", http.StatusServiceUnavailable)
		case !allowed:
			unauthorised(w)
		default:
			next.ServeHTTP(w, r)
		}
		s.Metrics.Observe("http", who, time.Since(start), err)
	})
}

// login trades a link for a cookie.
func (s Server) login(w http.ResponseWriter, r *http.Request) {
	key, _, known := s.redeem(r, access.ForLink, r.URL.Query().Get("ticket"))
	if !known && !s.Gate.Roster().Public {
		unauthorised(w)
		return
	}
	if known {
		s.startVisit(w, r, key)
	}
	http.Redirect(w, r, "/", http.StatusSeeOther)
}

func (s Server) startVisit(w http.ResponseWriter, r *http.Request, key digest.Digest) {
	visit := s.Archive.TicketSecret().Ticket(access.ForVisit, key, time.Now())
	if s.Gate.IsLocal() {
		s.Gate.Claim(visit, peerOf(r))
	}
	http.SetCookie(w, &http.Cookie{
		Name:     s.cookieName(r),
		Value:    visit,
		Path:     "/",
		MaxAge:   int(access.ForVisit.Lifetime().Seconds()),
		Secure:   !s.Gate.IsLocal(),
		HttpOnly: true,
		SameSite: http.SameSiteLaxMode,
	})
}
