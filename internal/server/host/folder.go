// Package host runs an archive that lives in a folder: it takes the lock, starts NATS in this process and starts
// the service on it. If "fpm serve" holds the folder, it connects to that instead.
package host

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/durable"
	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/server/service"
	"example.com/fpm/internal/server/storage"
	"example.com/fpm/internal/server/witness"
	"example.com/fpm/internal/wire"
	"example.com/fpm/store/tiles"
)

// Options say how to open a folder.
type Options struct {
	// Genesis, if set, starts a new archive. It returns the signed genesis event for the archive's log key.
	Genesis func(logKey events.PublicKey) ([]byte, error)
	// Listen, if set, lets other processes connect.
	Listen *net.TCPAddr
	// Gate guards the archive against them. If it has no certificate, it is given a local one.
	Gate *access.Gate
	// Home, if set, is the owner's client folder. Their commands may then name a local server by its address.
	Home string
	// Site and Observe are as in service.Config.
	Site    string
	Observe func(operation, who string, took time.Duration, err error)
	// Cluster, if set, is where a new or a restored archive keeps its streams.
	Cluster   *Cluster
	Witnesses []*witness.Witness
	Log       *slog.Logger

	restoring  bool
	tls        *tls.Config // from the gate's certificate
	allowPlain bool        // TLS is offered, and not demanded
}

// Archive is an open folder.
type Archive struct {
	// Conn is a client's connection.
	Conn *wire.Conn
	// Streams is the service's own connection to JetStream. It is nil if another process holds the folder.
	Streams *nats.Conn
	// Service is nil if another process holds the folder.
	Service *service.Service
	// URL is where others can connect, if anywhere.
	URL string
	// Scratch is a folder that is emptied at each start.
	Scratch string

	server  *embedded
	closers []func() error // run last to first
}

// Open waits for its turn at the folder. JetStream locks nothing, and two servers on one folder lose data.
func Open(ctx context.Context, dir string, options Options) (*Archive, error) {
	prepare := checkFormat
	if options.Genesis != nil {
		prepare = claimFolder
	}
	if err := prepare(dir); err != nil {
		return nil, err
	}
	readOnly := isReadOnly(dir)
	if readOnly && (options.Genesis != nil || options.Listen != nil || options.restoring) {
		return nil, readOnlyError(dir)
	}
	a := &Archive{}
	if err := a.takeTurn(ctx, dir, readOnly, options.Log); err != nil {
		return nil, err
	}
	if a.Conn != nil {
		return a.useHolder(dir, options)
	}
	start := a.start
	if readOnly {
		start = a.startReadOnly
	}
	if err := start(ctx, dir, options); err != nil {
		_ = a.Close()
		if errors.Is(err, storage.ErrEmpty) {
			return nil, notAnArchive(dir)
		}
		return nil, fault.From(err, fault.Unavailable)
	}
	return a, nil
}

func (a *Archive) useHolder(dir string, options Options) (*Archive, error) {
	a.onClose(a.Conn.Close)
	if options.Genesis != nil || options.Listen != nil {
		a.Conn.Close()
		return nil, fault.Refused.Errorf("the archive in %s is being served already, at %s", dir, a.URL).
			Hintf("use that server, or stop it first")
	}
	return a, nil
}

func (a *Archive) startReadOnly(ctx context.Context, dir string, options Options) error {
	standIn, err := a.standIn(dir)
	if err != nil {
		return err
	}
	options.Gate = &access.Gate{ReadOnly: readOnlyError(dir)}
	return a.start(ctx, standIn, options)
}

func (a *Archive) start(ctx context.Context, dir string, options Options) (err error) {
	if err := a.guard(dir, &options); err != nil {
		return err
	}
	config := service.Config{
		LogKey:      filepath.Join(dir, logKeyFile),
		Public:      filepath.Join(dir, tiles.Folder),
		Projections: filepath.Join(dir, projectionsFile),
		Head:        filepath.Join(dir, headFile),
		Scratch:     filepath.Join(dir, scratchFolder),
		Uploads:     filepath.Join(dir, uploadsFolder),
		Restoring:   options.restoring,
		Served:      options.Listen != nil,
		Site:        options.Site,
		Gate:        options.Gate,
		Witnesses:   options.Witnesses,
		Observe:     options.Observe,
		Log:         options.Log,
	}
	// These are left only by a process that was killed.
	_ = os.Remove(filepath.Join(dir, serverFile))
	if err := empty(config.Scratch); err != nil {
		return err
	}
	if options.Genesis != nil {
		config.Genesis, err = prepareGenesis(dir, options.Genesis)
		if err != nil {
			return err
		}
	}
	if err := a.connect(ctx, dir, options, &config); err != nil {
		return err
	}
	running, err := service.Start(ctx, config)
	if err != nil {
		return err
	}
	a.Scratch = config.Scratch
	a.Service = running
	a.closers = append(a.closers, running.Close)
	if running.HasNewStreams() && !config.Shared {
		if err := errors.Join(syncStreamFolders(dir), durable.SyncDir(dir)); err != nil {
			return err
		}
	}
	if options.Listen == nil {
		return nil
	}
	return a.announce(dir, options.Gate)
}

