package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/store/merkle"
)

// A pack is one stream message: a magic string, then records of a tag byte, a 4-byte length and a body.
const (
	logMagic    = "FPML\x01"
	objectMagic = "FPMO\x01"

	tagFirst      = 'F' // the index of the pack's first entry
	tagEntry      = 'E' // a leaf and its bundle
	tagPlacement  = 'O' // where an object lies in the object stream
	tagCheckpoint = 'C' // the signed note for the log up to the end of the pack
	tagPiece      = 'P' // an object's digest and size, an offset, and its bytes from there

	digestSize   = 32
	indexSize    = 8
	recordHeader = 1 + 4              // tag, length
	pieceHeader  = digestSize + 8 + 8 // object, its size, offset
	extentSize   = 8 + 4 + 4          // sequence, offset, length
)

// Pack is one message of the log stream.
type Pack struct {
	Sequence   uint64
	First      int64
	Entries    []merkle.Entry
	Placements []Placement
	Checkpoint []byte // empty in all but the last pack of a restored log
}

// Placement says where an object's bytes are. The log carries it, outside the Merkle tree, so that a rebuild
// never reads the object stream. It need not be trusted: what is read is hashed. With no extents, it says
// that the bytes have been erased.
type Placement struct {
	Object  digest.Digest
	Extents []Extent
	shared  bool // its messages also hold what another caller stored
}

// Extent is a range of bytes in one message of the object stream.
type Extent struct {
	Sequence       uint64
	Offset, Length uint32
}

var errPack = errors.New("it is not a well-formed pack")

func appendHeader(b []byte, tag byte, length int) []byte {
	return binary.BigEndian.AppendUint32(append(b, tag), uint32(length))
}

func (p *Pack) marshal() []byte {
	size := len(logMagic) + recordHeader + indexSize + recordHeader + len(p.Checkpoint)
	for _, entry := range p.Entries {
		size += recordHeader + merkle.LeafSize + len(entry.Bundle)
	}
	for _, placement := range p.Placements {
		size += recordHeader + placement.bodySize()
	}
	b := append(make([]byte, 0, size), logMagic...)
	b = appendHeader(b, tagFirst, indexSize)
	b = binary.BigEndian.AppendUint64(b, uint64(p.First))
	for _, entry := range p.Entries {
		b = appendHeader(b, tagEntry, merkle.LeafSize+len(entry.Bundle))
		b = entry.Leaf.AppendTo(b)
		b = append(b, entry.Bundle...)
	}
	for _, placement := range p.Placements {
		b = appendHeader(b, tagPlacement, placement.bodySize())
		b = append(b, placement.Object[:]...)
		for _, extent := range placement.Extents {
			b = binary.BigEndian.AppendUint64(b, extent.Sequence)
			b = binary.BigEndian.AppendUint32(b, extent.Offset)
			b = binary.BigEndian.AppendUint32(b, extent.Length)
		}
	}
	b = appendHeader(b, tagCheckpoint, len(p.Checkpoint))
	return append(b, p.Checkpoint...)
}

// bodySize is the length of the placement's record, without its header.
func (p Placement) bodySize() int { return digestSize + extentSize*len(p.Extents) }

// parsePack returns a pack that shares memory with data.
func parsePack(sequence uint64, data []byte) (*Pack, error) {
	rest, found := bytes.CutPrefix(data, []byte(logMagic))
	if !found {
		return nil, errPack
	}
	p := &Pack{Sequence: sequence, First: -1}
	for len(rest) >= recordHeader {
		tag := rest[0]
		length := int64(binary.BigEndian.Uint32(rest[1:]))
		rest = rest[recordHeader:]
		if length > int64(len(rest)) {
			return nil, errPack
		}
		if err := p.addRecord(tag, rest[:length:length]); err != nil {
			return nil, err
		}
		rest = rest[length:]
	}
	if len(rest) != 0 || p.Checkpoint == nil {
		return nil, errPack
	}
	return p, nil
}

// addRecord insists that the first index comes first, and the checkpoint last.
func (p *Pack) addRecord(tag byte, body []byte) error {
	switch {
	case tag == tagFirst && p.First < 0 && len(body) == indexSize:
		p.First = int64(binary.BigEndian.Uint64(body))
	case p.First < 0 || p.Checkpoint != nil:
		return errPack
	case tag == tagEntry:
		leaf, err := merkle.ParseLeaf(body)
		if err != nil {
			return errPack
		}
		p.Entries = append(p.Entries, merkle.Entry{Index: p.End(), Leaf: leaf, Bundle: body[merkle.LeafSize:]})
	case tag == tagPlacement && len(body) >= digestSize && (len(body)-digestSize)%extentSize == 0:
		p.Placements = append(p.Placements, parsePlacement(body))
	case tag == tagCheckpoint:
		p.Checkpoint = body
	default:
		return errPack
	}
	return nil
}

func parsePlacement(body []byte) Placement {
	placement := Placement{Object: digest.Digest(body[:digestSize])}
	for b := range slices.Chunk(body[digestSize:], extentSize) {
		placement.Extents = append(placement.Extents, Extent{
			Sequence: binary.BigEndian.Uint64(b),
			Offset:   binary.BigEndian.Uint32(b[8:]),
			Length:   binary.BigEndian.Uint32(b[12:]),
		})
	}
	return placement
}

// End is the size of the log after this pack.
func (p *Pack) End() int64 { return p.First + int64(len(p.Entries)) }

// Next fills the pack that follows this one, and returns what did not fit.
func (p *Pack) Next(entries []merkle.Entry, placed []Placement) (*Pack, []merkle.Entry, []Placement) {
	next := &Pack{Sequence: p.Sequence + 1, First: p.End()}
	size := 0
	for len(entries) > 0 && size < packSize {
		next.Entries = append(next.Entries, entries[0])
		size += len(entries[0].Bundle)
		entries = entries[1:]
	}
	for len(placed) > 0 && size < packSize {
		next.Placements = append(next.Placements, placed[0])
		size += recordHeader + placed[0].bodySize()
		placed = placed[1:]
	}
	return next, entries, placed
}
