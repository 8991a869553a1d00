// Package service is the archive: it takes signed events, orders them in the log and answers questions.
// A command on a folder and "fpm serve" run the same Service, and reach it through NATS alike.
package service

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/parallel"
	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/server/witness"
	"example.com/fpm/projections"
	"example.com/fpm/store"
	"example.com/fpm/store/tiles"
)

// Config is what a Service runs on. The caller holds the lock that keeps other processes from these paths.
type Config struct {
	Streams     *nats.Conn // to the account that owns the streams
	Clients     *nats.Conn // to the account that clients use
	LogKey      string     // the file of the key that signs checkpoints
	Public      string     // the folder of the public tree
	Witnesses   []*witness.Witness
	Projections string // the bbolt file
	Head        string // the file that keeps the newest checkpoint outside JetStream
	Scratch     string // a folder that is empty at the start
	Uploads     string // a folder for files on their way in
	Gate        *access.Gate
	// Site is the address of the pages, if they are served.
	Site string
	// Observe, if set, is told of each request.
	Observe func(operation, who string, took time.Duration, err error)
	// Shared says that the streams are in a cluster, where other servers write too. Only Restoring may then make them anew.
	Shared, Restoring bool
	// Disk is the embedded JetStream's files. It is nil if the streams are in a cluster.
	Disk store.Disk
	// Served says that other processes connect, which may have other servers to turn to.
	Served  bool
	Genesis []byte // the bundle that starts a new archive; nil to open one
	Log     *slog.Logger
}

// ErrExists refuses a second start.
var ErrExists = fault.Refused.Errorf("this folder holds an archive already").WithCode("exists").
	Hintf("use it as it is, or give a new folder to --archive")

// ErrEmpty means that the log has never had an event.
var ErrEmpty = errors.New("the archive has no genesis event")

// Service is a running archive.
type Service struct {
	config   Config
	store    *store.Store
	db       *kv.DB
	head     *headFile
	genesis  []byte
	id       digest.Digest
	keys     keyring
	tree     publicTree
	cosigner cosigner
	upkeep   sync.Mutex // held while stored objects are repaired or erased
	uploads  uploads
	intake   intake     // submissions whose files are being stored
	reading  sync.Mutex // held while banned rows are indexed
	indexing sync.Mutex // held while tables are indexed; a withdrawal waits for this, and not for reading

	// gate is held shared for each use of the projections, and exclusively while they are rebuilt.
	gate     sync.RWMutex
	rebuilds int
	salvages atomic.Int64
	broken   error // why the last rebuild failed; nothing is answered from a part of the log

	ctx          context.Context
	cancel       context.CancelFunc
	subscription *nats.Subscription
	workers      sync.WaitGroup
	bans         alarm // measurements have been banned
	turns        chan turn
	lastSequence parallel.Rounds[uint64]          // of a shared log
	followed     alarm                            // the public tree is behind a shared log
	writing      sync.Mutex                       // held while the projections move on; whoever takes it holds the gate
	behind       bool                             // the stream may hold packs that the projections lack
	unsafe       atomic.Pointer[error]            // why a cluster may not be written to
	readiness    atomic.Pointer[string]           // why the server was last not ready, so that the log has each reason once
	logKey       atomic.Pointer[events.PublicKey] // the one in force, which a stranger's request reads with no lock
	stopping     atomic.Bool
	inProgress   atomic.Int64
	connections  atomic.Int64
	cores        cores
	cancellable  sync.Map // requestKey → *call
}

