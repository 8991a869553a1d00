package store

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"example.com/fpm/digest"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/parallel"
)

// packSize is the most object bytes in one message. Larger messages overrun a stream's intake queue.
const packSize = PieceSize

// PieceSize is the size of each piece of an object but its last.
const PieceSize = 1 << 20

// maxSmallPut is the most bytes of a put that shares its message with other callers.
const maxSmallPut = packSize / 4

// Object is content to store.
type Object struct {
	Digest digest.Digest
	Size   int64
	Open   func() (io.ReadCloser, error)
}

// PutObjects writes the objects, small ones together and large ones in pieces. They become part of the archive
// when their placements are appended to the log. A crash before that leaves messages that nothing refers to.
func (s *Store) PutObjects(ctx context.Context, objects []Object) ([]Placement, error) {
	var size int64
	for _, object := range objects {
		size += object.Size
	}
	if size == 0 || size > maxSmallPut {
		return s.put(ctx, objects)
	}
	own := &put{objects: objects}
	s.small.mu.Lock()
	s.small.waiting = append(s.small.waiting, own)
	s.small.mu.Unlock()
	_, _ = s.small.rounds.Join(func() (struct{}, error) {
		s.putWaiting(ctx)
		return struct{}{}, nil
	})
	return own.placed, own.err
}

// smallPuts that come while a message is being synced share the next one.
type smallPuts struct {
	mu      sync.Mutex // guards waiting
	waiting []*put
	rounds  parallel.Rounds[struct{}]
}

type put struct {
	objects []Object
	placed  []Placement
	err     error
}

func (s *Store) putWaiting(ctx context.Context) {
	s.small.mu.Lock()
	puts := s.small.waiting
	s.small.waiting = nil
	s.small.mu.Unlock()
	var objects []Object
	for _, p := range puts {
		objects = append(objects, p.objects...)
	}
	placed, err := s.put(ctx, objects)
	for i := range placed {
		placed[i].shared = len(puts) > 1
	}
	for _, p := range puts {
		if err != nil {
			p.err = err
			continue
		}
		p.placed = slices.Clip(placed[:len(p.objects)])
		placed = placed[len(p.objects):]
	}
}

func (s *Store) put(ctx context.Context, objects []Object) ([]Placement, error) {
	w := &packWriter{store: s, placed: make([]Placement, len(objects))}
	if err := w.writeAll(ctx, objects); err != nil {
		s.Discard(context.WithoutCancel(ctx), w.placed)
		return nil, unavailable("store the files", err)
	}
	return w.placed, nil
}

// packWriter fills messages of the object stream with pieces.
type packWriter struct {
	store  *Store
	placed []Placement
	pack   []byte
	pieces []piece // in pack
}

type piece struct {
	object int
	extent Extent
}

func (w *packWriter) writeAll(ctx context.Context, objects []Object) error {
	for i, object := range objects {
		if err := w.add(ctx, i, object); err != nil {
			return err
		}
	}
	return w.flush(ctx)
}

// add writes object number i. An empty one still gets a piece.
func (w *packWriter) add(ctx context.Context, i int, object Object) error {
	content, err := object.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	w.placed[i].Object = object.Digest
	for offset := int64(0); offset == 0 || offset < object.Size; offset += packSize {
		length := int(min(packSize, object.Size-offset))
		if len(w.pack)+length > packSize {
			if err := w.flush(ctx); err != nil {
				return err
			}
		}
		if len(w.pack) == 0 {
			w.pack = append(w.pack, objectMagic...)
		}
		w.pack = appendHeader(w.pack, tagPiece, pieceHeader+length)
		w.pack = append(w.pack, object.Digest[:]...)
		w.pack = binary.BigEndian.AppendUint64(w.pack, uint64(object.Size))
		w.pack = binary.BigEndian.AppendUint64(w.pack, uint64(offset))
		start := len(w.pack)
		w.pack = append(w.pack, make([]byte, length)...)
		if _, err := io.ReadFull(content, w.pack[start:]); err != nil {
			return err
		}
		w.pieces = append(w.pieces, piece{object: i, extent: Extent{Offset: uint32(start), Length: uint32(length)}})
	}
	return nil
}

func (w *packWriter) flush(ctx context.Context) error {
	if len(w.pieces) == 0 {
		return nil
	}
	ack, err := w.store.publish(ctx, objectStream, objectSubject, w.pack)
	if err != nil {
		return err
	}
	for _, p := range w.pieces {
		p.extent.Sequence = ack.Sequence
		w.placed[p.object].Extents = append(w.placed[p.object].Extents, p.extent)
	}
	w.pack = w.pack[:0]
	w.pieces = w.pieces[:0]
	return nil
}

// Discard deletes what PutObjects wrote, except in shared messages.
// The placements must never have been offered to the log.
func (s *Store) Discard(ctx context.Context, placed []Placement) {
	var sequences []uint64
	for _, placement := range placed {
		for _, extent := range placement.Extents {
			if !placement.shared {
				sequences = append(sequences, extent.Sequence)
			}
		}
	}
	deleteAll := func() {
		for _, sequence := range slices.Compact(sequences) {
			s.deleteOrAbandon(ctx, sequence)
		}
	}
	// A cluster's nodes write a whole block again for each message, and the log's writer must not wait for that.
	if s.cluster != nil && len(sequences) > 0 {
		go deleteAll()
		return
	}
	deleteAll()
}

// Locate returns where an object is, if the archive holds it.
func Locate(tx *kv.Tx, object digest.Digest) (Placement, bool) {
	extents, found := placements.Get(tx, object[:])
	return Placement{Object: object, Extents: extents}, found
}

// ReadExtent returns one piece of an object, unchecked. The caller hashes the whole before it uses any of it.
func (s *Store) ReadExtent(ctx context.Context, p Placement, i int) ([]byte, error) {
	extent := p.Extents[i]
	if extent.Sequence == 0 {
		return nil, damaged("the stored file %s is lost", p.Object)
	}
	message, err := s.message(ctx, s.objects, extent.Sequence)
	if err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
		return nil, unavailable("read a file", err)
	}
	if err != nil || !extent.isPieceOf(p.Object, message) {
		return nil, damaged("the stored file %s is missing or unreadable", p.Object)
	}
	return slices.Clip(message[extent.Offset:extent.end()]), nil
}

func (e Extent) end() int64 { return int64(e.Offset) + int64(e.Length) }

// isPieceOf reports whether the extent lies in the message, after a header that names the object. A stream that has
// lost its tail gives the same sequences to other messages.
func (e Extent) isPieceOf(object digest.Digest, message []byte) bool {
	if e.Offset < pieceHeader || e.end() > int64(len(message)) {
		return false
	}
	return digest.Digest(message[e.Offset-pieceHeader:]) == object
}

// IsIntact reports whether the stored bytes still have their digest.
func (s *Store) IsIntact(ctx context.Context, p Placement) bool {
	hash := sha256.New()
	for i := range p.Extents {
		data, err := s.ReadExtent(ctx, p, i)
		if err != nil {
			return false
		}
		hash.Write(data)
	}
	return digest.Digest(hash.Sum(nil)) == p.Object
}

// Size is the object's length in bytes.
func (p Placement) Size() (size int64) {
	for _, extent := range p.Extents {
		size += int64(extent.Length)
	}
	return size
}
