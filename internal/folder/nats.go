package folder

import (
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"example.com/fpm/internal/api"
	"example.com/fpm/internal/fault"
)

// The users of the embedded server. The streams are in an account of their own, which clients cannot reach
// through any subject, a reply subject included.
const (
	storeUser   = "store"
	serviceUser = "service"
	clientUser  = "client"

	storeAccount = "STORE" // also a folder name under jetstream/
)

// embedded is a nats-server inside this process.
type embedded struct {
	*server.Server
	password string
}

// startNATS starts JetStream on dir, listening only if an address is given.
func startNATS(dir string, listen *net.TCPAddr, log *slog.Logger) (*embedded, error) {
	e := &embedded{password: rand.Text()}
	streams, clients := server.NewAccount(storeAccount), server.NewAccount("CLIENTS")
	options := &server.Options{
		ServerName: "fpm-" + rand.Text(),
		DontListen: listen == nil,
		NoSigs:     true,
		MaxPayload: api.MaxMessage,
		JetStream:  true,
		StoreDir:   dir,
		SyncAlways: true, // the default syncs every two minutes, after the acknowledgement
		// Explicit, because the default follows the free disk space at each start.
		JetStreamMaxStore:      1 << 60,
		JetStreamMaxMemory:     1 << 20,
		DisableJetStreamBanner: true,
		NoSystemAccount:        true,
		Accounts:               []*server.Account{streams, clients},
		NoAuthUser:             clientUser,
		Users: []*server.User{
			{Username: storeUser, Password: e.password, Account: streams},
			{Username: serviceUser, Password: e.password, Account: clients},
			{Username: clientUser, Account: clients, Permissions: &server.Permissions{
				Publish:   &server.SubjectPermission{Allow: []string{api.Subjects}},
				Subscribe: &server.SubjectPermission{Allow: []string{nats.InboxPrefix + ">"}},
			}},
		},
	}
	if listen != nil {
		if options.Host, options.Port = listen.IP.String(), listen.Port; listen.Port == 0 {
			options.Port = server.RANDOM_PORT
		}
	}
	var err error
	if e.Server, err = server.NewServer(options); err != nil {
		return nil, err
	}
	logger := &natsLogger{log: log}
	e.SetLogger(logger, false, false)
	e.Start()
	if err = logger.fatal(); err == nil && !e.ReadyForConnections(10*time.Second) {
		err = errors.New("it did not become ready")
	}
	if err == nil {
		if streams, err = e.LookupAccount(storeAccount); err == nil {
			err = streams.EnableJetStream(nil, nil)
		}
	}
	if err != nil {
		e.stop()
		return nil, fault.Unavailable.Errorf("cannot start the embedded NATS server: %v", err).
			Hintf("check the archive's folder and disk space; if the address is in use, choose another with --listen")
	}
	return e, nil
}

func (e *embedded) connect(user string) (*nats.Conn, error) {
	options := []nats.Option{nats.InProcessServer(e.Server), nats.NoReconnect(), nats.Timeout(time.Minute)}
	if user != clientUser {
		options = append(options, nats.UserInfo(user, e.password))
	}
	return nats.Connect("", options...)
}

func (e *embedded) stop() {
	e.Shutdown()
	e.WaitForShutdown()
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
