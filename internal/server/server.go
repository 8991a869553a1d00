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

	"example.com/fpm/client"
	"example.com/fpm/fault"
	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/server/host"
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
		return nil, fault.Refused.Errorf("%s %s is not a loopback address, so it needs TLS", flag, address).Hintf("add --tls-cert FILE --tls-key FILE, or listen on 127.0.0.1")
	case resolved.IP == nil:
		resolved.IP = net.IPv4zero
	}
	return resolved, nil
}

// site is an HTTP listener, if one was asked for.
type site struct {
	net.Listener
	url string
}

func (o Options) listen(flag, address string) (s site, _ error) {
	if address == "" {
		return s, nil
	}
	resolved, err := o.resolve(flag, address)
	if err != nil {
		return s, err
	}
	if s.Listener, err = net.Listen("tcp", resolved.String()); err != nil {
		return s, fault.Unavailable.Errorf("%s: %v", flag, err).Hintf("choose another address")
	}
	s.Listener = netutil.LimitListener(s.Listener, maxConnections)
	s.url = "http://" + s.Addr().String()
	if o.Certificate != nil {
		s.Listener, s.url = tls.NewListener(s.Listener, o.Certificate.TLS()), "https://"+s.Addr().String()
	}
	return s, nil
}

// Run serves until ctx ends. It calls started once clients can connect.
func Run(ctx context.Context, o Options, started func(Addresses) error) (err error) {
	metrics := web.NewMetrics(o.Log)
	gate := &access.Gate{Certificate: o.Certificate, Limits: o.Limits}
	options := host.Options{Gate: gate, Home: o.Home, Witnesses: o.Witnesses, Log: o.Log, Observe: metrics.Observe}
	if options.Listen, err = o.resolve("--listen", o.Listen); err != nil {
		return err
	}
	var sites [2]site
	for i, flag := range [][2]string{{"--http", o.HTTP}, {"--monitor", o.Monitor}} {
		if sites[i], err = o.listen(flag[0], flag[1]); err != nil {
			return err
		} else if sites[i].Listener != nil {
			defer sites[i].Close()
		}
	}
	// Over TLS a client must use a name that the certificate has, such as the one that it reached NATS by.
	options.Site = sites[0].url
	if options.Site != "" && o.Certificate != nil {
		options.Site = fmt.Sprint("https://:", sites[0].Addr().(*net.TCPAddr).Port)
	}
	archive, err := host.Open(ctx, o.Dir, options)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, archive.Close()) }()
	archive.Service.Maintain()
	handlers := web.Server{Archive: archive.Service, Gate: gate, Metrics: metrics, Log: o.Log}
	if o.HTTP != "" {
		if handlers.Pages, err = pagesOf(ctx, archive); err != nil {
			return err
		}
	}
	for i, handler := range []func() http.Handler{handlers.Handler, handlers.Monitor} {
		if sites[i].Listener != nil {
			stop := web.Serve(sites[i], handler(), o.Log)
			defer func() { err = errors.Join(err, stop()) }()
		}
	}
	at := Addresses{URL: archive.URL, HTTP: sites[0].url, Monitor: sites[1].url}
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
	conn, err := archive.Connect()
	if err != nil {
		return nil, err
	}
	c, err := client.Attach(ctx, conn, filepath.Join(archive.Scratch, "pages"))
	return pages.Handler(c), err
}
