package store

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
	"github.com/synadia-io/orbit.go/jetstreamext"

	"example.com/fpm/fault"
	"example.com/fpm/store/merkle"
)

// Append stores the entries that were last added to the tree as the next pack, under a new checkpoint.
// After nil they survive a crash. After an error they may or may not be stored, or another writer came first:
// drop the transaction and catch up with the stream.
func (s *Store) Append(
	ctx context.Context, tree *Tree, signer merkle.Signer, entries []merkle.Entry, placed []Placement,
) (merkle.Checkpoint, error) {
	head := ReadHead(tree.tx)
	checkpoint := head.Checkpoint // placements alone need no log key
	if len(entries) > 0 {
		signed, err := signer.Checkpoint(tree)
		if err != nil {
			return merkle.Checkpoint{}, err
		}
		checkpoint = signed
	}
	pack := &Pack{
		Sequence:   head.Sequence + 1,
		First:      head.Checkpoint.Size,
		Entries:    entries,
		Placements: placed,
		Checkpoint: checkpoint.Note,
	}
	if err := s.Publish(ctx, pack); err != nil {
		return merkle.Checkpoint{}, err
	}
	return checkpoint, Index(tree, []*Pack{pack}, checkpoint)
}

// ErrOvertaken means that the stream is not as long as the writer thought.
var ErrOvertaken = fault.Unavailable.Errorf("another server appended to the log first").WithCode("overtaken").
	Hintf("try again")

// Publish stores a pack, if it is the next one of the stream.
func (s *Store) Publish(ctx context.Context, pack *Pack) error {
	_, err := s.publish(ctx, logStream, logSubject, pack.marshal(), jetstream.WithExpectLastSequence(pack.Sequence-1))
	if isWrongSequence(err) {
		return ErrOvertaken
	}
	if err != nil {
		return unavailable("append to the log", err)
	}
	return nil
}

func isWrongSequence(err error) bool {
	// A cluster answers with this code if the expected sequence fails while another append is on its way.
	const appendInFlight jetstream.ErrorCode = 10164
	refusal, refused := errors.AsType[*jetstream.APIError](err)
	if !refused {
		return false
	}
	return refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence || refusal.ErrorCode == appendInFlight
}

// HasGaps reports whether the log stream lacked any message before its last when the store was opened.
func (s *Store) HasGaps() bool { return s.log.CachedInfo().State.Msgs != s.SequenceAtOpen() }

// SequenceAtOpen is how long the log stream was when the store was opened.
func (s *Store) SequenceAtOpen() uint64 { return s.log.CachedInfo().State.LastSeq }

// LastSequence asks the stream how long it is.
func (s *Store) LastSequence(ctx context.Context) (uint64, error) {
	state, err := s.state(ctx, logStream)
	s.cluster.note(err)
	return state.LastSeq, err
}

// ReadPacks returns packs from first up to at most last: one at least, and about a megabyte.
func (s *Store) ReadPacks(ctx context.Context, first, last uint64) ([]*Pack, error) {
	read, err := s.readBatch(ctx, first, last)
	if err == nil || s.cluster == nil {
		return read, err
	}
	// The replica that answered may lag or be damaged, so ask the others for the first message.
	data, err := s.message(ctx, s.log, first)
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, damaged("log message %d is missing or unreadable on every replica", first)
	}
	if err != nil {
		return nil, unavailable("read the log", err)
	}
	pack, err := parsePack(first, data)
	if err != nil {
		return nil, damaged("log message %d: %v", first, err)
	}
	return []*Pack{pack}, nil
}

// maxBatch is the most messages that one read asks for.
const maxBatch = 1000

func (s *Store) readBatch(ctx context.Context, first, last uint64) ([]*Pack, error) {
	s.restarting.RLock()
	defer s.restarting.RUnlock()
	if s.cluster != nil {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, clusterTimeout)
		defer cancel()
	}
	messages, err := jetstreamext.GetBatch(ctx, s.js, logStream, int(min(last-first+1, maxBatch)),
		jetstreamext.GetBatchSeq(first), jetstreamext.GetBatchMaxBytes(packSize))
	if err != nil {
		return nil, unavailable("read the log", err)
	}
	var read []*Pack
	for message, err := range messages {
		if err != nil && !errors.Is(err, jetstreamext.ErrNoMessages) {
			return nil, unavailable("read the log", err)
		}
		if err != nil || message.Sequence != first+uint64(len(read)) {
			break
		}
		pack, err := parsePack(message.Sequence, message.Data)
		if err != nil {
			return nil, damaged("log message %d: %v", message.Sequence, err)
		}
		read = append(read, pack)
	}
	if len(read) > 0 {
		return read, nil
	}
	if ctx.Err() != nil {
		return nil, unavailable("read the log", ctx.Err())
	}
	return nil, damaged("log message %d is missing or unreadable", first)
}

// IsUnfinished reports whether the log is empty, or is what a restore left that was cut short.
func (s *Store) IsUnfinished(ctx context.Context) bool {
	last, err := s.LastSequence(ctx)
	if err != nil {
		return false
	}
	if last == 0 {
		return true
	}
	packs, err := s.ReadPacks(ctx, last, last)
	return err == nil && len(packs[0].Checkpoint) == 0
}
