package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/retry"
)

const (
	// clusterTimeout is short, since a request to a node that has gone is never answered.
	clusterTimeout = 1500 * time.Millisecond
	// NodesSubject is where the cluster's configuration lets fpm's account ask every node for its JetStream settings.
	NodesSubject = "fpm.nodes"
	// MaxMessage is the payload that a node must take.
	MaxMessage = 8 << 20

	// clusterReplicas is the number of nodes that hold each stream, and majority the number that must be up.
	clusterReplicas = 3
	majority        = clusterReplicas/2 + 1

	// leaveNodeAfter is how long requests may keep failing before the connection moves to another node.
	leaveNodeAfter = 3 * time.Second
)

var (
	// outlastElection waits for a stream to have a leader.
	outlastElection = retry.Policy{Pause: 200 * time.Millisecond, Within: 30 * time.Second}
	// askReplicas asks often enough to reach each replica, since any of them may answer a read.
	askReplicas = retry.Policy{Pause: time.Millisecond, MaxPause: 17 * time.Millisecond, Tries: 30}
)

func replicas(replicated bool) int {
	if replicated {
		return clusterReplicas
	}
	return 1
}

type cluster struct {
	conn    *nats.Conn
	failing atomic.Int64 // since when requests have failed, in Unix milliseconds; 0 if the last one passed
}

// note moves to another node when requests keep failing: this one may be cut off from the rest.
func (c *cluster) note(err error) {
	if c == nil {
		return
	}
	if err == nil {
		c.failing.Store(0)
		return
	}
	now := time.Now().UnixMilli()
	since := c.failing.Load()
	if since == 0 {
		c.failing.CompareAndSwap(0, now)
		return
	}
	if now-since <= leaveNodeAfter.Milliseconds() {
		return
	}
	// Of the callers that get here together, only the first reconnects.
	if c.failing.CompareAndSwap(since, now) {
		_ = c.conn.ForceReconnect()
	}
}

// await tries again while a cluster elects a leader. An error that has a kind is final.
func (s *Store) await(ctx context.Context, try func() error) error {
	if s.cluster == nil {
		return try()
	}
	return outlastElection.Do(ctx, func() error {
		err := try()
		if err == nil || hasKind(err) || ctx.Err() != nil {
			return retry.Stop(err)
		}
		s.cluster.note(err)
		return err
	})
}

// CheckCluster refuses nodes that could lose what they acknowledge.
func CheckCluster(ctx context.Context, conn *nats.Conn) error {
	nodes, err := askNodes(ctx, conn)
	for _, node := range nodes {
		syncs := document.As[bool](node, "data", "config", "sync_always")
		storesNothing := document.As[bool](node, "data", "disabled")
		if !syncs && !storesNothing {
			name := document.As[string](node, "server", "name")
			return unsafeCluster("the node %s does not sync before it acknowledges", name)
		}
	}
	switch {
	case errors.Is(err, nats.ErrNoResponders):
		return unsafeCluster("its nodes do not tell their settings on %s", NodesSubject)
	case len(nodes) < majority:
		return unavailable("reach two nodes of the cluster", err)
	case conn.IsConnected() && conn.MaxPayload() < MaxMessage:
		return unsafeCluster("its max_payload is %d, and a pack may need %d", conn.MaxPayload(), MaxMessage)
	}
	return nil
}

// askNodes returns the settings of each node that answers in time. The error says why any others did not.
func askNodes(ctx context.Context, conn *nats.Conn) ([]document.Object, error) {
	replies, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = replies.Unsubscribe() }()
	if err := conn.PublishRequest(NodesSubject, replies.Subject, nil); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, clusterTimeout)
	defer cancel()
	var nodes []document.Object
	size := clusterReplicas
	for len(nodes) < size {
		reply, err := replies.NextMsgWithContext(ctx)
		if err != nil {
			return nodes, err
		}
		node, _ := document.ParseObject(reply.Data) // one that cannot be read does not say that it syncs
		nodes = append(nodes, node)
		size = max(size, int(document.As[int64](node, "data", "meta_cluster", "cluster_size")))
	}
	return nodes, nil
}

func unsafeCluster(format string, args ...any) error {
	return fault.Refused.Errorf("the cluster could lose data: "+format, args...).
		Hintf("start every node with the settings of examples/cluster/nats.conf")
}

// message reads from whichever replica has it. One that lags or is damaged says that there is none.
func (s *Store) message(ctx context.Context, stream jetstream.Stream, sequence uint64) ([]byte, error) {
	s.restarting.RLock()
	defer s.restarting.RUnlock()
	message, err := stream.GetMsg(ctx, sequence)
	if err == nil {
		return message.Data, nil
	}
	if s.cluster == nil || !mayFindLater(err) {
		return nil, err
	}
	err = askReplicas.Do(ctx, func() (err error) {
		message, err = stream.GetMsg(ctx, sequence)
		if mayFindLater(err) {
			return err
		}
		return retry.Stop(err)
	})
	switch {
	case err == nil:
		return message.Data, nil
	case ctx.Err() != nil:
		return nil, ctx.Err() // a search that was cut short has not shown that the message is gone
	case errors.Is(err, jetstream.ErrMsgNotFound):
		return nil, s.missing(ctx, stream, sequence)
	}
	return nil, err
}

// mayFindLater reports whether another try may reach a replica that has the message. Those of a stream that has only
// just been made answer nothing for a moment.
func mayFindLater(err error) bool {
	return errors.Is(err, jetstream.ErrMsgNotFound) || errors.Is(err, nats.ErrNoResponders)
}

// missing says that a message is gone only if every replica could have answered.
func (s *Store) missing(ctx context.Context, stream jetstream.Stream, sequence uint64) error {
	fresh, err := s.js.Stream(ctx, stream.CachedInfo().Config.Name)
	if err != nil {
		return err
	}
	lags := func(peer *jetstream.PeerInfo) bool { return !peer.Current }
	if !hasLeader(fresh) || slices.ContainsFunc(fresh.CachedInfo().Cluster.Replicas, lags) {
		return fmt.Errorf("no replica that is up has message %d", sequence)
	}
	return jetstream.ErrMsgNotFound
}

func hasLeader(stream jetstream.Stream) bool {
	info := stream.CachedInfo().Cluster
	return info != nil && info.Leader != ""
}
