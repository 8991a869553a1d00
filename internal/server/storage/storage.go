// Package storage keeps the archive's two copies, the streams and the public tree. It recovers them at the start,
// repairs each from the other, erases what is redacted from both, and holds uploads on their way in.
//
// Locks are taken in this order: upkeepMu, the projections' (guarded.Projections.Use), the public tree's. Whoever
// holds upkeepMu may wait for the sequencer, so the sequencer never takes it.
package storage

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/internal/server/guarded"
	"example.com/fpm/internal/server/worker"
	"example.com/fpm/projections"
	"example.com/fpm/store"
	"example.com/fpm/store/merkle"
	"example.com/fpm/store/tiles"
)

// Streams says where the streams are, and whose task it is to keep them whole.
type Streams interface {
	Create(ctx context.Context) (*store.Store, error)
	Open(ctx context.Context) (*store.Store, error)
	// HasLost reports whether streams that were just opened lack messages which nothing else will bring back.
	HasLost(streams *store.Store) bool
	// MaySalvage returns nil if this server may answer damage by making the streams anew, and otherwise the error
	// to give. streams is nil if they could not be opened. hasAcknowledged says that this folder has kept a checkpoint.
	MaySalvage(ctx context.Context, damage error, streams *store.Store, hasAcknowledged bool) error
}

// Config is what a Storage runs on. The caller holds the lock that keeps other processes from these paths.
type Config struct {
	Workers     *worker.Group
	Projections *guarded.Projections
	Streams     Streams
	Disk        store.Disk // the embedded JetStream's files, if this server may change them

	Public  string // the folder of the public tree
	Head    string // the file that keeps the newest checkpoint outside JetStream
	Scratch string // a folder that is empty at the start
	Uploads string // a folder for files on their way in

	// Restoring says that the public tree has just been filled from a mirror.
	Restoring bool
	// IsStandIn says that these are temporary copies of a read-only folder, in which an erasure would be of no use.
	IsStandIn bool
	// FilesArriveLate says that others store files too, so one that the public tree lacks is no sign of damage.
	FilesArriveLate bool

	// Place logs where objects lie, and returns once that is done.
	Place func([]store.Placement) error
	// Folded is called, inside a use of the projections or a rebuild, after events from the log were folded in.
	Folded func()
}

// Storage is both copies of an archive. Call Create or Resume before anything else.
type Storage struct {
	Uploads *Uploads
	// PublicLags is woken when the public tree is left for CompletePublic to catch up.
	PublicLags worker.Alarm

	config      Config
	ctx         context.Context
	workers     *worker.Group
	projections *guarded.Projections
	head        *headFile
	public      publicTree
	intake      intake
	salvages    atomic.Int64

	// upkeepMu is held while stored objects are repaired or erased, so that no repair brings back erased bytes.
	upkeepMu sync.Mutex

	// These are set by Create or Resume, and do not change afterwards.
	streams *store.Store
	genesis []byte
	id      digest.Digest
}

// New opens the head file, and touches nothing else yet.
func New(config Config) (*Storage, error) {
	head, err := openHead(config.Head)
	if err != nil {
		return nil, err
	}
	return &Storage{
		Uploads:     newUploads(config.Uploads, config.Scratch),
		PublicLags:  worker.NewAlarm(),
		config:      config,
		ctx:         config.Workers.Context(),
		workers:     config.Workers,
		projections: config.Projections,
		head:        head,
		public:      publicTree{Dir: tiles.Dir{Path: config.Public, Scratch: config.Scratch}},
	}, nil
}

// Close must follow the end of every other call.
func (s *Storage) Close() error { return s.head.close() }

// Genesis returns the bundle of the log's first event.
func (s *Storage) Genesis() []byte { return s.genesis }

// ID returns the archive's id.
func (s *Storage) ID() digest.Digest { return s.id }

// WasSalvaged reports whether the streams have been made anew from the public tree since the start.
func (s *Storage) WasSalvaged() bool { return s.salvages.Load() > 0 }

// Append adds a pack to the log, and keeps its checkpoint in the head file. After nil, both survive a crash.
// After an error, the pack may or may not be in the log.
func (s *Storage) Append(
	state *projections.State, signer merkle.Signer, entries []merkle.Entry, placed []store.Placement,
) (merkle.Checkpoint, error) {
	checkpoint, err := s.streams.Append(s.ctx, state.Tree, signer, entries, placed)
	if err != nil {
		return checkpoint, err
	}
	// No receipt leaves before this sync, so an acknowledged index is never given out again.
	if err := s.head.write(checkpoint.Note); err != nil {
		return checkpoint, fault.Unavailable.Errorf("cannot keep the checkpoint: %v", err).
			Hintf("check the archive's disk, then try again")
	}
	return checkpoint, nil
}

// Discard deletes objects that were stored for an event which never reached the log.
func (s *Storage) Discard(placed []store.Placement) { s.streams.Discard(s.ctx, placed) }

// LastSequence asks the log stream where it ends.
func (s *Storage) LastSequence() (uint64, error) { return s.streams.LastSequence(s.ctx) }

// strandedFor is how long an object must have lain unclaimed to be deleted. No event lasts as long.
const strandedFor = 24 * time.Hour

// Reclaim deletes the stored files of events that never landed. The projections must be at the end of the log.
func (s *Storage) Reclaim() error {
	return s.projections.Use(func() error {
		return s.streams.Reclaim(s.ctx, s.projections.DB, time.Now().Add(-strandedFor))
	})
}

// HasRoom makes a trial write in the archive's folder.
func (s *Storage) HasRoom() error { return store.TryWrite(s.config.Scratch) }

// StreamsWritable returns nil if the streams take writes. If one has failed, it first tries to put that right.
func (s *Storage) StreamsWritable() error { return s.streams.Writable(s.ctx) }

// HeadFailure is why the last checkpoint could not be kept. Following the log writes it again.
func (s *Storage) HeadFailure() error { return s.head.failure.Get() }

// PublicFailure is why the public tree could not be caught up. CompletePublic tries again.
func (s *Storage) PublicFailure() error { return s.public.failure.Get() }

// HasFailedWrite reports whether a write to the streams or the head file has failed, and is not yet put right.
func (s *Storage) HasFailedWrite() bool { return s.streams.HasFailed() || s.HeadFailure() != nil }
