package store

import (
	"bytes"
	"encoding/binary"
	"errors"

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

	recordHeader = 1 + 4
	pieceHeader  = 32 + 8 + 8
	extentSize   = 8 + 4 + 4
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
// never reads the object stream. Nothing rests on it: what is read is hashed. With no extents, it says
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
	size := 1024 + 64*len(p.Placements)
	for _, entry := range p.Entries {
		size += recordHeader + merkle.LeafSize + len(entry.Bundle)
	}
	b := append(make([]byte, 0, size), logMagic...)
	b = binary.BigEndian.AppendUint64(appendHeader(b, tagFirst, 8), uint64(p.First))
	for _, entry := range p.Entries {
		b = append(entry.Leaf.AppendTo(appendHeader(b, tagEntry, merkle.LeafSize+len(entry.Bundle))), entry.Bundle...)
	}
	for _, placement := range p.Placements {
		b = append(appendHeader(b, tagPlacement, 32+extentSize*len(placement.Extents)), placement.Object[:]...)
		for _, extent := range placement.Extents {
			b = binary.BigEndian.AppendUint64(b, extent.Sequence)
			b = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(b, extent.Offset), extent.Length)
		}
	}
	return append(appendHeader(b, tagCheckpoint, len(p.Checkpoint)), p.Checkpoint...)
}

// parsePack returns a pack that shares memory with data.
func parsePack(sequence uint64, data []byte) (*Pack, error) {
	rest, ok := bytes.CutPrefix(data, []byte(logMagic))
	p := &Pack{Sequence: sequence, First: -1}
	for ok && len(rest) >= recordHeader {
		tag, length := rest[0], int64(binary.BigEndian.Uint32(rest[1:]))
		if rest = rest[recordHeader:]; length > int64(len(rest)) {
			return nil, errPack
		}
		ok, rest = p.addRecord(tag, rest[:length:length]), rest[length:]
	}
	if !ok || len(rest) != 0 || p.Checkpoint == nil {
		return nil, errPack
	}
	return p, nil
}

func (p *Pack) addRecord(tag byte, body []byte) bool {
	switch {
	case tag == tagFirst && p.First < 0 && len(body) == 8:
		p.First = int64(binary.BigEndian.Uint64(body))
	case p.First < 0 || p.Checkpoint != nil:
		return false
	case tag == tagEntry:
		leaf, err := merkle.ParseLeaf(body)
		if err != nil {
			return false
		}
		p.Entries = append(p.Entries, merkle.Entry{Index: p.End(), Leaf: leaf, Bundle: body[merkle.LeafSize:]})
	case tag == tagPlacement && len(body) >= 32 && (len(body)-32)%extentSize == 0:
		placement := Placement{Object: digest.Digest(body[:32])}
		for b := body[32:]; len(b) > 0; b = b[extentSize:] {
			placement.Extents = append(placement.Extents, Extent{
				Sequence: binary.BigEndian.Uint64(b), Offset: binary.BigEndian.Uint32(b[8:]), Length: binary.BigEndian.Uint32(b[12:]),
			})
		}
		p.Placements = append(p.Placements, placement)
	case tag == tagCheckpoint:
		p.Checkpoint = body
	default:
		return false
	}
	return true
}

// End is the size of the log after this pack.
func (p *Pack) End() int64 { return p.First + int64(len(p.Entries)) }

// Next fills the pack that follows this one, and returns what did not fit.
func (p *Pack) Next(entries []merkle.Entry, placed []Placement) (*Pack, []merkle.Entry, []Placement) {
	next, size := &Pack{Sequence: p.Sequence + 1, First: p.End()}, 0
	for ; len(entries) > 0 && size < packSize; entries = entries[1:] {
		next.Entries, size = append(next.Entries, entries[0]), size+len(entries[0].Bundle)
	}
	for ; len(placed) > 0 && size < packSize; placed = placed[1:] {
		next.Placements, size = append(next.Placements, placed[0]), size+recordHeader+32+extentSize*len(placed[0].Extents)
	}
	return next, entries, placed
}