// guard sets up the gate. Whatever listens has a certificate, and asks who comes.
func (a *Archive) guard(dir string, options *Options) (err error) {
	gate := cmp.Or(options.Gate, &access.Gate{})
	options.Gate = gate
	gate.Token = rand.Text()
	gate.OnAccess = func(isPublic bool) {
		if gate.ReadOnly != nil {
			return // dir is a stand-in, which stays private
		}
		if err := setAccess(dir, isPublic); err != nil {
			options.Log.Warn("the folder's permissions do not follow the archive's access", "cause", err)
		}
	}
	if options.Listen == nil {
		return nil
	}
	if gate.Certificate == nil {
		gate.Certificate, err = access.LocalCertificate()
		if err != nil {
			return err
		}
	}
	options.tls, options.allowPlain = gate.Certificate.TLS(), gate.IsLocal()
	if !gate.IsLocal() || options.Home == "" {
		return nil
	}
	if err := a.leaveToken(options.Home, dir, gate); err != nil {
		options.Log.Warn("your own commands must give the folder or a member's key, since FPM_HOME cannot be written",
			"cause", err)
	}
	return nil
}

// connect starts NATS for the clients, and finds the streams there or in the cluster.
func (a *Archive) connect(ctx context.Context, dir string, options Options, config *service.Config) error {
	if err := options.Cluster.save(dir); err != nil {
		return err
	}
	cluster, err := readCluster(dir)
	if err != nil {
		return err
	}
	if cluster != nil {
		config.Shared = true
		if err := a.startServer("", options); err != nil {
			return err
		}
		return a.connectAll(config, func() (*nats.Conn, error) { return cluster.connect(ctx, options.Log) })
	}
	if err := a.startServer(dir, options); err != nil {
		return err
	}
	if options.Gate.ReadOnly == nil {
		config.Disk = a.server
	}
	return a.connectAll(config, func() (*nats.Conn, error) { return a.server.connect(storeAccount) })
}

func (a *Archive) startServer(streamsIn string, options Options) (err error) {
	a.server, err = startNATS(streamsIn, options)
	if err != nil {
		return err
	}
	a.onClose(a.server.stop)
	return nil
}

// connectAll makes the service's two connections and a client's, all at once.
func (a *Archive) connectAll(config *service.Config, toStreams func() (*nats.Conn, error)) error {
	var connecting errgroup.Group
	connecting.Go(func() (err error) {
		config.Clients, err = a.server.connect(clientAccount)
		return err
	})
	connecting.Go(func() (err error) {
		a.Conn, err = a.Connect()
		return err
	})
	connecting.Go(func() (err error) {
		a.Streams, err = toStreams()
		return err
	})
	err := connecting.Wait()
	config.Streams = a.Streams
	a.onClose(a.Streams.Close)
	a.onClose(config.Clients.Close)
	a.onClose(a.Conn.Close)
	return err
}

// Connect makes a client's connection inside the process that holds the folder.
func (a *Archive) Connect() (*wire.Conn, error) {
	link, err := wire.Connect("", wire.InProcess(a.server.Server)...)
	return wire.Direct(link), err
}

func empty(dir string) error {
	if entries, err := os.ReadDir(dir); err == nil && len(entries) == 0 {
		return nil
	}
	return errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700))
}

func (a *Archive) onClose(release func()) {
	a.closers = append(a.closers, func() error {
		release()
		return nil
	})
}

// Close stops what Open started, and gives up the folder.
func (a *Archive) Close() (err error) {
	for _, closer := range slices.Backward(a.closers) {
		err = errors.Join(err, closer())
	}
	a.closers = nil
	return err
}
