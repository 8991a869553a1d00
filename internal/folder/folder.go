// Package folder runs an archive that lives in a folder: it takes the lock, starts NATS in this process and starts
// the service on it. If "fpm serve" holds the folder, it connects to that instead.
package folder

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"github.com/nats-io/nats.go"
	"golang.org/x/sync/errgroup"

	"example.com/fpm/events"
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/durable"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/public"
	"example.com/fpm/internal/service"
	"example.com/fpm/internal/witness"
)

// Options say how to open a folder.
type Options struct {
	// Genesis, if set, starts a new archive. It returns the signed genesis event for the archive's log key.
	Genesis func(logKey events.PublicKey) ([]byte, error)
	// Listen, if set, lets other processes connect.
	Listen    *net.TCPAddr
	Witnesses []*witness.Witness
	Log       *slog.Logger
}

// Archive is an open folder.
type Archive struct {
	// Conn is a client's connection.
	Conn *nats.Conn
	// Streams is the service's own connection to JetStream. It is nil if another process holds the folder.
	Streams *nats.Conn
	// Service is nil if another process holds the folder.
	Service *service.Service
	// URL is where others can connect, if anywhere.
	URL string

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
	a := &Archive{}
	lock := flock.New(filepath.Join(dir, lockFile))
	for start, told := time.Now(), false; ; {
		locked, err := lock.TryLock()
		if err != nil {
			return nil, fault.Unavailable.Errorf("cannot lock the archive: %v", err).Hintf("check that you may write to %s", dir)
		}
		if locked {
			break
		}
		if a.Conn = connectToHolder(dir); a.Conn != nil {
			return a.useHolder(dir, options)
		}
		if !told && time.Since(start) > 3*time.Second {
			options.Log.Info("waiting for another fpm command to finish with the archive", "folder", dir)
			told = true
		}
		// A blocking lock would wait for ever if a server came first.
		select {
		case <-time.After(2*time.Millisecond + rand.N(min(time.Since(start)/10+1, 50*time.Millisecond))):
		case <-ctx.Done():
			return nil, fault.Unavailable.Errorf("stopped while waiting for the archive: %v", ctx.Err())
		}
	}
	a.closers = append(a.closers, lock.Unlock)
	if err := a.start(ctx, dir, options); err != nil {
		_ = a.Close()
		if errors.Is(err, service.ErrEmpty) {
			return nil, notAnArchive(dir)
		}
		return nil, fault.From(err, fault.Unavailable)
	}
	return a, nil
}

// connectToHolder returns nil unless a server holds the folder. The name guards against a stale address.
func connectToHolder(dir string) *nats.Conn {
	content, _ := os.ReadFile(filepath.Join(dir, serverFile))
	url, name, _ := strings.Cut(strings.TrimSpace(string(content)), " ")
	if url == "" {
		return nil
	}
	conn, err := api.Dial(url)
	if err != nil {
		return nil
	}
	if conn.ConnectedServerName() != name {
		conn.Close()
		return nil
	}
	return conn
}

func (a *Archive) useHolder(dir string, options Options) (*Archive, error) {
	a.URL = a.Conn.ConnectedUrl()
	a.closeLater(a.Conn)
	if options.Genesis != nil || options.Listen != nil {
		a.Conn.Close()
		return nil, fault.Refused.Errorf("the archive in %s is being served already, at %s", dir, a.URL).Hintf("use that server, or stop it first")
	}
	return a, nil
}

func (a *Archive) start(ctx context.Context, dir string, options Options) (err error) {
	config := service.Config{
		Projections: filepath.Join(dir, projectionsFile), Head: filepath.Join(dir, headFile), Scratch: filepath.Join(dir, scratchFolder),
		LogKey: filepath.Join(dir, logKeyFile), Public: filepath.Join(dir, public.Folder), Witnesses: options.Witnesses, Log: options.Log,
	}
	// These are left only by a process that was killed.
	_ = os.Remove(filepath.Join(dir, serverFile))
	if err := empty(config.Scratch); err != nil {
		return err
	}
	if options.Genesis != nil {
		if config.Genesis, err = prepareGenesis(dir, options.Genesis); err != nil {
			return err
		}
	}
	server, err := startNATS(dir, options.Listen, options.Log)
	if err != nil {
		return err
	}
	a.closers = append(a.closers, func() error { server.stop(); return nil })
	conns := map[string]**nats.Conn{storeUser: &a.Streams, serviceUser: &config.Clients, clientUser: &a.Conn}
	var connecting errgroup.Group
	for user, conn := range conns {
		connecting.Go(func() (err error) { *conn, err = server.connect(user); return err })
	}
	err = connecting.Wait()
	for _, conn := range conns {
		a.closeLater(*conn)
	}
	if err != nil {
		return err
	}
	config.Streams = a.Streams
	running, err := service.Start(ctx, config)
	if err != nil {
		return err
	}
	a.Service, a.closers = running, append(a.closers, running.Close)
	if running.HasNewStreams() {
		if err := errors.Join(syncStreamFolders(dir), durable.SyncDir(dir)); err != nil {
			return err
		}
	}
	if options.Listen == nil {
		return nil
	}
	a.URL = "nats://" + server.Addr().String()
	a.closers = append(a.closers, func() error { return os.Remove(filepath.Join(dir, serverFile)) })
	return durable.Replace(filepath.Join(dir, serverFile), []byte(a.URL+" "+server.Name()+"\n"), 0o644)
}

func empty(dir string) error {
	if entries, err := os.ReadDir(dir); err == nil && len(entries) == 0 {
		return nil
	}
	return errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700))
}

func (a *Archive) closeLater(conn *nats.Conn) {
	a.closers = append(a.closers, func() error { conn.Close(); return nil })
}

// Close stops what Open started, and gives up the folder.
func (a *Archive) Close() (err error) {
	for _, closer := range slices.Backward(a.closers) {
		err = errors.Join(err, closer())
	}
	a.closers = nil
	return err
}
