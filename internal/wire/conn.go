package wire

import (
	"context"
	"crypto/rand"
	"errors"
	mathrand "math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
)

// Link is a connection to one server.
type Link struct {
	*nats.Conn
	ID string

	login    sync.Once
	loginErr error
}

// Connect opens a link. Pings end the wait for a server that has stopped answering, however long a request may take.
func Connect(url string, options ...nats.Option) (*Link, error) {
	secret := rand.Text()
	link := &Link{ID: ConnectionID(secret)}
	var err error
	link.Conn, err = nats.Connect(url, append([]nats.Option{nats.Token(secret), nats.CustomInboxPrefix(Inbox(link.ID)), nats.NoReconnect(),
		nats.Timeout(5 * time.Second), nats.PingInterval(2 * time.Second), nats.MaxPingsOutstanding(3), nats.FlusherTimeout(time.Minute)}, options...)...)
	return link, err
}

// InProcess is the options for a server in this process, which cannot go away.
func InProcess(server nats.InProcessConnProvider) []nats.Option {
	return []nats.Option{nats.InProcessServer(server), nats.Timeout(time.Minute), nats.PingInterval(time.Hour)}
}

// Certificate is the digest of the server's certificate, or zero with no TLS.
func (l *Link) Certificate() digest.Digest {
	if state, err := l.TLSConnectionState(); err == nil && len(state.PeerCertificates) > 0 {
		return digest.Of(state.PeerCertificates[0].Raw)
	}
	return digest.Digest{}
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

	seen   atomic.Int64
	mu     sync.Mutex
	link   *Link
	next   int
	closed bool
}

// Direct is a Conn with one link, which is not made again.
func Direct(link *Link) *Conn { return &Conn{link: link} }

// Saw tells servers, from now on, a size that the log has had, so that one which lags does not answer.
func (c *Conn) Saw(size int64) { c.seen.Store(size) }

// Link returns the link in use, and first makes one if there is none.
func (c *Conn) Link() (_ *Link, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, errors.New("the connection is closed")
	}
	for tries := len(c.Dials); tries > 0 && (c.link == nil || c.link.IsClosed()); tries-- {
		link, failure := c.Dials[c.next%len(c.Dials)]()
		if c.next++; failure == nil {
			c.link = link
			return link, nil
		}
		err = errors.Join(err, failure)
	}
	return c.link, err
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
	if c.closed = true; c.link != nil && c.link.Conn != nil {
		c.link.Close()
	}
}

// How long a request goes on being tried after its first failure.
const (
	aloneRetry    = 2 * time.Second
	failoverRetry = 30 * time.Second
)

func (c *Conn) persist(ctx context.Context, request func(*Link) error) error {
	var failed time.Time
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		link, err := c.Link()
		if err == nil {
			err = c.loggedIn(ctx, link, request)
		}
		if !fault.Is(err, fault.Unavailable) {
			return err
		} else if failed.IsZero() {
			failed = time.Now()
		}
		limit := aloneRetry
		if errors.Is(err, ErrBusy) {
			limit = failoverRetry
		} else if c.leave(link); len(c.Dials) > 1 {
			limit = failoverRetry
		} else if len(c.Dials) == 0 {
			return err
		}
		if time.Since(failed) > limit {
			return err
		}
		select {
		case <-time.After(pause/2 + mathrand.N(pause)):
		case <-ctx.Done():
			return err
		}
	}
}

func (c *Conn) loggedIn(ctx context.Context, link *Link, request func(*Link) error) error {
	if err := request(link); !errors.Is(err, ErrLogin) || c.Login == nil {
		return err
	}
	if link.login.Do(func() { link.loginErr = c.Login(ctx, link) }); link.loginErr != nil {
		link.Close() // so that the next one tries afresh
		return link.loginErr
	}
	return request(link)
}
