// Package store keeps the log and the content-addressed objects on JetStream, with the Merkle tree and its
// checkpoints. It stores events as bytes, and never opens them.
//
// The two streams are the truth. What this package keeps in a kv transaction is an index into them.
package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"example.com/fpm/fault"
)

const (
	logStream     = "FPM_LOG"
	logSubject    = "fpm.log"
	objectStream  = "FPM_OBJECTS"
	objectSubject = "fpm.objects"

	// localTimeout limits a request to a JetStream that is not replicated.
	localTimeout = 5 * time.Second

	damageHint = `run "fpm repair" on the archive; if that fails, restore it from a mirror with "fpm restore"`
)

// Store is the two streams of one archive.
type Store struct {
	js           jetstream.JetStream
	log, objects jetstream.Stream
	// cluster is set if the streams are replicated.
	cluster *cluster
	small   smallPuts

	// disk is set if the streams are in this process. Each request to them holds restarting shared, and restart holds
	// it exclusively, so that a stream that is closing is never taken for a damaged one. Take it before failed.mu.
	disk       Disk
	restarting sync.RWMutex
	failed     failures
}

// Create makes the streams if they are not there.
func Create(ctx context.Context, conn *nats.Conn, replicated bool) (*Store, error) {
	create := func(js jetstream.JetStream, name, subject string) (jetstream.Stream, error) {
		return js.CreateStream(ctx, jetstream.StreamConfig{
			Name:     name,
			Subjects: []string{subject},
			Storage:  jetstream.FileStorage,
			Replicas: replicas(replicated),
			// If anyone ever adds a limit, writes fail; the default would drop the oldest messages.
			Discard: jetstream.DiscardNew,
			// The least allowed. Each start re-reads all messages inside this window, and fpm does not use it.
			Duplicates:  100 * time.Millisecond,
			AllowDirect: true,
			DenyPurge:   true,
			DenyDelete:  name == logStream,
		})
	}
	return connect(ctx, conn, replicated, create)
}

// ErrSettings means that someone has changed a stream's settings.
var ErrSettings = fault.Integrity.Errorf("the stream has settings that can lose messages").WithCode("unsafe-stream").
	Hintf("docs/format.md lists the settings that it must have")

// Open finds the streams, and refuses settings under which they could lose data.
func Open(ctx context.Context, conn *nats.Conn, replicated bool) (*Store, error) {
	return connect(ctx, conn, replicated, func(js jetstream.JetStream, name, _ string) (jetstream.Stream, error) {
		stream, err := js.Stream(ctx, name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			return nil, fault.Integrity.Errorf("the stream %s is missing", name).Hintf("%s", damageHint)
		}
		if err != nil {
			return nil, err
		}
		if !keepsEverything(stream.CachedInfo().Config, replicated) {
			return nil, fmt.Errorf("%s: %w", name, ErrSettings)
		}
		return stream, nil
	})
}

// keepsEverything reports whether a stream with these settings keeps each message that it has acknowledged.
func keepsEverything(config jetstream.StreamConfig, replicated bool) bool {
	isDurable := config.Storage == jetstream.FileStorage &&
		config.PersistMode != jetstream.AsyncPersistMode &&
		config.Replicas >= replicas(replicated)
	expires := config.MaxAge != 0 || config.AllowMsgTTL
	displaces := config.Retention != jetstream.LimitsPolicy ||
		config.Discard != jetstream.DiscardNew ||
		config.MaxMsgsPerSubject > 0 ||
		config.AllowRollup
	return isDurable && !expires && !displaces
}

// finder opens or makes one stream.
type finder func(js jetstream.JetStream, name, subject string) (jetstream.Stream, error)

func connect(ctx context.Context, conn *nats.Conn, replicated bool, find finder) (*Store, error) {
	s := &Store{}
	timeout := localTimeout
	if replicated {
		s.cluster = &cluster{conn: conn}
		timeout = clusterTimeout
	}
	js, err := jetstream.New(conn, jetstream.WithDefaultTimeout(timeout))
	if err != nil {
		return nil, err
	}
	s.js = js
	var both errgroup.Group
	findInto := func(stream *jetstream.Stream, name, subject string) {
		both.Go(func() error {
			return s.await(ctx, func() (err error) {
				*stream, err = find(js, name, subject)
				return err
			})
		})
	}
	findInto(&s.log, logStream, logSubject)
	findInto(&s.objects, objectStream, objectSubject)
	if err := both.Wait(); err != nil {
		return nil, unavailable("open the streams", err)
	}
	return s, nil
}

// hasKind reports whether an error already tells its caller what to do.
func hasKind(err error) bool {
	_, found := errors.AsType[*fault.Error](err)
	return found
}

// unavailable marks a failure of JetStream itself as safe to retry. An error that has a kind keeps it.
func unavailable(step string, err error) error {
	if hasKind(err) {
		return err
	}
	return fault.Unavailable.Errorf("cannot %s: %v", step, err).
		Hintf("try again; if it lasts, check the archive's disk space, or its cluster")
}

func damaged(format string, args ...any) error {
	return fault.Integrity.Errorf(format, args...).Hintf("%s", damageHint)
}
