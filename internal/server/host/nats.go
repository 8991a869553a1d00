package host

import (
	"cmp"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"example.com/fpm/fault"
	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/wire"
)

// The streams are in an account of their own, which clients cannot reach through any subject, a reply subject included.
const (
	storeAccount  = "STORE" // also a folder name under jetstream/
	clientAccount = "CLIENTS"
)

// Limits of the embedded server.
const (
	maxConnections   = 10_000
	maxSubscriptions = 1024 // of one connection
	handshakeSeconds = 10
	startPatience    = 10 * time.Second
	reconnectPause   = 10 * time.Millisecond
)

// JetStream's limits are explicit, because the defaults follow the free disk space at each start.
const (
	maxStore  = 1 << 60
	maxMemory = 1 << 20
)

// embedded is a nats-server inside this process.
type embedded struct {
	*server.Server
	dir      string // the archive's folder, if the streams are there
	password string
	gate     *access.Gate
}

// startNATS runs JetStream on dir unless that is empty, and listens only if an address is given.
func startNATS(dir string, o Options) (*embedded, error) {
	e := &embedded{dir: dir, password: rand.Text(), gate: o.Gate}
	options := &server.Options{
		ServerName:  "fpm-" + rand.Text(),
		DontListen:  o.Listen == nil,
		NoSigs:      true,
		MaxPayload:  wire.MaxMessage,
		MaxConn:     maxConnections,
		MaxSubs:     maxSubscriptions,
		AuthTimeout: handshakeSeconds,
		TLSConfig:   o.tls,
		TLSTimeout:  handshakeSeconds,
		AllowNonTLS: o.allowPlain,
		JetStream:   dir != "",
		StoreDir:    dir,
		SyncAlways:  true, // the default syncs every two minutes, after the acknowledgement

		JetStreamMaxStore:          maxStore,
		JetStreamMaxMemory:         maxMemory,
		DisableJetStreamBanner:     true,
		NoSystemAccount:            true,
		Accounts:                   []*server.Account{server.NewAccount(storeAccount), server.NewAccount(clientAccount)},
		CustomClientAuthentication: e,
	}
	if o.Listen != nil {
		options.Host = o.Listen.IP.String()
		options.Port = cmp.Or(o.Listen.Port, server.RANDOM_PORT)
	}
	var err error
	e.Server, err = server.NewServer(options)
	if err != nil {
		return nil, err
	}
	if err := e.start(o.Log); err != nil {
		e.stop()
		return nil, fault.Unavailable.Errorf("cannot start the embedded NATS server: %v", err).
			Hintf("check the archive's folder and disk space; if the address is in use, choose another with --listen")
	}
	return e, nil
}

func (e *embedded) start(log *slog.Logger) error {
	logger := &natsLogger{log: log}
	e.SetLogger(logger, false, false)
	e.Start()
	if err := logger.fatal(); err != nil {
		return err
	}
	if !e.ReadyForConnections(startPatience) {
		return errors.New("it did not become ready")
	}
	if e.dir == "" {
		return nil
	}
	streams, err := e.LookupAccount(storeAccount)
	if err != nil {
		return err
	}
	return streams.EnableJetStream(nil, nil)
}

// Check implements server.Authentication. Anyone may connect, to the subjects of their own connection alone.
func (e *embedded) Check(c server.ClientAuthentication) bool {
	options, user := c.GetOpts(), &server.User{}
	account := clientAccount
	if subtle.ConstantTimeCompare([]byte(options.Password), []byte(e.password)) == 1 {
		account = options.Username
	} else {
		number := c.GetID()
		session := e.gate.Connect(cmp.Or(options.Token, rand.Text()), c.RemoteAddress(), access.Connection{
			IsOpen: func() bool { return e.GetClient(number) != nil },
			Close:  func() { _ = e.DisconnectClientByID(number) },
		})
		user.Permissions = &server.Permissions{
			Publish:   &server.SubjectPermission{Allow: []string{wire.Subject("*", session.ID)}},
			Subscribe: &server.SubjectPermission{Allow: []string{wire.Inbox(session.ID) + ".>"}},
		}
	}
	var err error
	user.Account, err = e.LookupAccount(account)
	if err != nil || c.Kind() != server.CLIENT {
		return false
	}
	c.RegisterUser(user)
	return true
}

// connect gives the service an account. NATS drops a connection that falls behind, so it comes back by itself.
func (e *embedded) connect(account string) (*nats.Conn, error) {
	options := append(wire.InProcess(e.Server),
		nats.UserInfo(account, e.password), nats.MaxReconnects(-1), nats.ReconnectWait(reconnectPause))
	return nats.Connect("", options...)
}

func (e *embedded) stop() {
	e.Shutdown()
	e.WaitForShutdown()
}

// Dir implements store.Disk.
func (e *embedded) Dir() string {
	return filepath.Join(e.dir, streamsFolder, storeAccount, "streams")
}

// WriteError implements store.Disk.
func (e *embedded) WriteError() error {
	health := e.Healthz(&server.HealthzOptions{})
	if health.Error != "" {
		return errors.New(health.Error)
	}
	return nil
}

// Restart implements store.Disk. It restarts JetStream alone, so that clients keep their connections.
func (e *embedded) Restart(whileClosed func()) error {
	account, err := e.LookupAccount(storeAccount)
	if err != nil {
		return err
	}
	if account.JetStreamEnabled() {
		if err := account.DisableJetStream(); err != nil {
			return err
		}
	}
	whileClosed()
	// JetStream shuts itself down when it is denied a file.
	if !e.JetStreamEnabled() {
		config := &server.JetStreamConfig{StoreDir: e.dir, MaxStore: maxStore, MaxMemory: maxMemory, SyncAlways: true}
		if err := e.EnableJetStream(config); err != nil {
			return err
		}
	}
	return account.EnableJetStream(nil, nil)
}

// natsLogger passes on what an operator needs, and keeps a fatal error for the caller instead of exiting.
type natsLogger struct {
	log   *slog.Logger
	cause atomic.Pointer[error]
}

func (l *natsLogger) fatal() error {
	if cause := l.cause.Load(); cause != nil {
		return *cause
	}
	return nil
}

func (l *natsLogger) Fatalf(format string, v ...any) {
	l.cause.CompareAndSwap(nil, new(fmt.Errorf(format, v...)))
}
func (l *natsLogger) Errorf(format string, v ...any) {
	l.log.Error("nats: " + fmt.Sprintf(format, v...))
}
func (l *natsLogger) Warnf(format string, v ...any) {
	l.log.Debug("nats: " + fmt.Sprintf(format, v...))
}
func (*natsLogger) Noticef(string, ...any) {}
func (*natsLogger) Debugf(string, ...any)  {}
func (*natsLogger) Tracef(string, ...any)  {}
