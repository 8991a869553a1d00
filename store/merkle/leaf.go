// Package merkle has the leaves of the log, its signed checkpoints, and the witnesses that a client insists on. It does no I/O.
package merkle

import (
	"encoding/binary"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
)

const (
	leafVersion = 1
	// LeafSize is the length of an encoded leaf.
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

// AppendTo encodes the leaf.
func (l Leaf) AppendTo(b []byte) []byte {
	b = append(append(append(b, leafVersion), l.Event[:]...), l.Bundle[:]...)
	return binary.BigEndian.AppendUint64(b, uint64(l.Time))
}

// Hash is the RFC 6962 leaf hash.
func (l Leaf) Hash() tlog.Hash { return tlog.RecordHash(l.AppendTo(make([]byte, 0, LeafSize))) }

// ParseLeaf reads the leaf at the start of b.
func ParseLeaf(b []byte) (Leaf, error) {
	if len(b) < LeafSize || b[0] != leafVersion {
		return Leaf{}, fault.Integrity.Errorf("a leaf is cut short or has an unknown version")
	}
	return Leaf{Event: digest.Digest(b[1:33]), Bundle: digest.Digest(b[33:65]), Time: int64(binary.BigEndian.Uint64(b[65:]))}, nil
}
