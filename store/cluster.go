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
)

const (
	// clusterTimeout is short, since a request to a node that has gone is never answered.
	clusterTimeout = 1500 * time.Millisecond
	// NodesSubject is where the cluster's configuration lets fpm's account ask every node for its JetStream settings.
	NodesSubject = "fpm.nodes"
	// MaxMessage is the payload that a node must take.
	MaxMessage = 8 << 20
)

func replicas(replicated bool) int {
	if replicated {
		return 3
	}
	return 1
}

type cluster struct {
	conn    *nats.Conn
	failing atomic.Int64 // since when, in Unix milliseconds
}

// note moves to another node when requests keep failing: this one may be cut off from the rest.
func (c *cluster) note(err error) {
	if c == nil {
		return
	}
	if now, since := time.Now().UnixMilli(), c.failing.Load(); err == nil {
		c.failing.Store(0)
	} else if (since == 0 || now-since > 3000) && c.failing.CompareAndSwap(since, now) && since != 0 {
		_ = c.conn.ForceReconnect()
	}
}

// await outlasts an election.
func (s *Store) await(ctx context.Context, try func() error) error {
	for start := time.Now(); ; time.Sleep(200 * time.Millisecond) {
		err := try()
		if _, sorted := errors.AsType[*fault.Error](err); err == nil || sorted || s.cluster == nil || ctx.Err() != nil || time.Since(start) > 30*time.Second {
			return err
		}
		s.cluster.note(err)
	}
}

// CheckCluster refuses nodes that could lose what they acknowledge.
func CheckCluster(ctx context.Context, conn *nats.Conn) error {
	unsafe := func(format string, args ...any) error {
		return fault.Refused.Errorf("the cluster could lose data: "+format, args...).Hintf("start every node with the settings of examples/cluster/nats.conf")
	}
	replies, err := conn.SubscribeSync(conn.NewInbox())
	if err == nil {
		defer func() { _ = replies.Unsubscribe() }()
		err = conn.PublishRequest(NodesSubject, replies.Subject, nil)
	}
	ctx, cancel := context.WithTimeout(ctx, clusterTimeout)
	defer cancel()
	answered := 0
	for size := 3; err == nil && answered < size; answered++ {
		var m *nats.Msg
		if m, err = replies.NextMsgWithContext(ctx); err != nil {
			break
		}
		node, _ := document.ParseObject(m.Data)
		if !document.As[bool](node, "data", "config", "sync_always") && !document.As[bool](node, "data", "disabled") {
			return unsafe("the node %s does not sync before it acknowledges", document.As[string](node, "server", "name"))
		}
		size = max(size, int(document.As[int64](node, "data", "meta_cluster", "cluster_size")))
	}
	switch {
	case errors.Is(err, nats.ErrNoResponders):
		return unsafe("its nodes do not tell their settings on %s", NodesSubject)
	case answered < 2:
		return unavailable("reach two nodes of the cluster", err)
	case conn.IsConnected() && conn.MaxPayload() < MaxMessage:
		return unsafe("its max_payload is %d, and a pack may need %d", conn.MaxPayload(), MaxMessage)
	}
	return nil
}

// message reads from whichever replica has it. One that lags or is damaged says that there is none.
func (s *Store) message(ctx context.Context, stream jetstream.Stream, sequence uint64) ([]byte, error) {
	s.restarting.RLock()
	defer s.restarting.RUnlock()
	for tries := 1; ; tries++ {
		message, err := stream.GetMsg(ctx, sequence)
		switch {
		case err == nil:
			return message.Data, nil
		case s.cluster == nil || !errors.Is(err, jetstream.ErrMsgNotFound):
			return nil, err
		case tries == 30:
			return nil, s.missing(ctx, stream, sequence)
		}
		time.Sleep(time.Duration(tries) * time.Millisecond)
	}
}

// missing says that a message is gone only if every replica could have answered.
func (s *Store) missing(ctx context.Context, stream jetstream.Stream, sequence uint64) error {
	fresh, err := s.js.Stream(ctx, stream.CachedInfo().Config.Name)
	if err != nil {
		return err
	}
	if info := fresh.CachedInfo().Cluster; info == nil || info.Leader == "" || slices.ContainsFunc(info.Replicas, func(peer *jetstream.PeerInfo) bool { return !peer.Current }) {
		return fmt.Errorf("no replica that is up has message %d", sequence)
	}
	return jetstream.ErrMsgNotFound
}

// IsUnfinished reports whether the log is empty, or is what a restore left that was cut short.
func (s *Store) IsUnfinished(ctx context.Context) bool {
	last, err := s.LastSequence(ctx)
	if err != nil || last == 0 {
		return err == nil
	}
	packs, err := s.ReadPacks(ctx, last, last)
	return err == nil && len(packs[0].Checkpoint) == 0
}
