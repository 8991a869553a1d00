package fpmtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/wire"
)

// Cluster is three stock NATS nodes on the shipped configuration, with fpm servers in front.
type Cluster struct {
	*Archive
	Nodes, Servers []*Process
	NodeDirs       []string
	NodeURLs       string
	Listens        []string // of the servers
	// Routes are the links of each node to the others, and Links those of the servers to it. Only a faulty cluster has them.
	Routes  [3][]*Proxy
	Links   []*Proxy
	proxies []*Proxy
}

func (c *Cluster) proxy(target string) *Proxy {
	c.proxies = append(c.proxies, NewProxy(target))
	return c.proxies[len(c.proxies)-1]
}

// StartNodes starts a cluster with no archive in it. With faulty, all its traffic goes through proxies.
func (a *Archive) StartNodes(natsServer, conf string, faulty bool) *Cluster {
	c := &Cluster{Archive: a}
	routes := []string{FreeAddress(), FreeAddress(), FreeAddress()}
	if faulty { // or the nodes would tell each other the way around the proxies
		nowhere := c.proxy(routes[0])
		nowhere.Cut.Store(true)
		conf = strings.Replace(conf, "  name: fpm\n", fmt.Sprintf("  name: fpm\n  advertise: %q\n", nowhere.Addr()), 1) + fmt.Sprintf("client_advertise: %q\n", nowhere.Addr())
	}
	file := filepath.Join(a.Root, "nats.conf")
	synthetic.Must(0, os.WriteFile(file, []byte(conf), 0o600))
	var urls []string
	for i := range routes {
		var others []string
		for j, route := range routes {
			if faulty && i != j {
				p := c.proxy(route)
				c.Routes[i], c.Routes[j], route = append(c.Routes[i], p), append(c.Routes[j], p), p.Addr().String()
			}
			others = append(others, strconv.Quote("nats://route:test@"+route))
		}
		name, listen := fmt.Sprint("node-", i), FreeAddress()
		c.NodeDirs = append(c.NodeDirs, filepath.Join(a.Root, name))
		c.Nodes = append(c.Nodes, c.begin(name, func() *exec.Cmd {
			command := exec.Command(natsServer, "-c", file)
			command.Env = []string{"NODE_NAME=" + name, "NODE_DIR=" + strconv.Quote(c.NodeDirs[i]), "NODE_LISTEN=" + strconv.Quote(listen), "FPM_PASSWORD=test",
				"NODE_ROUTE_LISTEN=" + strconv.Quote(routes[i]), "NODE_ROUTES=[" + strings.Join(others, ",") + "]", "ROUTE_PASSWORD=test"}
			return command
		}))
		address := listen
		if faulty {
			c.Links = append(c.Links, c.proxy(listen))
			address = c.Links[i].Addr().String()
		}
		urls = append(urls, "nats://fpm:test@"+address)
	}
	c.NodeURLs = strings.Join(urls, ",")
	return c
}

func (c *Cluster) begin(name string, command func() *exec.Cmd) *Process {
	p := &Process{Log: filepath.Join(c.Root, name+".log"), command: command}
	p.Begin()
	return p
}

// Join restores the archive's tree into a new folder on the cluster, and serves that.
func (c *Cluster) Join(binary string) error {
	name, listen := fmt.Sprint("server-", len(c.Servers)), FreeAddress()
	dir := filepath.Join(c.Root, name)
	if output, err := c.Command(binary, name, "restore", c.Dir, "--archive", dir, "--log-key", filepath.Join(c.Dir, "log.key"), "--cluster", c.NodeURLs).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, output)
	}
	c.Servers = append(c.Servers, c.begin(name, func() *exec.Cmd { return c.Command(binary, name, "serve", "--archive", dir, "--listen", listen) }))
	c.Listens = append(c.Listens, listen)
	c.URL = URLs(c.Listens...)
	return c.Await(len(c.Servers) - 1)
}

// URLs joins addresses as --archive takes them.
func URLs(addresses ...string) string { return "nats://" + strings.Join(addresses, ",nats://") }

// Await returns once a server answers.
func (c *Cluster) Await(server int) error {
	deadline := time.Now().Add(time.Minute)
	for {
		err := greet(URLs(c.Listens[server]))
		if err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(50 * time.Millisecond)
	}
}

func greet(url string) error {
	link, err := wire.Connect(url)
	if err != nil {
		return err
	}
	defer link.Close()
	_, err = wire.Challenge.Once(context.Background(), link, wire.None{})
	return err
}

// Leader is the node that leads the log's stream, or -1.
func (c *Cluster) Leader() int {
	return slices.Index([]string{"node-0", "node-1", "node-2"}, c.replication("FPM_LOG").Leader)
}

func (c *Cluster) replication(stream string) (unknown jetstream.ClusterInfo) {
	conn, err := nats.Connect(c.NodeURLs)
	if err != nil {
		return unknown
	}
	defer conn.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	found, err := synthetic.Must(jetstream.New(conn)).Stream(ctx, stream)
	if err != nil {
		return unknown
	}
	return *found.CachedInfo().Cluster
}

// AwaitReplicas waits until every node holds both streams.
func (c *Cluster) AwaitReplicas() error {
	for start := time.Now(); time.Since(start) < time.Minute; {
		time.Sleep(time.Second)
		peers := slices.Concat(c.replication("FPM_LOG").Replicas, c.replication("FPM_OBJECTS").Replicas)
		if len(peers) == 4 && !slices.ContainsFunc(peers, func(peer *jetstream.PeerInfo) bool { return !peer.Current || peer.Lag > 0 }) {
			return nil
		}
	}
	return errors.New("a replica stays behind")
}

// Close kills every process.
func (c *Cluster) Close() {
	for _, p := range append(c.Servers, c.Nodes...) {
		p.Kill()
	}
	for _, p := range c.proxies {
		_ = p.Close()
	}
}
