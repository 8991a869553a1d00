package wire

import (
	"context"
	"crypto/rand"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/internal/retry"
)

// Link is a connection to one server.
type Link struct {
	*nats.Conn
	ID string

	login    sync.Once
	loginErr error
}

// How a link notices that its server has gone. Pings end the wait for a reply, however long a request may take.
const (
	dialTimeout  = 5 * time.Second
	pingInterval = 2 * time.Second
	missedPings  = 3
	writeTimeout = time.Minute
)

// Connect opens a link.
func Connect(url string, options ...nats.Option) (*Link, error) {
	secret := rand.Text()
	id := ConnectionID(secret)
	usual := []nats.Option{
		nats.Token(secret),
		nats.CustomInboxPrefix(Inbox(id)),
		nats.NoReconnect(),
		nats.Timeout(dialTimeout),
		nats.PingInterval(pingInterval),
		nats.MaxPingsOutstanding(missedPings),
		nats.FlusherTimeout(writeTimeout),
	}
	conn, err := nats.Connect(url, append(usual, options...)...)
	return &Link{Conn: conn, ID: id}, err
}

// InProcess is the options for a server in this process, which cannot go away.
func InProcess(server nats.InProcessConnProvider) []nats.Option {
	return []nats.Option{nats.InProcessServer(server), nats.Timeout(time.Minute), nats.PingInterval(time.Hour)}
}

// Certificate is the digest of the server's certificate, or zero with no TLS.
func (l *Link) Certificate() digest.Digest {
	state, err := l.TLSConnectionState()
	if err != nil || len(state.PeerCertificates) == 0 {
		return digest.Digest{}
	}
	return digest.Of(state.PeerCertificates[0].Raw)
}

// Refusals that a Conn acts on.
var (
	ErrLogin = fault.Refused.Errorf("only the archive's members may do this").WithCode("login").
			Hintf("add --key FILE or set FPM_KEY, so that fpm can log in as you")
	ErrBusy = fault.Unavailable.Errorf("the archive is busy").WithCode("busy").
		Hintf("try again in a moment")
)

// Conn is the way to an archive through any of its servers. Many goroutines may use it.
type Conn struct {
	// Dials has a way to each server, in the order of preference.
	Dials []func() (*Link, error)
	// Login, if set, is called once for a link whose server asks for it.
	Login func(context.Context, *Link) error

	seen atomic.Int64

	// mu guards the fields below. Link holds it while it dials, so that all requests share one new link.
	mu     sync.Mutex
	link   *Link
	next   int // counts the dials so far
	closed bool
}

// Direct is a Conn with one link, which is not made again.
func Direct(link *Link) *Conn { return &Conn{link: link} }

// Saw tells servers, from now on, a size that the log has had, so that one which lags does not answer.
func (c *Conn) Saw(size int64) { c.seen.Store(size) }

// Link returns the link in use. If there is none, it first tries each server once.
func (c *Conn) Link() (*Link, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, errors.New("the connection is closed")
	}
	if c.link != nil && !c.link.IsClosed() {
		return c.link, nil
	}
	var failures error
	for range c.Dials {
		dial := c.Dials[c.next%len(c.Dials)]
		c.next++
		link, err := dial()
		if err == nil {
			c.link = link
			return link, nil
		}
		failures = errors.Join(failures, err)
	}
	return c.link, failures
}

// leave gives up a link whose server cannot serve, if there are others. Other requests on it are sent again.
func (c *Conn) leave(link *Link) {
	if len(c.Dials) > 1 && link != nil {
		link.Close()
	}
}

// Close ends the connection.
func (c *Conn) Close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if c.link != nil && c.link.Conn != nil {
		c.link.Close()
	}
}

// How long a request goes on being tried after its first failure.
const (
	aloneRetry    = 2 * time.Second
	failoverRetry = 30 * time.Second
)

var pauses = retry.Policy{Pause: 10 * time.Millisecond, MaxPause: 500 * time.Millisecond, Jitter: 0.5}

// persist repeats a request for as long as its failure may pass.
func (c *Conn) persist(ctx context.Context, request func(*Link) error) error {
	var firstFailure time.Time
	return pauses.Do(ctx, func() error {
		link, err := c.Link()
		if err == nil {
			err = c.loggedIn(ctx, link, request)
		}
		if !fault.Is(err, fault.Unavailable) {
			return retry.Stop(err)
		}
		if firstFailure.IsZero() {
			firstFailure = time.Now()
		}
		isBusy := errors.Is(err, ErrBusy)
		if !isBusy {
			c.leave(link)
		}
		if time.Since(firstFailure) >= c.retryTime(isBusy) {
			return retry.Stop(err)
		}
		return err
	})
}

// retryTime is 0 where no other link can be made.
func (c *Conn) retryTime(isBusy bool) time.Duration {
	switch {
	case isBusy || len(c.Dials) > 1:
		return failoverRetry
	case len(c.Dials) == 1:
		return aloneRetry
	default:
		return 0
	}
}

// loggedIn makes a request. If the server asks who this is, it logs in and makes the request again.
func (c *Conn) loggedIn(ctx context.Context, link *Link, request func(*Link) error) error {
	err := request(link)
	if !errors.Is(err, ErrLogin) || c.Login == nil {
		return err
	}
	link.login.Do(func() { link.loginErr = c.Login(ctx, link) })
	if link.loginErr != nil {
		link.Close() // so that the next one tries afresh
		return link.loginErr
	}
	return request(link)
}
