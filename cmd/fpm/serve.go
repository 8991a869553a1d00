package main

import (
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
	"example.com/fpm/internal/server/witness"
)

const (
	gib           = 1 << 30
	maxStorageGiB = 1 << 30 // more could overflow a count of bytes
)

type serveCmd struct {
	*app
	listen     string
	http       string
	monitor    string
	tlsCert    string
	tlsKey     string
	witnesses  []string
	rate       int
	storageGiB float64
	logFormat  *choices[string]
}

func (a *app) serveCommand() *cobra.Command {
	cmd := &serveCmd{app: a, logFormat: oneOf("text", "json")}
	command := a.command(help{
		use:   "serve",
		short: "Serve a folder's archive to its members: on loopback, or anywhere with TLS",
		example: "fpm serve --archive ./archive --http 127.0.0.1:8080\n" +
			"fpm serve --archive ./archive --listen :4222 --http :8443 --tls-cert cert.pem --tls-key key.pem",
	}, cmd.run)
	flags := command.Flags()
	flags.StringVar(&cmd.listen, "listen", "127.0.0.1:4222", "the `HOST:PORT` for clients; port 0 picks a free one")
	flags.StringVar(&cmd.http, "http", "", "also serve the pages and the public tree on this `HOST:PORT`")
	flags.StringVar(&cmd.monitor, "monitor", "", "serve /metrics, /healthz and /readyz with no login on this `HOST:PORT`")
	flags.StringVar(&cmd.tlsCert, "tls-cert", "",
		"the server's certificate chain, a PEM `FILE` that may be renewed in place; needed off loopback")
	flags.StringVar(&cmd.tlsKey, "tls-key", "", "its private key, a PEM `FILE`")
	flags.StringArrayVar(&cmd.witnesses, "witness", nil,
		"have this C2SP witness, as `KEY@URL`, cosign each checkpoint; repeat for several")
	flags.IntVar(&cmd.rate, "max-rate", access.DefaultRate, "the `N` requests a second that one member may make")
	amountVar(flags, &cmd.storageGiB, "max-storage", "the GiB of files that one member may send (default 1024)")
	flags.Var(cmd.logFormat, "log-format", "the form of the log on standard error (default text)")
	command.MarkFlagsRequiredTogether("tls-cert", "tls-key")
	return command
}

func (cmd *serveCmd) run(ctx context.Context, _ []string) error {
	options, err := cmd.serverOptions()
	if err != nil {
		return err
	}
	return server.Run(ctx, options, cmd.announce)
}

func (cmd *serveCmd) serverOptions() (server.Options, error) {
	dir, err := cmd.folderFor("serve")
	if err != nil {
		return server.Options{}, err
	}
	if cmd.rate < 1 {
		return server.Options{}, fault.Usage.Errorf("--max-rate is %d, and must be 1 or more", cmd.rate)
	}
	options := server.Options{
		Dir:     dir,
		Home:    home(),
		Listen:  cmd.listen,
		HTTP:    cmd.http,
		Monitor: cmd.monitor,
		Log:     cmd.logger(),
	}
	options.Limits.Rate = cmd.rate
	options.Limits.Storage = int64(math.Ceil(min(cmd.storageGiB, maxStorageGiB) * gib))
	if cmd.logFormat.value() == "json" {
		options.Log = slog.New(slog.NewJSONHandler(os.Stderr, nil))
	}
	for _, text := range cmd.witnesses {
		w, err := witness.Parse(text)
		if err != nil {
			return server.Options{}, err
		}
		options.Witnesses = append(options.Witnesses, w)
	}
	if cmd.tlsCert == "" {
		return options, nil
	}
	options.Certificate, err = access.LoadCertificate(pairReader(cmd.tlsCert, cmd.tlsKey), options.Log)
	if err != nil {
		return server.Options{}, fault.Refused.Errorf("%s with %s: %v", cmd.tlsCert, cmd.tlsKey, err).
			Hintf("give a PEM certificate chain, and its unencrypted key")
	}
	return options, nil
}

// announce prints the addresses at once, since a script waits for them while the server runs.
func (cmd *serveCmd) announce(at server.Addresses) error {
	cmd.out.result(at, func() {
		for _, address := range []string{at.URL, at.HTTP, at.Monitor, at.Link} {
			if address != "" {
				cmd.out.line("%s", address)
			}
		}
	})
	return cmd.out.flush()
}

// pairReader reads a certificate and its key afresh at each call, so that they can be renewed.
func pairReader(chainPath, keyPath string) func() (chain, key []byte, err error) {
	readChain, readKey := rereader(chainPath), rereader(keyPath)
	return func() ([]byte, []byte, error) {
		chain, chainErr := readChain()
		key, keyErr := readKey()
		return chain, key, errors.Join(chainErr, keyErr)
	}
}

// rereader reads a text file afresh at each call. A pipe is read only once.
func rereader(path string) func() ([]byte, error) {
	read := func() ([]byte, error) { return parseFile(path, maxPEM, document.Text) }
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return sync.OnceValues(read)
	}
	return read
}
