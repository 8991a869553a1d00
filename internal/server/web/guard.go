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

// cookieName has, with TLS, the prefix that makes a browser hold the cookie to this host and to HTTPS. Without, it has
// the port, since a browser keeps one set of cookies for all the servers of a host.
func (s Server) cookieName(r *http.Request) string {
	if s.Gate.IsLocal() {
		return "fpm-" + (&url.URL{Host: r.Host}).Port()
	}
	return "__Host-fpm"
}

// isolate keeps other sites' pages out. They may link here, and can do nothing else: not even by pointing their own
// name at this machine.
func (s Server) isolate(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cross-Origin-Opener-Policy", "same-origin")
		header.Set("Referrer-Policy", "no-referrer")
		header.Set("Cache-Control", "no-store")
		site, origin := r.Header.Get("Sec-Fetch-Site"), r.Header.Get("Origin")
		foreign := site == "cross-site" || site == "same-site" || (origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host)
		switch {
		case s.Gate.IsLocal() && !wire.IsLoopback((&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "use this server by its loopback address", http.StatusMisdirectedRequest)
		case foreign && r.Header.Get("Sec-Fetch-Dest") != "document":
			http.Error(w, "another site's page may not use this server", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (s Server) ticketOf(r *http.Request) string {
	if _, password, given := r.BasicAuth(); given {
		return password
	} else if token, given := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); given {
		return token
	} else if cookie, err := r.Cookie(s.cookieName(r)); err == nil {
		return cookie.Value
	}
	return ""
}

// redeem returns the key that a request's ticket stands for, and whom that counts as.
func (s Server) redeem(r *http.Request, purpose access.Purpose, ticket string) (key digest.Digest, who string, ok bool) {
	key, who, ok = s.Gate.Redeem(s.Archive.Seal(), purpose, ticket)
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
	http.Error(w, `This archive is for its members. Run "fpm link", and open the address that it prints within 5 minutes.`, http.StatusUnauthorized)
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
		// A page costs about as much memory as a request of this size.
		const weight = 256 << 10
		if err := s.Gate.Enter(who, weight); err != nil {
			w.Header().Set("Retry-After", "1")
			http.Error(w, err.Error(), http.StatusTooManyRequests)
			return
		}
		defer s.Gate.Leave(who, weight)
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
		visit := s.Archive.Seal().Ticket(access.ForVisit, key, time.Now())
		if s.Gate.IsLocal() {
			s.Gate.Claim(visit, peerOf(r))
		}
		http.SetCookie(w, &http.Cookie{
			Name: s.cookieName(r), Value: visit, Path: "/", MaxAge: int(access.ForVisit.Lifetime().Seconds()),
			Secure: !s.Gate.IsLocal(), HttpOnly: true, SameSite: http.SameSiteLaxMode,
		})
	}
	http.Redirect(w, r, "/", http.StatusSeeOther)
}
