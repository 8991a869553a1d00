package host

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"example.com/fpm/fault"
	"example.com/fpm/internal/durable"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/retry"
	"example.com/fpm/internal/wire"
)

// Cluster says where the streams of a folder are, if not in the folder itself.
type Cluster struct {
	URLs string `json:"urls"`        // with commas between, and the user and password in each
	CA   string `json:"ca,omitzero"` // PEM
}

const (
	// connectPatience allows for nodes that are starting too.
	connectPatience = 5 * time.Second
	connectPoll     = 20 * time.Millisecond
)

// readCluster returns nil for a folder that has its own streams.
func readCluster(dir string) (*Cluster, error) {
	path := filepath.Join(dir, clusterFile)
	unreadable := func(cause error) error {
		return fault.Refused.Errorf("%s cannot be read: %v", path, cause).
			Hintf(`it is JSON, as in {"urls": "nats://USER:PASSWORD@HOST:PORT,..."}`)
	}
	saved, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, unreadable(err)
	}
	text, _ := document.Text(saved)
	c := &Cluster{}
	if err := json.Unmarshal(text, c); err != nil {
		return nil, unreadable(err)
	}
	return c, nil
}

// save does nothing for nil.
func (c *Cluster) save(dir string) error {
	if c == nil {
		return nil
	}
	saved, _ := json.Marshal(c)
	return durable.Replace(filepath.Join(dir, clusterFile), saved, 0o600)
}

func (c *Cluster) connect(ctx context.Context, log *slog.Logger) (*nats.Conn, error) {
	nodes, err := wire.ParseServers(c.URLs)
	if err != nil {
		return nil, err
	}
	security, err := wire.Security(c.CA, nodes...)
	if err != nil {
		return nil, err
	}
	conn, err := nats.Connect(c.URLs, append(clusterOptions(log), security)...)
	if err != nil {
		return nil, unreachable(err)
	}
	patience := retry.Policy{Pause: connectPoll, Within: connectPatience}
	if !patience.Until(ctx, conn.IsConnected) {
		cause := cmp.Or(conn.LastError(), nats.ErrNoServers)
		conn.Close()
		return nil, unreachable(cause)
	}
	return conn, nil
}

func clusterOptions(log *slog.Logger) []nats.Option {
	return []nats.Option{
		nats.Name("fpm serve"),
		nats.RetryOnFailedConnect(true),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(200 * time.Millisecond),
		// Nothing is buffered while a node is away: an append that its sender has given up should not land later.
		nats.ReconnectBufSize(-1),
		nats.PingInterval(time.Second),
		nats.MaxPingsOutstanding(3),
		nats.IgnoreAuthErrorAbort(),
		nats.FlusherTimeout(3 * time.Second),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			log.Warn("the cluster reports an error", "cause", err)
		}),
		nats.ReconnectHandler(func(conn *nats.Conn) {
			log.Info("connected to the cluster again", "node", conn.ConnectedServerName())
		}),
	}
}

func unreachable(cause error) error {
	return fault.Unavailable.Errorf("cannot reach the cluster: %v", cause).
		Hintf("check its nodes, and the addresses and password in the folder's %s", clusterFile)
}
