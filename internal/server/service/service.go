// Package service is the archive: it wires the sequencer, storage, the queries and the search for copies together,
// and routes each request to one of them. A command on a folder and "fpm serve" run the same Service, and reach it
// through NATS alike.
package service

import (
	"context"
	"log/slog"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/server/copies"
	"example.com/fpm/internal/server/guarded"
	"example.com/fpm/internal/server/queries"
	"example.com/fpm/internal/server/sequencer"
	"example.com/fpm/internal/server/storage"
	"example.com/fpm/internal/server/witness"
	"example.com/fpm/internal/server/worker"
	"example.com/fpm/store"
	"example.com/fpm/store/blob"
)

// Config is what a Service runs on. The caller holds the lock that keeps other processes from these paths.
type Config struct {
	Streams *nats.Conn // to the account that owns the streams
	Clients *nats.Conn // to the account that clients use
	// Shared says that the streams are in a cluster, where other servers write too.
	Shared bool
	// Disk is the embedded JetStream's files. It is nil if the streams are in a cluster, or the folder is read-only.
	Disk store.Disk

	LogKey      string // the file of the key that signs checkpoints
	Public      string // the folder of the public tree
	Projections string // the bbolt file
	Head        string // the file that keeps the newest checkpoint outside JetStream
	Scratch     string // a folder that is empty at the start
	Uploads     string // a folder for files on their way in

	// Genesis is the bundle that starts a new archive, or nil to open one.
	Genesis []byte
	// Restoring says that the public tree has just been filled from a mirror.
	Restoring bool
	// Served says that other processes connect, which may have other servers to turn to.
	Served bool
	// Site is the address of the pages, if they are served.
	Site string

	Gate      *access.Gate
	Witnesses []*witness.Witness
	// Observe, if set, is told of each request.
	Observe func(operation, who string, took time.Duration, err error)
	Log     *slog.Logger
}

// Service is a running archive. It has no lock of its own: each part has those that it needs.
type Service struct {
	config   Config
	workers  *worker.Group
	topology topology

	projections *guarded.Projections
	storage     *storage.Storage
	keys        *sequencer.Keyring
	sequencer   *sequencer.Sequencer
	cosigner    *sequencer.Cosigner
	queries     *queries.Queries
	copies      *copies.Index
	requests    *dispatcher

	banned      worker.Alarm                     // measurements may have been banned
	readiness   atomic.Pointer[string]           // why it was last not ready, so that the log has each reason once
	logKey      atomic.Pointer[events.PublicKey] // the one in force, which a stranger's request reads with no lock
	connections atomic.Int64
}

