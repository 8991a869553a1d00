package servertest

import (
	"context"
	"fmt"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/projections"
	"example.com/fpm/projections/replay"
	"example.com/fpm/signing"
	"example.com/fpm/store"
	"example.com/fpm/store/blob"
	"example.com/fpm/store/merkle"
)

// Log stands in for storage: the log stream with no second copy, and files in memory.
type Log struct {
	// Files are the stored files, by their SHA-256. One that is deleted here is lost.
	Files map[digest.Digest][]byte

	rig     *Rig
	streams *store.Store
	ctx     context.Context
}

// NewLog makes an empty log.
func (r *Rig) NewLog() *Log {
	r.tb.Helper()
	streams, err := store.Create(r.Workers.Context(), r.Conn, false)
	r.Check(err)
	return &Log{Files: map[digest.Digest][]byte{}, rig: r, streams: streams, ctx: r.Workers.Context()}
}

// StartedLog makes a log with the genesis and the enrolments.
func (r *Rig) StartedLog() *Log {
	r.tb.Helper()
	log := r.NewLog()
	r.Commit(log, r.Genesis)
	for _, enrolment := range r.Enrolments() {
		r.Commit(log, enrolment)
	}
	return log
}

// Submit logs Lab's submission, with no inspection, and keeps its files.
func (l *Log) Submit(files []blob.File) *events.Event {
	l.rig.tb.Helper()
	var placed []store.Placement
	for _, file := range files {
		content, err := file.Bytes(file.Size)
		l.rig.Check(err)
		l.Files[file.SHA256] = content
		placed = append(placed, store.Placement{Object: file.SHA256, Extents: []store.Extent{{}}})
	}
	signed := l.rig.Submission(files)
	l.rig.Commit(l, signed, placed...)
	return signed.Event
}

// Append adds a pack to the stream.
func (l *Log) Append(
	state *projections.State, signer merkle.Signer, entries []merkle.Entry, placed []store.Placement,
) (merkle.Checkpoint, error) {
	return l.streams.Append(l.ctx, state.Tree, signer, entries, placed)
}

// Discard does nothing.
func (*Log) Discard([]store.Placement) {}

// LastSequence asks the stream where it ends.
func (l *Log) LastSequence() (uint64, error) { return l.streams.LastSequence(l.ctx) }

// Follow folds in the packs up to a sequence, and trusts their checkpoints.
func (l *Log) Follow(last uint64) error {
	return l.rig.Projections.DB.Update(func(tx *kv.Tx) error {
		state := projections.Open(tx)
		for sequence := store.ReadHead(tx).Sequence + 1; sequence <= last; sequence++ {
			if err := l.fold(state, sequence); err != nil {
				return err
			}
		}
		return nil
	})
}

func (l *Log) fold(state *projections.State, sequence uint64) error {
	packs, err := l.streams.ReadPacks(l.ctx, sequence, sequence)
	if err != nil {
		return err
	}
	for _, entry := range packs[0].Entries {
		event, err := replay.Open(entry, signing.Reopen)
		if err != nil {
			return err
		}
		if err := state.Replay(entry, event); err != nil {
			return err
		}
	}
	checkpoint, err := merkle.Claimed(packs[0].Checkpoint)
	if err != nil {
		return err
	}
	return store.Index(state.Tree, packs, checkpoint)
}

// Genesis returns the bundle of the first event.
func (l *Log) Genesis() []byte { return l.rig.Genesis.Bundle }

// ID returns the archive's id.
func (l *Log) ID() digest.Digest { return l.rig.Genesis.Event.ID }

// Entries returns the first entry of a range, in a log with one event in each pack.
func (l *Log) Entries(ctx context.Context, from, _ int64) ([]merkle.Entry, error) {
	packs, err := l.streams.ReadPacks(ctx, uint64(from+1), uint64(from+1))
	if err != nil {
		return nil, fmt.Errorf("read entry %d: %w", from, err)
	}
	return packs[0].Entries, nil
}

// Holds says yes, so that a file which is not in Files counts as lost.
func (*Log) Holds(digest.Digest) bool { return true }

// Object returns one of Files.
func (l *Log) Object(_ context.Context, object digest.Digest) (*blob.Blob, error) {
	content, found := l.Files[object]
	if !found {
		return nil, fault.Integrity.Errorf("the file %s is lost", object)
	}
	return blob.FromBytes(content), nil
}

// File returns one of Files.
func (l *Log) File(ctx context.Context, file events.Subject) (*blob.Blob, error) {
	return l.Object(ctx, file.Digest.SHA256)
}
