package store

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/fpm/fault"
)

// Disk is a JetStream in this process, whose files the store can therefore look at.
//
// After one failed write, a stream takes no other until JetStream has read its files again. With a Disk, the store
// has that done as soon as there is room.
type Disk interface {
	// Dir is the folder that holds a folder for each stream.
	Dir() string
	// WriteError returns why a stream has stopped taking messages, or nil.
	WriteError() error
	// Restart closes the streams' files, calls whileClosed, and opens them again.
	Restart(whileClosed func()) error
}

// JetStream's names for the files of a stream.
const (
	blocksFolder = "msgs"
	blockSuffix  = ".blk"
	blockIndex   = "index.db"
)

const (
	// leastRoom is what a disk must still take for an archive to count as writable.
	leastRoom = 256 << 10
	// slowWrite is how long a write may take before the store asks whether it has failed.
	// JetStream never answers a write that has.
	slowWrite = 100 * time.Millisecond
)

// ErrNoRoom means that the archive's disk did not take a write.
var ErrNoRoom = fault.Unavailable.Errorf("the archive cannot write to its disk").WithCode("no-room").
	Hintf("free some space there, then try again; a server goes on by itself")

// NoRoom is ErrNoRoom with its cause.
func NoRoom(cause error) error {
	if failure, ok := errors.AsType[*fs.PathError](cause); ok {
		cause = failure.Err // the name of a temporary file helps nobody
	}
	explained := *ErrNoRoom
	explained.Message += ": " + cause.Error()
	return &explained
}

// failures is what failed writes have left to do.
type failures struct {
	mu        sync.Mutex // guards the other fields; no lock is taken while it is held
	stuck     bool       // JetStream must be restarted before it takes a write
	stream    string     // that of the last failed write, until there is room for one of its size
	size      int        // of that write
	abandoned []uint64   // messages of the object stream that could not be deleted
}

// UseDisk tells the store that it has the streams' files to itself. Call it before the store is shared.
func (s *Store) UseDisk(disk Disk) { s.disk = disk }

// publish stores a message. On a Disk, it first recovers from an earlier failure.
func (s *Store) publish(
	ctx context.Context, stream, subject string, data []byte, options ...jetstream.PublishOpt,
) (*jetstream.PubAck, error) {
	if s.disk == nil {
		return s.js.Publish(ctx, subject, data, options...)
	}
	if err := s.resumeWrites(ctx, stream, len(data)); err != nil {
		return nil, err
	}
	s.restarting.RLock()
	defer s.restarting.RUnlock()

	watched, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	watch := time.AfterFunc(slowWrite, func() {
		if err := s.disk.WriteError(); err != nil {
			stop(err)
		}
	})
	defer watch.Stop()

	ack, err := s.js.Publish(watched, subject, data, options...)
	_, answered := errors.AsType[*jetstream.APIError](err)
	if err == nil || answered || ctx.Err() != nil {
		return ack, err
	}
	s.noteFailure(stream, len(data))
	if cause := context.Cause(watched); cause != nil {
		return nil, NoRoom(cause)
	}
	return nil, err
}

// deleteOrAbandon deletes a message of the object stream now, or else at the next restart.
func (s *Store) deleteOrAbandon(ctx context.Context, sequence uint64) {
	if !s.isStuck() {
		if err := s.deleteMessage(ctx, sequence); err == nil {
			return
		}
	}
	if s.disk == nil {
		return // it only takes up room, until Reclaim
	}
	s.failed.mu.Lock()
	defer s.failed.mu.Unlock()
	s.failed.stuck = true
	s.failed.abandoned = append(s.failed.abandoned, sequence)
}

func (s *Store) noteFailure(stream string, size int) {
	s.failed.mu.Lock()
	defer s.failed.mu.Unlock()
	s.failed.stuck = true
	s.failed.stream = stream
	s.failed.size = size
}

func (s *Store) isStuck() bool {
	s.failed.mu.Lock()
	defer s.failed.mu.Unlock()
	return s.failed.stuck
}

