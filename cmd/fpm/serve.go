package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"math"
	"os"
	"sync"

	"github.com/spf13/cobra"

	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/server"
	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/server/host"
	"example.com/fpm/internal/server/witness"
	"example.com/fpm/internal/wire"
)

type clusterFlags struct{ urls, ca string }

func (f *clusterFlags) add(command *cobra.Command) *cobra.Command {
	command.Flags().StringVar(&f.urls, "cluster", "", "keep the streams in this NATS cluster: `URLS` such as nats://USER:PASSWORD@HOST:PORT, with commas between (FPM_CLUSTER)")
	command.Flags().StringVar(&f.ca, "cluster-ca", "", "the PEM `FILE` of the authority behind the nodes' certificates")
	return command
}

func (f *clusterFlags) read() (cluster *host.Cluster, err error) {
	if urls := cmp.Or(f.urls, os.Getenv("FPM_CLUSTER")); urls != "" {
		cluster = &host.Cluster{URLs: urls}
		if _, err = wire.ParseServers(urls); err == nil {
			cluster.CA, err = readCA(f.ca)
		}
	}
	return cluster, err
}

func readCA(path string) (string, error) {
	if path == "" {
		return "", nil
	}
	return parseFile(path, 1<<20, func(saved []byte) (string, error) {
		text, _ := document.Text(saved)
		_, err := wire.Trust(string(text))
		return string(text), err
	})
}

type serveFlags struct {
	server.Options
	certificate, key string
	witnesses        []string
	storageGiB       float64
}

func (a *app) serve() *cobra.Command {
	var f serveFlags
	logFormat := oneOf("text", "json")
	command := a.command("serve", "Serve a folder's archive to its members: on loopback, or anywhere with TLS",
		"fpm serve --archive ./archive --http 127.0.0.1:8080\nfpm serve --archive ./archive --listen :4222 --http :8443 --tls-cert cert.pem --tls-key key.pem", func(ctx context.Context, _ []string) (err error) {
			if f.Dir, err = a.folderFor("serve"); err != nil {
				return err
			}
			f.Home, f.Log = home(), a.logger()
			if logFormat.value() == "json" {
				f.Log = slog.New(slog.NewJSONHandler(os.Stderr, nil))
			}
			if err := f.read(); err != nil {
				return err
			}
			return server.Run(ctx, f.Options, func(at server.Addresses) error {
				a.out.result(at, func() {
					for _, address := range []string{at.URL, at.HTTP, at.Monitor, at.Link} {
						if address != "" {
							a.out.line("%s", address)
						}
					}
				})
				return a.out.flush()
			})
		})
	flags := command.Flags()
	flags.StringVar(&f.Listen, "listen", "127.0.0.1:4222", "the `HOST:PORT` for clients; port 0 picks a free one")
	flags.StringVar(&f.HTTP, "http", "", "also serve the pages and the public tree on this `HOST:PORT`")
	flags.StringVar(&f.Monitor, "monitor", "", "serve /metrics, /healthz and /readyz with no login on this `HOST:PORT`")
	flags.StringVar(&f.certificate, "tls-cert", "", "the server's certificate chain, a PEM `FILE` that may be renewed in place; needed off loopback")
	flags.StringVar(&f.key, "tls-key", "", "its private key, a PEM `FILE`")
	flags.StringArrayVar(&f.witnesses, "witness", nil, "have this C2SP witness, as `KEY@URL`, cosign each checkpoint; repeat for several")
	flags.IntVar(&f.Limits.Rate, "max-rate", access.DefaultRate, "the `N` requests a second that one member may make")
	flags.Var((*amount)(&f.storageGiB), "max-storage", "the GiB of files that one member may send (default 1024)")
	flags.Var(logFormat, "log-format", "the form of the log on standard error (default text)")
	command.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return command
}

func (f *serveFlags) read() error {
	if f.Limits.Storage = int64(math.Ceil(min(f.storageGiB, 1<<30) * (1 << 30))); f.Limits.Rate < 1 {
		return fault.Usage.Errorf("--max-rate is %d, and must be 1 or more", f.Limits.Rate)
	}
	for _, text := range f.witnesses {
		w, err := witness.Parse(text)
		if err != nil {
			return err
		}
		f.Witnesses = append(f.Witnesses, w)
	}
	if f.certificate == "" {
		return nil
	}
	readChain, readKey := rereader(f.certificate), rereader(f.key)
	var err error
	f.Certificate, err = access.LoadCertificate(func() ([]byte, []byte, error) {
		chain, chainErr := readChain()
		key, keyErr := readKey()
		return chain, key, errors.Join(chainErr, keyErr)
	}, f.Log)
	if err != nil {
		return fault.Refused.Errorf("%s with %s: %v", f.certificate, f.key, err).Hintf("give a PEM certificate chain, and its unencrypted key")
	}
	return nil
}

// rereader reads a text file afresh at each call. A pipe is read only once.
func rereader(path string) func() ([]byte, error) {
	read := func() ([]byte, error) { return parseFile(path, 1<<20, document.Text) }
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return sync.OnceValues(read)
	}
	return read
}
