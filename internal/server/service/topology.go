package service

import (
	"context"
	"time"

	"example.com/fpm/fault"
	"example.com/fpm/internal/parallel"
	"example.com/fpm/internal/retry"
	"example.com/fpm/internal/server/sequencer"
	"example.com/fpm/internal/server/storage"
	"example.com/fpm/internal/server/worker"
	"example.com/fpm/store"
)

// topology is all that differs between one server with streams of its own and one of several on a cluster's.
type topology interface {
	storage.Streams
	sequencer.Peers

	settings() settings
	// check comes before the log is opened.
	check(ctx context.Context) error
	// finishStart does what a crash may have left undone, as far as that has to come before the first request.
	finishStart()
	// sync is Service.Sync.
	sync(seen int64) error
	// publish follows each of this server's appends.
	publish(storage.Appended)
	// maintain starts any regular tasks beside those of Service.Maintain.
	maintain()
}

// settings are the fields of the parts' configurations that follow from the topology.
type settings struct {
	isStandIn, filesArriveLate bool
	lacksLogKey, lacksNextKey  fault.Kind
}

func topologyOf(s *Service) topology {
	if s.config.Shared {
		return &cluster{s: s}
	}
	return single{s: s}
}

// single is the only writer of its streams, and the only one who can repair them.
type single struct{ s *Service }

func (t single) settings() settings {
	settings := settings{isStandIn: t.s.config.Disk == nil, lacksLogKey: fault.Integrity, lacksNextKey: fault.Refused}
	if t.s.config.Served {
		settings.lacksLogKey = fault.Unavailable
	}
	return settings
}

func (t single) Create(ctx context.Context) (*store.Store, error) {
	return store.Create(ctx, t.s.config.Streams, false)
}

func (t single) Open(ctx context.Context) (*store.Store, error) {
	return store.Open(ctx, t.s.config.Streams, false)
}

func (single) HasLost(streams *store.Store) bool { return streams.HasGaps() }

func (single) MaySalvage(context.Context, error, *store.Store, bool) error { return nil }

func (single) MayWrite() error { return nil }

func (single) ReachEnd(tail sequencer.Tail) error { return tail.IfInDoubt() }

// Lagging leaves a client who has seen more than the log has to the ledger, which refuses the event.
func (single) Lagging(_, _ int64) error { return nil }

func (single) check(context.Context) error { return nil }

func (t single) finishStart() {
	t.s.storage.MendAfterCrash()
	if archive, err := t.s.projections.Archive(); err == nil && len(archive.LogKeys) > 1 {
		t.s.keys.Promote(archive)
	}
	t.s.storage.FinishErasure()
}

func (single) sync(int64) error { return nil }

func (t single) publish(appended storage.Appended) { t.s.storage.Publish(appended) }

func (single) maintain() {}

// cluster shares its streams with other servers. The guard on each append is all that orders them: the loser catches
// up, and decides again. The streams have replicas, so no one server repairs them.
type cluster struct {
	s            *Service
	lastSequence parallel.Rounds[uint64]
	unsafe       worker.LastError // why the cluster may not be written to
}

const (
	// startTries allows for nodes that have only just started, and take a moment to find each other.
	startTries = 5
	checkPause = 10 * time.Second
	syncPause  = 500 * time.Millisecond
)

// settings sends a client on to another server for a key that this one lacks.
func (*cluster) settings() settings {
	return settings{filesArriveLate: true, lacksLogKey: fault.Unavailable, lacksNextKey: fault.Unavailable}
}

func (t *cluster) Create(ctx context.Context) (*store.Store, error) {
	return store.Create(ctx, t.s.config.Streams, true)
}

func (t *cluster) Open(ctx context.Context) (*store.Store, error) {
	return store.Open(ctx, t.s.config.Streams, true)
}

func (*cluster) HasLost(*store.Store) bool { return false }

// MaySalvage allows only a restore from a new folder, into a cluster with no streams or those of an unfinished restore.
func (t *cluster) MaySalvage(ctx context.Context, damage error, streams *store.Store, hasAcknowledged bool) error {
	if t.s.config.Restoring && !hasAcknowledged && (streams == nil || streams.IsUnfinished(ctx)) {
		return nil
	}
	return fault.From(damage, fault.Integrity).Hintf("one server never makes a cluster's streams anew; " +
		"docs/operating.md says how to replace a node or restore the cluster")
}

func (t *cluster) MayWrite() error { return t.unsafe.Get() }

// ReachEnd always asks, since a refusal is decided with no append whose guard could fail.
func (*cluster) ReachEnd(tail sequencer.Tail) error { return tail.Always() }

// Lagging is no verdict on the log: a node that is cut off answers for a moment with what it last knew.
func (*cluster) Lagging(size, seen int64) error {
	if size >= seen {
		return nil
	}
	return fault.Unavailable.Errorf("this server finds %d events in its cluster, and you have seen %d", size, seen).
		Hintf("try again; if it lasts, the cluster has lost events, so tell its operator")
}

func (t *cluster) check(ctx context.Context) error {
	return retry.Policy{Tries: startTries}.Do(ctx, func() error {
		err := t.checkNodes()
		if fault.Is(err, fault.Unavailable) {
			return err
		}
		return retry.Stop(err)
	})
}

// checkNodes stops writes while a node that answers is set up to lose them. One that is down is seen when it returns.
func (t *cluster) checkNodes() error {
	err := store.CheckCluster(t.s.workers.Context(), t.s.config.Streams)
	if !fault.Is(err, fault.Unavailable) {
		t.unsafe.Set(err)
	}
	return err
}

// finishStart leaves the rest to maintenance, since the other servers go on meanwhile and this one should join soon.
func (t *cluster) finishStart() { t.s.storage.FinishErasureInFolder() }

func (t *cluster) sync(seen int64) error {
	last, err := t.lastSequence.Join(t.s.storage.LastSequence)
	if err != nil {
		return err
	}
	size, err := t.s.sequencer.FollowTo(last)
	if err != nil {
		return err
	}
	return t.Lagging(size, seen)
}

// publish leaves other servers' files to maintenance, since copying them may take long.
func (t *cluster) publish(appended storage.Appended) { t.s.storage.PublishIfQuick(appended) }

func (t *cluster) maintain() {
	t.s.workers.Regularly(checkPause, nil, "the cluster cannot be written to", t.checkNodes)
	t.s.workers.Regularly(syncPause, nil, "the cluster does not answer", func() error { return t.sync(0) })
}
