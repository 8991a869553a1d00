package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/binary"
	"errors"
	"io"
	"path/filepath"
	"slices"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/fpm/digest"
	"example.com/fpm/internal/durable"
	"example.com/fpm/internal/kv"
)

// Traces is where pieces of some objects lie, also those that no placement refers to.
type Traces struct {
	// Messages has all the objects in each message that holds such a piece, by its sequence.
	Messages map[uint64][]digest.Digest
	// Files are those that hold one. They are known only on a Disk.
	Files []string

	objects map[digest.Digest]bool
	clean   map[string]bool // blocks that hold none
}

// Search reads all that is stored: the files on a Disk, and otherwise the messages.
// The caller sees to it that nobody stores these objects any more.
func (s *Store) Search(ctx context.Context, objects map[digest.Digest]bool) (*Traces, error) {
	if s.disk != nil {
		return searchFiles(ctx, s.disk.Dir(), objects, map[string]bool{})
	}
	state, err := s.state(ctx, objectStream, jetstream.WithDeletedDetails(true))
	if err != nil {
		return nil, err
	}
	found := &Traces{Messages: map[uint64][]digest.Digest{}, objects: objects}
	for sequence := max(state.FirstSeq, 1); sequence <= state.LastSeq; sequence++ {
		if _, deleted := slices.BinarySearch(state.Deleted, sequence); deleted {
			continue
		}
		message, err := s.message(ctx, s.objects, sequence)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			continue
		}
		if err != nil {
			return nil, unavailable("read the files", err)
		}
		if inside, _ := objectsIn(message); hasAny(inside, objects) {
			found.Messages[sequence] = inside
		}
	}
	return found, nil
}

// objectsIn lists the objects that a message has pieces of, and reports whether it is all in the form of a pack.
func objectsIn(pack []byte) (objects []digest.Digest, whole bool) {
	rest, whole := bytes.CutPrefix(pack, []byte(objectMagic))
	for whole && len(rest) > 0 {
		if len(rest) < recordHeader+pieceHeader || rest[0] != tagPiece {
			return objects, false
		}
		objects = append(objects, digest.Digest(rest[recordHeader:]))
		length := recordHeader + int64(binary.BigEndian.Uint32(rest[1:]))
		if length > int64(len(rest)) {
			return objects, false
		}
		rest = rest[length:]
	}
	return objects, whole
}

func hasAny(inside []digest.Digest, objects map[digest.Digest]bool) bool {
	return slices.ContainsFunc(inside, func(object digest.Digest) bool { return objects[object] })
}

// Erase destroys what Search found. The caller has first stored again the other objects in those messages.
//
// On a Disk, nil means that the files were read again and hold no piece. After an error, found.Files are those that
// may still hold one. In a cluster, nil means only that the nodes were made to erase them.
func (s *Store) Erase(ctx context.Context, found *Traces) error {
	if s.disk == nil {
		return s.eraseOnNodes(ctx, found)
	}
	if err := s.eraseOnDisk(ctx, found); err != nil {
		return err
	}
	// JetStream renames a block that it has written again, and does not sync the name.
	return durable.SyncDir(filepath.Join(s.disk.Dir(), objectStream, blocksFolder))
}

// eraseOnDisk first asks JetStream to overwrite the messages, which holds up no other request. That is not always
// enough: JetStream marks a message as deleted before it overwrites it, and after a crash between the two it never
// comes back to it. So whatever is left is then cut out of its block.
func (s *Store) eraseOnDisk(ctx context.Context, found *Traces) error {
	if len(found.Files) == 0 {
		return nil
	}
	if err := s.resumeWrites(ctx, objectStream, 1); err != nil {
		return err
	}
	for sequence := range found.Messages {
		s.overwrite(ctx, sequence)
	}
	if err := s.searchAgain(ctx, found); err != nil || len(found.Files) == 0 {
		return err
	}
	if err := s.cutFromBlocks(ctx, found); err != nil {
		return err
	}
	if err := s.searchAgain(ctx, found); err != nil || len(found.Files) == 0 {
		return err
	}
	return errors.New("they are still there after the files were written again")
}

// overwrite leaves it to the next search to tell whether it worked.
func (s *Store) overwrite(ctx context.Context, sequence uint64) {
	s.restarting.RLock()
	defer s.restarting.RUnlock()
	if err := s.objects.SecureDeleteMsg(ctx, sequence); err != nil {
		s.noteFailure(objectStream, 0)
	}
}

func (s *Store) searchAgain(ctx context.Context, found *Traces) error {
	left, err := searchFiles(ctx, s.disk.Dir(), found.objects, found.clean)
	if err != nil {
		return err
	}
	*found = *left
	return nil
}

func (s *Store) cutFromBlocks(ctx context.Context, found *Traces) error {
	// If the stream's last message were cut out, a later one would get its number, and with that its mark of deletion.
	if _, err := s.putFiller(ctx, 1, 1); err != nil {
		return err
	}
	s.restarting.Lock()
	defer s.restarting.Unlock()
	var failure error
	err := s.restart(ctx, func() {
		for _, path := range found.Files {
			failure = errors.Join(failure, cutOut(s.disk.Dir(), path, found.objects))
		}
	})
	if failure != nil {
		return NoRoom(failure)
	}
	return err
}

// raftFiller is the number of full messages that push all earlier ones out of the nodes' Raft logs. A node compacts
// its log each time that it passes 8 MiB, and is sure to drop only whole files of 4 MiB. The first time may come too
// early for that, so this covers two.
const raftFiller = 20

func (s *Store) eraseOnNodes(ctx context.Context, found *Traces) error {
	for sequence := range found.Messages {
		err := s.objects.SecureDeleteMsg(ctx, sequence)
		if err == nil {
			continue
		}
		// Another server may have come first.
		_, readErr := s.message(ctx, s.objects, sequence)
		if !errors.Is(readErr, jetstream.ErrMsgNotFound) {
			return unavailable("erase a file", err)
		}
	}
	filler, err := s.putFiller(ctx, raftFiller, packSize)
	for _, sequence := range filler {
		_ = s.objects.DeleteMsg(ctx, sequence) // on failure it only takes up room, until Reclaim
	}
	return err
}

// putFiller stores messages of random bytes, which no placement refers to and which a Raft log cannot compress.
func (s *Store) putFiller(ctx context.Context, messages, size int) (sequences []uint64, _ error) {
	data := make([]byte, size)
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }
	for range messages {
		_, _ = rand.Read(data)
		placed, err := s.put(ctx, []Object{{Digest: digest.Of(data), Size: int64(size), Open: open}})
		if err != nil {
			return sequences, err
		}
		sequences = append(sequences, placed[0].Extents[0].Sequence)
	}
	return sequences, nil
}

// erasures has the number of redactions whose erasure was finished. It is lost with the index, and only saves a search.
var erasures = kv.Scattered("erasures", kv.Int[int64])

// Erased returns the number that NoteErased was last given.
func Erased(tx *kv.Tx) int64 {
	count, _ := erasures.Get(tx, onlyKey)
	return count
}

// NoteErased records that the erasure of the log's first redactions is finished.
func NoteErased(tx *kv.Tx, redactions int64) { erasures.Put(tx, onlyKey, redactions) }
