package client

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"example.com/fpm/digest"
	"example.com/fpm/internal/wire"
	"example.com/fpm/signing"
	"example.com/fpm/store/merkle"
	"example.com/fpm/store/tiles"
)

// Options say which archive to expect, and as whom to use it. The zero value reads a public archive.
type Options struct {
	// Archive, if set, is the id that the archive must have. Without it, the first archive seen at an address is believed.
	Archive digest.Digest
	// Signer signs events, and logs in where a server asks for that.
	Signer signing.Signer
	// Home is the folder in which the client keeps its trusted checkpoint and its replay. Without one, it uses a
	// temporary folder until Close, and so cannot notice a rollback from one run to the next.
	Home string
	// CA has the PEM certificates to trust in place of the system's.
	CA string
	// Witnesses must have cosigned all that the client relies on.
	Witnesses merkle.WitnessPolicy
	// Progress, if set, is told of a replay of the log.
	Progress func(done, total int64)
	// Identify, if set, is asked for a key to log in with when a server wants one and none is set.
	Identify func(context.Context) (signing.Signer, error)
	// OperatorToken, if set, is asked for the token of the server that has a certificate. A client that has the token
	// logs in as that server's operator.
	OperatorToken func(certificate digest.Digest) (token string, found bool)
}

// IsURL tells a server's address from a folder.
func IsURL(archive string) bool { return strings.Contains(archive, "://") }

// Dial connects to an archive's server, and checks the archive against all that the home has seen of it.
// The address is nats://HOST:PORT, with commas between the servers of a cluster. The caller closes the client.
func Dial(ctx context.Context, address string, options Options) (*Client, error) {
	servers, err := wire.ParseServers(address)
	if err != nil {
		return nil, err
	}
	conn, err := wire.Dial(servers, options.CA)
	if err != nil {
		return nil, err
	}
	conn.Login = options.login

	var hosts []string
	for _, server := range servers {
		hosts = append(hosts, "nats://"+server.Host)
	}
	slices.Sort(hosts)

	c := newClient(strings.Join(hosts, ","), options)
	c.conn = conn
	c.release = func() error {
		conn.Close()
		return nil
	}
	return c.start(ctx)
}

// Connection is a way to an archive that the caller has made, such as by starting the server of a folder.
type Connection struct {
	// NATS reaches the server, which knows this connection by ID.
	NATS *nats.Conn
	ID   string
	// Login, if set, is called once when the server asks who this is.
	Login func(context.Context) error
	// Release closes the connection, and gives up whatever else was taken for it.
	Release func() error
}

// Connector makes a connection. It is called again each time that Unlocked has let one go.
type Connector func(context.Context) (Connection, error)

// Connect is Dial for an archive that the caller knows how to reach. The home remembers it under its location.
func Connect(ctx context.Context, location string, connector Connector, options Options) (*Client, error) {
	c := newClient(location, options)
	c.connector = connector
	if err := c.connect(ctx); err != nil {
		return nil, err
	}
	return c.start(ctx)
}

// OpenTree reads the public tree in a folder or at an HTTP address, with no server and no key.
func OpenTree(ctx context.Context, location string, options Options) (*Client, error) {
	trust, err := wire.Trust(options.CA)
	if err != nil {
		return nil, err
	}
	tree, err := tiles.NewReader(location, trust)
	if err != nil {
		return nil, err
	}
	c := newClient(tree.Location(), options)
	c.Tree = tree
	c, err = c.start(ctx)
	if errors.Is(err, merkle.ErrOtherKey) || errors.Is(err, merkle.ErrCheckpoint) {
		return nil, tree.Damaged(tiles.CheckpointFile, "is not signed by the archive's log key")
	}
	return c, err
}

// Unlocked lets other commands use the archive's folder while wait runs. The client keeps its checkpoint, so what
// it signs afterwards is still judged by what it had seen. Nothing else may use the client meanwhile, and after an
// error it can only be closed.
func (c *Client) Unlocked(ctx context.Context, wait func() error) error {
	if c.connector == nil {
		return wait()
	}
	if err := c.disconnect(); err != nil {
		return err
	}
	if err := wait(); err != nil {
		return err
	}
	if err := c.connect(ctx); err != nil {
		return err
	}
	c.conn.Saw(c.Checkpoint().Size)
	return nil
}

// connect takes a new connection from the connector.
func (c *Client) connect(ctx context.Context) error {
	connection, err := c.connector(ctx)
	if err != nil {
		return err
	}
	c.conn = wire.Direct(&wire.Link{Conn: connection.NATS, ID: connection.ID})
	if connection.Login != nil {
		c.conn.Login = func(ctx context.Context, _ *wire.Link) error { return connection.Login(ctx) }
	}
	c.release = connection.Release
	return nil
}

func (c *Client) disconnect() error {
	release := c.release
	c.release = keep
	return release()
}

// start checks the archive of a new client. If that fails, it gives up all that the client holds.
func (c *Client) start(ctx context.Context) (*Client, error) {
	if c.options.Home == "" {
		home, err := os.MkdirTemp("", "fpm-home-")
		if err != nil {
			return nil, errors.Join(homeError(err), c.disconnect())
		}
		c.options.Home = home
		c.hasTemporaryHome = true
	}
	if err := c.greet(ctx); err != nil {
		return nil, errors.Join(err, c.letGo())
	}
	return c, nil
}

// letGo gives up the connection, and the home if that is temporary.
func (c *Client) letGo() error {
	err := c.disconnect()
	if c.hasTemporaryHome {
		return errors.Join(err, homeError(os.RemoveAll(c.options.Home)))
	}
	return err
}
