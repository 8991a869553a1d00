// Package merkle has the leaves of the log, its signed checkpoints, and the witnesses that a client insists on.
// It does no I/O.
package merkle

import (
	"encoding/binary"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
)

const (
	leafVersion = 1

	// Where the fields of an encoded leaf start, after its version.
	eventOffset  = 1
	bundleOffset = eventOffset + len(digest.Digest{})
	timeOffset   = bundleOffset + len(digest.Digest{})

	// LeafSize is the length of an encoded leaf: its version, two digests and the time.
	LeafSize = 1 + 32 + 32 + 8
)

// Leaf is what the Merkle tree commits to for one event.
type Leaf struct {
	Event  digest.Digest // SHA-256 of the statement
	Bundle digest.Digest // SHA-256 of the stored bundle
	Time   int64         // the log's clock in Unix milliseconds
}

// Entry is one place in the log.
type Entry struct {
	Index  int64
	Leaf   Leaf
	Bundle []byte
}

// IsWhole reports whether the bundle is the one that the leaf commits to.
func (e Entry) IsWhole() bool { return digest.Of(e.Bundle) == e.Leaf.Bundle }

// Logged is an event with its place in the log.
type Logged struct {
	*events.Event
	Entry Entry
}

// AppendTo encodes the leaf.
func (l Leaf) AppendTo(b []byte) []byte {
	b = append(b, leafVersion)
	b = append(b, l.Event[:]...)
	b = append(b, l.Bundle[:]...)
	return binary.BigEndian.AppendUint64(b, uint64(l.Time))
}

// Hash is the RFC 6962 leaf hash.
func (l Leaf) Hash() tlog.Hash { return tlog.RecordHash(l.AppendTo(make([]byte, 0, LeafSize))) }

// ParseLeaf reads the leaf at the start of b.
func ParseLeaf(b []byte) (Leaf, error) {
	if len(b) < LeafSize || b[0] != leafVersion {
		return Leaf{}, fault.Integrity.Errorf("a leaf is cut short or has an unknown version")
	}
	return Leaf{
		Event:  digest.Digest(b[eventOffset:bundleOffset]),
		Bundle: digest.Digest(b[bundleOffset:timeOffset]),
		Time:   int64(binary.BigEndian.Uint64(b[timeOffset:])),
	}, nil
}