// HasFailed reports whether a write has failed, and Writable has not passed since.
func (s *Store) HasFailed() bool {
	s.failed.mu.Lock()
	defer s.failed.mu.Unlock()
	return s.failed.stuck || s.failed.stream != ""
}

// resumeWrites restarts a JetStream that is stuck, if a write of this size to the stream would now fit.
func (s *Store) resumeWrites(ctx context.Context, stream string, size int) error {
	if !s.isStuck() {
		return nil
	}
	s.restarting.Lock()
	defer s.restarting.Unlock()
	if !s.isStuck() {
		return nil
	}
	if err := s.tryStreamWrite(stream, size); err != nil {
		return err
	}
	return s.restart(ctx, func() {})
}

// restart has JetStream read its files again, and frees the room that failed writes took. The caller holds restarting.
func (s *Store) restart(ctx context.Context, whileClosed func()) error {
	s.failed.mu.Lock()
	s.failed.stuck = true
	abandoned := s.failed.abandoned
	s.failed.mu.Unlock()

	if err := s.disk.Restart(whileClosed); err != nil {
		return NoRoom(err)
	}
	// A Clear that ran out of room may have left a stream deleted. The log's readers notice that it is empty.
	for _, stream := range []jetstream.Stream{s.log, s.objects} {
		config := stream.CachedInfo().Config
		_, err := s.js.Stream(ctx, config.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			_, err = s.js.CreateStream(ctx, config)
		}
		if err != nil {
			return unavailable("open the streams again", err)
		}
	}
	for _, sequence := range abandoned {
		_ = s.objects.DeleteMsg(ctx, sequence) // on failure it only takes up room, until Reclaim
	}

	s.failed.mu.Lock()
	defer s.failed.mu.Unlock()
	s.failed.stuck = false
	s.failed.abandoned = s.failed.abandoned[len(abandoned):]
	return nil
}

// Writable returns nil if both streams can take a write now. It recovers from a failed one if there is room again.
func (s *Store) Writable(ctx context.Context) error {
	if s.disk == nil {
		_, err := s.state(ctx, objectStream) // the log's leader is asked before each read anyway
		return err
	}
	if !s.HasFailed() {
		return TryWrite(filepath.Dir(s.disk.Dir()))
	}
	s.failed.mu.Lock()
	stream, size := s.failed.stream, s.failed.size
	s.failed.mu.Unlock()

	// The restart comes first, since what it deletes may be what fills the disk.
	if err := s.resumeWrites(ctx, logStream, 1); err != nil {
		return err
	}
	if err := s.tryStreamWrite(stream, max(size, leastRoom)); err != nil {
		return err
	}
	s.failed.mu.Lock()
	defer s.failed.mu.Unlock()
	if !s.failed.stuck {
		s.failed.stream = ""
	}
	return nil
}

// tryStreamWrite tries a write where the stream's next would go, so that it also meets a limit on the size of files.
func (s *Store) tryStreamWrite(stream string, size int) error {
	blocks := filepath.Join(s.disk.Dir(), stream, blocksFolder)
	entries, _ := os.ReadDir(blocks)
	var last int
	for _, entry := range entries {
		number, _ := strconv.Atoi(strings.TrimSuffix(entry.Name(), blockSuffix))
		last = max(last, number)
	}
	var end int64
	if info, err := os.Stat(filepath.Join(blocks, strconv.Itoa(last)+blockSuffix)); err == nil {
		end = info.Size()
	}
	return tryWrite(filepath.Dir(s.disk.Dir()), end, size)
}

// TryWrite returns ErrNoRoom unless a folder's disk takes a small file. Free space alone would not show a quota.
func TryWrite(dir string) error { return tryWrite(dir, 0, leastRoom) }

func tryWrite(dir string, offset int64, size int) error {
	file, err := os.CreateTemp(dir, "trial-")
	if err != nil {
		return NoRoom(err)
	}
	_ = os.Remove(file.Name())
	data := make([]byte, size)
	_, _ = rand.Read(data) // a file system may store zeros in no room at all
	_, err = file.WriteAt(data, offset)
	if err := errors.Join(err, file.Close()); err != nil {
		return NoRoom(err)
	}
	return nil
}