// Start brings the projections up to date with the log, and begins to answer requests.
func Start(ctx context.Context, config Config) (_ *Service, err error) {
	s := &Service{config: config, turns: make(chan turn, maxTurns)}
	s.cores = make(cores, max(1, runtime.GOMAXPROCS(0)/2))
	s.keys = keyring{path: config.LogKey, served: config.Served || config.Shared}
	s.tree.Dir = tiles.Dir{Path: config.Public, Scratch: config.Scratch}
	s.cosigner.due, s.bans, s.followed = make(alarm, 1), make(alarm, 1), make(alarm, 1)
	s.uploads = uploads{dir: config.Uploads, byToken: map[string]*upload{}}
	s.ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	defer func() {
		if err != nil {
			_ = s.Close()
		}
	}()
	if s.head, err = openHead(config.Head); err != nil {
		return nil, err
	}
	if s.db, err = kv.Open(config.Projections, projections.Layout); err != nil {
		return nil, err
	}
	// Nodes that have only just started take a moment to find each other.
	for tries := 0; tries < 5 && (tries == 0 || fault.Is(err, fault.Unavailable)); tries++ {
		err = s.checkCluster()
	}
	if err != nil {
		return nil, err
	}
	if config.Genesis != nil {
		err = s.create(ctx)
	} else {
		err = s.orSalvage(ctx, s.resume(ctx))
	}
	if err != nil {
		return nil, err
	}
	s.updateRoster()
	s.workers.Go(s.sequence)
	s.settleStorage()
	if len(config.Witnesses) > 0 {
		s.workers.Go(s.gatherCosignatures)
	}
	return s, s.subscribe()
}

// Drain refuses new requests and stops long reads. It gives the other requests in progress some time to end.
func (s *Service) Drain(patience time.Duration) {
	s.stopping.Store(true)
	for start := time.Now(); s.inProgress.Load() > 0 && time.Since(start) < patience; {
		time.Sleep(5 * time.Millisecond)
	}
}

// Close stops answering, and saves the projections. A request that it cuts short can be sent again.
func (s *Service) Close() error {
	s.stopping.Store(true)
	if s.subscription != nil {
		_ = s.subscription.Unsubscribe()
	}
	s.cancel()
	s.workers.Wait()

	if s.db != nil {
		s.save(s.db.Close())
	}
	return s.head.close()
}

// save takes the outcome of writing the projections. Everything acknowledged is in the log, so a failure fails nothing else.
func (s *Service) save(err error) {
	if err != nil {
		s.config.Log.Warn("the projections were not saved, and will be caught up at the next start", "cause", err)
	}
}

// view reads the projections.
func (s *Service) view(read func(*kv.Tx, *projections.State) error) error {
	return s.healing(func() error { return s.peek(read) })
}

// healing runs use, and if the projections turn out to be damaged, rebuilds them and runs it again.
func (s *Service) healing(use func() error) error {
	attempt := func() (int, error) {
		s.gate.RLock()
		defer s.gate.RUnlock()
		if s.broken != nil {
			return s.rebuilds, errors.Join(kv.ErrDamaged, s.broken)
		}
		return s.rebuilds, use()
	}
	rebuilds, err := attempt()
	if errors.Is(err, kv.ErrNoRecord) {
		s.config.Log.Error("a lookup failed", "cause", err)
		return fault.Refused.Errorf("internal error: %v", err).WithCode(codeInternal).
			Hintf(`tell the archive's operator, who can try "fpm rebuild"`)
	}
	if !errors.Is(err, kv.ErrDamaged) {
		return err
	}
	s.config.Log.Warn("rebuilding the projections from the log", "cause", err)
	if err := s.rebuildAfter(rebuilds); err != nil {
		return err
	}
	if _, err = attempt(); errors.Is(err, kv.ErrDamaged) {
		return fault.Integrity.Errorf("%v, even after a rebuild", err).Hintf("check this machine's disk and memory")
	}
	return err
}

// rebuildAfter rebuilds, unless that has happened since the caller read the count. A negative count forces it.
func (s *Service) rebuildAfter(rebuilds int) error {
	s.gate.Lock()
	defer s.gate.Unlock()
	if rebuilds < 0 || rebuilds == s.rebuilds {
		s.rebuilds++
		s.broken = s.orSalvage(s.ctx, s.rebuild(s.ctx))
	}
	return s.broken
}

// peek is view for a caller that holds the gate already.
func (s *Service) peek(read func(*kv.Tx, *projections.State) error) error {
	return s.db.View(func(tx *kv.Tx) error { return read(tx, projections.Open(tx)) })
}

// HasNewStreams reports whether the streams were made since the start.
func (s *Service) HasNewStreams() bool { return s.config.Genesis != nil || s.salvages.Load() > 0 }

// alarm wakes a worker, once for any number of calls.
type alarm chan struct{}

func (a alarm) wake() {
	select {
	case a <- struct{}{}:
	default:
	}
}