// Start brings the projections up to date with the log, and begins to answer requests.
func Start(ctx context.Context, config Config) (*Service, error) {
	s := &Service{config: config, workers: worker.NewGroup(ctx, config.Log), banned: worker.NewAlarm()}
	s.topology = topologyOf(s)
	s.requests = &dispatcher{
		workers:  s.workers,
		gate:     config.Gate,
		observer: config.Observe,
		sync:     s.Sync,
		cores:    make(queries.Cores, max(1, runtime.GOMAXPROCS(0)/2)),
	}
	if err := s.start(ctx); err != nil {
		_ = s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Service) start(ctx context.Context) error {
	if err := s.wire(); err != nil {
		return err
	}
	if err := s.topology.check(ctx); err != nil {
		return err
	}
	if err := s.openLog(ctx); err != nil {
		return err
	}
	s.updateRoster()
	s.sequencer.Start()
	s.storage.StartUpkeep()
	s.topology.finishStart()
	s.cosigner.Start()
	return s.requests.subscribe(s.config.Clients, s.routes())
}

// wire makes the parts. Those that call back into a later one do so only once the log is opened.
func (s *Service) wire() (err error) {
	config, settings := s.config, s.topology.settings()
	s.projections, err = guarded.Open(config.Projections, config.Log, func() error { return s.storage.Rebuild() })
	if err != nil {
		return err
	}
	s.storage, err = storage.New(storage.Config{
		Workers:         s.workers,
		Projections:     s.projections,
		Streams:         s.topology,
		Disk:            config.Disk,
		Public:          config.Public,
		Head:            config.Head,
		Scratch:         config.Scratch,
		Uploads:         config.Uploads,
		Restoring:       config.Restoring,
		IsStandIn:       settings.isStandIn,
		FilesArriveLate: settings.filesArriveLate,
		Place:           func(placed []store.Placement) error { return s.sequencer.Place(placed) },
		Folded:          s.updateRoster,
	})
	if err != nil {
		return err
	}
	s.keys = sequencer.NewKeyring(config.LogKey, settings.lacksLogKey, config.Log)
	s.cosigner = sequencer.NewCosigner(s.workers, s.projections, config.Witnesses, s.storage)
	s.sequencer = sequencer.New(sequencer.Config{
		Workers:      s.workers,
		Projections:  s.projections,
		Log:          s.storage,
		Peers:        s.topology,
		Keys:         s.keys,
		MayStore:     config.Gate.MayStore,
		LacksNextKey: settings.lacksNextKey,
		Committed:    s.committed,
		Followed:     s.followed,
	})
	s.queries = queries.New(s.workers.Context(), s.projections, s.storage)
	s.copies = copies.NewIndex(s.workers, s.projections, s.queries)
	return nil
}

func (s *Service) openLog(ctx context.Context) error {
	if s.config.Genesis == nil {
		return s.storage.Resume(ctx)
	}
	event, err := s.storage.Create(ctx, s.config.Genesis)
	if err != nil {
		return err
	}
	return s.sequencer.AppendGenesis(event, s.config.Genesis)
}

// committed does what follows an append. The public tree is written before the receipts leave, so that both copies
// have whatever was acknowledged when the process is killed.
func (s *Service) committed(pack sequencer.Pack) {
	s.updateRoster()
	appended := storage.Appended{Entries: pack.Entries, Checkpoint: pack.Checkpoint}
	for _, p := range pack.Accepted {
		if len(p.Staged) > 0 {
			appended.Staged = append(appended.Staged, p.Staged)
		}
	}
	s.topology.publish(appended)
	for _, p := range pack.Accepted {
		switch {
		case p.Event.Redact != nil:
			s.workers.Go(s.storage.Erase)
		case p.Event.Withdraw != nil:
			s.banned.Wake()
		}
	}
	s.cosigner.Wake()
}

// followed leaves the same to the workers, for the events of other servers.
func (s *Service) followed() {
	s.storage.PublicLags.Wake()
	s.banned.Wake()
	s.cosigner.Wake()
}

// Drain refuses new requests and stops long reads. It gives the other requests in progress some time to end.
func (s *Service) Drain(patience time.Duration) { s.requests.drain(patience) }

// Close stops answering, and saves the projections. A request that it cuts short can be sent again.
func (s *Service) Close() error {
	s.requests.close()
	s.workers.Stop()
	if s.projections != nil {
		s.projections.Close()
	}
	if s.storage == nil {
		return nil
	}
	return s.storage.Close()
}

// HasNewStreams reports whether the streams were made since the start.
func (s *Service) HasNewStreams() bool { return s.config.Genesis != nil || s.storage.WasSalvaged() }

// Sync returns once the projections have all that any server had acknowledged, and at least a size that the caller
// has seen.
func (s *Service) Sync(seen int64) error { return s.topology.sync(seen) }

// LogFile makes a file of the public tree from the log. It returns nil for a path that names none.
func (s *Service) LogFile(ctx context.Context, path string) ([]byte, error) {
	return s.storage.LogFile(ctx, path)
}

// Holds reports whether an event names an object that has not been redacted.
func (s *Service) Holds(object digest.Digest) bool { return s.storage.Holds(object) }

// Object returns a sound copy of a stored file. The caller removes it.
func (s *Service) Object(ctx context.Context, object digest.Digest) (*blob.Blob, error) {
	return s.storage.Object(ctx, object)
}
