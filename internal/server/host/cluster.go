package host

import (
	"cmp"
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
	"example.com/fpm/internal/wire"
)

// Cluster says where the streams of a folder are, if not in the folder itself.
type Cluster struct {
	URLs string `json:"urls"`        // with commas between, and the user and password in each
	CA   string `json:"ca,omitzero"` // PEM
}

func readCluster(dir string) (*Cluster, error) {
	saved, err := os.ReadFile(filepath.Join(dir, clusterFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	c := &Cluster{}
	if err == nil {
		saved, _ = document.Text(saved)
		err = json.Unmarshal(saved, c)
	}
	if err != nil {
		return nil, fault.Refused.Errorf("%s cannot be read: %v", filepath.Join(dir, clusterFile), err).Hintf(`it is JSON, as in {"urls": "nats://USER:PASSWORD@HOST:PORT,..."}`)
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

func (c *Cluster) connect(log *slog.Logger) (*nats.Conn, error) {
	nodes, err := wire.ParseServers(c.URLs)
	if err != nil {
		return nil, err
	}
	security, err := wire.Security(c.CA, nodes...)
	if err != nil {
		return nil, err
	}
	// Nothing is buffered while a node is away: an append that its sender has given up should not land later.
	conn, err := nats.Connect(c.URLs, security, nats.RetryOnFailedConnect(true), nats.Name("fpm serve"), nats.MaxReconnects(-1), nats.ReconnectWait(200*time.Millisecond), nats.ReconnectBufSize(-1),
		nats.PingInterval(time.Second), nats.MaxPingsOutstanding(3), nats.IgnoreAuthErrorAbort(), nats.FlusherTimeout(3*time.Second),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			log.Warn("the cluster reports an error", "cause", err)
		}),
		nats.ReconnectHandler(func(conn *nats.Conn) { log.Info("connected to the cluster again", "node", conn.ConnectedServerName()) }))
	// The nodes may be starting too.
	for start := time.Now(); err == nil && !conn.IsConnected(); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > 5*time.Second {
			err = cmp.Or(conn.LastError(), nats.ErrNoServers)
			conn.Close()
		}
	}
	if err != nil {
		return nil, fault.Unavailable.Errorf("cannot reach the cluster: %v", err).Hintf("check its nodes, and the addresses and password in the folder's %s", clusterFile)
	}
	return conn, nil
}
