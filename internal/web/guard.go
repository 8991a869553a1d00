package web

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"example.com/fpm/internal/access"
	"example.com/fpm/internal/api"
)

// The prefix makes a browser hold the cookie to this host and to HTTPS.
const cookieName = "__Host-fpm"

// isolate keeps other sites' pages out. They may link here, and can do nothing else: not even by pointing their own
// name at this machine, where no login would stop them.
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
		case !s.Gate.IsGuarded() && !api.IsLoopback((&url.URL{Host: r.Host}).Hostname()):
			http.Error(w, "use this server by its loopback address", http.StatusMisdirectedRequest)
		case foreign && r.Header.Get("Sec-Fetch-Dest") != "document":
			http.Error(w, "another site's page may not use this server", http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func ticketOf(r *http.Request) string {
	if _, password, given := r.BasicAuth(); given {
		return password
	} else if token, given := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); given {
		return token
	} else if cookie, err := r.Cookie(cookieName); err == nil {
		return cookie.Value
	}
	return ""
}

func unauthorised(w http.ResponseWriter) {
	w.Header().Set("WWW-Authenticate", `Bearer realm="fpm"`)
	http.Error(w, `This archive is for its members. Run "fpm link", and open the address that it prints within 5 minutes.`, http.StatusUnauthorized)
}

// guard applies the rules and the limits that hold over NATS.
func (s Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		start, who := time.Now(), r.RemoteAddr
		// Asked twice: a stranger should not make the server catch up, and catching up may revoke a member.
		allowed := func() bool {
			if !s.Gate.IsGuarded() {
				return true
			}
			_, member, known := s.Gate.Redeem(s.Archive.Seal(), access.ForVisit, ticketOf(r))
			if address, _ := netip.ParseAddrPort(r.RemoteAddr); known {
				who = member
			} else {
				who = access.Network(address.Addr())
			}
			return known || s.Gate.Roster().Public
		}
		if !allowed() {
			unauthorised(w)
			return
		}
		// A page costs about as much memory as a request of this size.
		const weight = 256 << 10
		counted := who
		if err := s.Gate.Enter(counted, weight); err != nil {
			w.Header().Set("Retry-After", "1")
			http.Error(w, err.Error(), http.StatusTooManyRequests)
			return
		}
		defer s.Gate.Leave(counted, weight)
		err := s.Archive.Sync(0)
		switch {
		case err != nil:
			http.Error(w, "the archive cannot reach its cluster", http.StatusServiceUnavailable)
		case !allowed():
			unauthorised(w)
		default:
			next.ServeHTTP(w, r)
		}
		s.Metrics.Observe("http", who, time.Since(start), err)
	})
}

// login trades a link for a cookie.
func (s Server) login(w http.ResponseWriter, r *http.Request) {
	key, _, known := s.Gate.Redeem(s.Archive.Seal(), access.ForLink, r.URL.Query().Get("ticket"))
	if !known {
		unauthorised(w)
		return
	}
	http.SetCookie(w, &http.Cookie{Name: cookieName, Value: s.Archive.Seal().Ticket(access.ForVisit, key, time.Now()), Path: "/",
		MaxAge: int(access.ForVisit.Lifetime().Seconds()), Secure: true, HttpOnly: true, SameSite: http.SameSiteLaxMode})
	http.Redirect(w, r, "/", http.StatusSeeOther)
}
