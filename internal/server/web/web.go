// Package web serves an archive over HTTP: its public tree, its pages, and what an operator watches.
package web

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"time"

	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/server/service"
	"example.com/fpm/store/tiles"
)

// Server is what the handlers work with.
type Server struct {
	Archive *service.Service
	Gate    *access.Gate
	Pages   http.Handler
	Metrics *Metrics
	Log     *slog.Logger
}

// Handler serves everything under the archive's access rules, except the health checks, which tell nothing of it.
func (s Server) Handler() http.Handler {
	files := publicTree{archive: s.Archive, log: s.Log}
	guarded := http.NewServeMux()
	for _, pattern := range []string{"/" + tiles.CheckpointFile, "/tile/", "/events/"} {
		guarded.HandleFunc("GET "+pattern, files.logFile)
	}
	guarded.HandleFunc("GET /objects/{prefix}/{digest}", files.object)
	guarded.Handle("GET /metrics", s.Metrics.Handler(s.Archive))
	guarded.Handle("GET /", s.Pages)

	open := s.health()
	open.HandleFunc("GET /login", s.login)
	open.Handle("/", s.guard(guarded))
	return s.isolate(open)
}

// Monitor serves health and metrics, with no login.
func (s Server) Monitor() http.Handler {
	mux := s.health()
	mux.Handle("GET /metrics", s.Metrics.Handler(s.Archive))
	return s.isolate(mux)
}

func (s Server) health() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "ok\n") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if _, err := s.Archive.Ready(); err != nil {
			http.Error(w, "not ready; the server's log says why", http.StatusServiceUnavailable)
			return
		}
		_, _ = io.WriteString(w, "ok\n")
	})
	return mux
}

const (
	headerTime   = 10 * time.Second
	idleTime     = time.Minute
	shutdownTime = 2 * time.Second // for the requests in progress
)

// Serve answers on a listener until stop is called.
func Serve(listener net.Listener, handler http.Handler, log *slog.Logger) (stop func() error) {
	server := &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: headerTime,
		IdleTimeout:       idleTime,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ConnContext:       withPeer,
	}
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error("HTTP has stopped", "cause", err)
		}
	}()
	return func() error {
		ctx, cancel := context.WithTimeout(context.Background(), shutdownTime)
		defer cancel()
		_ = server.Shutdown(ctx)
		return server.Close()
	}
}
