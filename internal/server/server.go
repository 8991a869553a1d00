// Package server is "fpm serve": an archive's folder with its listeners, from start to a clean stop.
package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/net/netutil"

	"example.com/fpm/fault"
	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/server/host"
	"example.com/fpm/internal/server/local"
	"example.com/fpm/internal/server/web"
	"example.com/fpm/internal/server/web/pages"
	"example.com/fpm/internal/server/witness"
	"example.com/fpm/internal/wire"
)

// Options say what to serve, and where. HTTP and Monitor may be empty.
type Options struct {
	Dir                   string
	Listen, HTTP, Monitor string
	Home                  string              // the owner's client folder
	Certificate           *access.Certificate // needed off loopback
	Limits                access.Limits
	Witnesses             []*witness.Witness
	Log                   *slog.Logger
}

// Addresses are where a server listens.
type Addresses struct {
	URL     string `json:"url"`
	HTTP    string `json:"http,omitzero"`
	Monitor string `json:"monitor,omitzero"`
	// Link lets the owner's browser in. With TLS there is none, since a service's output goes to a log.
	Link string `json:"link,omitzero"`
}

// drainTime is how long requests in progress have to end after a signal.
const drainTime = 10 * time.Second

// maxConnections is for each HTTP listener.
const maxConnections = 4096

func (o Options) resolve(flag, address string) (*net.TCPAddr, error) {
	if _, hostPort, found := strings.Cut(address, "://"); found {
		address = hostPort
	}
	resolved, err := net.ResolveTCPAddr("tcp", address)
	switch {
	case err != nil:
		return nil, fault.Usage.Errorf("%s: %v", flag, err).Hintf("give HOST:PORT, such as 127.0.0.1:4222")
	case !resolved.IP.IsLoopback() && o.Certificate == nil:
		return nil, fault.Refused.Errorf("%s %s is not a loopback address, so it needs TLS", flag, address).
			Hintf("add --tls-cert FILE --tls-key FILE, or listen on 127.0.0.1")
	case resolved.IP == nil:
		resolved.IP = net.IPv4zero
	}
	return resolved, nil
}

// site is an HTTP listener, if one was asked for.
type site struct {
	listener net.Listener
	url      string
}

func (o Options) listen(flag, address string) (site, error) {
	if address == "" {
		return site{}, nil
	}
	resolved, err := o.resolve(flag, address)
	if err != nil {
		return site{}, err
	}
	listener, err := net.Listen("tcp", resolved.String())
	if err != nil {
		return site{}, fault.Unavailable.Errorf("%s: %v", flag, err).Hintf("choose another address")
	}
	listener = netutil.LimitListener(listener, maxConnections)
	if o.Certificate == nil {
		return site{listener: listener, url: "http://" + listener.Addr().String()}, nil
	}
	return site{listener: tls.NewListener(listener, o.Certificate.TLS()), url: "https://" + listener.Addr().String()}, nil
}

func (s site) close() {
	if s.listener != nil {
		_ = s.listener.Close()
	}
}

// addressInTickets leaves out the host over TLS: a client must then use a name that the certificate has, such as the
// one that it reached NATS by.
func (o Options) addressInTickets(s site) string {
	if s.listener == nil || o.Certificate == nil {
		return s.url
	}
	return fmt.Sprint("https://:", s.listener.Addr().(*net.TCPAddr).Port)
}

// Run serves until ctx ends. It calls started once clients can connect.
func Run(ctx context.Context, o Options, started func(Addresses) error) (err error) {
	listen, err := o.resolve("--listen", o.Listen)
	if err != nil {
		return err
	}
	public, err := o.listen("--http", o.HTTP)
	if err != nil {
		return err
	}
	defer public.close()
	monitor, err := o.listen("--monitor", o.Monitor)
	if err != nil {
		return err
	}
	defer monitor.close()

	metrics := web.NewMetrics(o.Log)
	gate := &access.Gate{Certificate: o.Certificate, Limits: o.Limits}
	archive, err := host.Open(ctx, o.Dir, host.Options{
		Listen:    listen,
		Gate:      gate,
		Home:      o.Home,
		Site:      o.addressInTickets(public),
		Observe:   metrics.Observe,
		Witnesses: o.Witnesses,
		Log:       o.Log,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, archive.Close()) }()
	archive.Service.Maintain()

	handlers := web.Server{Archive: archive.Service, Gate: gate, Metrics: metrics, Log: o.Log}
	if public.listener != nil {
		handlers.Pages, err = pagesOf(ctx, archive)
		if err != nil {
			return err
		}
		stop := web.Serve(public.listener, handlers.Handler(), o.Log)
		defer func() { err = errors.Join(err, stop()) }()
	}
	if monitor.listener != nil {
		stop := web.Serve(monitor.listener, handlers.Monitor(), o.Log)
		defer func() { err = errors.Join(err, stop()) }()
	}

	at := Addresses{URL: archive.URL, HTTP: public.url, Monitor: monitor.url}
	if at.HTTP != "" && gate.IsLocal() {
		tickets, err := wire.Ticket.Call(context.WithoutCancel(ctx), archive.Conn, wire.None{})
		if err != nil {
			return err
		}
		at.Link = tickets.ForBrowser()
	}
	if err := started(at); err != nil {
		return err
	}
	o.Log.Info("serving", "folder", o.Dir, "url", archive.URL, "tls", o.Certificate != nil)
	<-ctx.Done()
	o.Log.Info("stopping")
	archive.Service.Drain(drainTime)
	return nil
}

// pagesOf gives the pages a client like any other, so that they show what the command line would.
func pagesOf(ctx context.Context, archive *host.Archive) (http.Handler, error) {
	c, err := local.Attach(ctx, archive, filepath.Join(archive.Scratch, "pages"))
	if err != nil {
		return nil, err
	}
	return pages.Handler(c), nil
}
