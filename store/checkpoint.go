package store

import (
	"crypto/ed25519"

	"github.com/transparency-dev/formats/log"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/internal/fault"
)

// Checkpoint is the log's size and Merkle root, with the signed note that states them.
type Checkpoint struct {
	Size int64
	Root digest.Digest
	Note []byte
}

// Origin is the first line of an archive's checkpoints, and the name of its log key.
func Origin(archive digest.Digest) string { return "fpm/" + archive.String() }

// Verifier opens the checkpoints of one archive.
type Verifier struct{ note.Verifier }

// NewVerifier takes the log key from the archive's genesis event.
func NewVerifier(archive digest.Digest, logKey ed25519.PublicKey) (Verifier, error) {
	encoded, err := note.NewEd25519VerifierKey(Origin(archive), logKey)
	if err != nil {
		return Verifier{}, err
	}
	verifier, err := note.NewVerifier(encoded)
	return Verifier{verifier}, err
}

// Open checks a checkpoint's signature.
func (v Verifier) Open(signed []byte) (Checkpoint, error) {
	parsed, _, _, err := log.ParseCheckpoint(signed, v.Name(), v.Verifier)
	if err != nil || len(parsed.Hash) != len(digest.Digest{}) || int64(parsed.Size) < 1 {
		return Checkpoint{}, fault.Integrity.Errorf("a checkpoint is damaged or not signed by the log key of %s", v.Name()).
			Hintf("%s", damageHint)
	}
	return Checkpoint{Size: int64(parsed.Size), Root: digest.Digest(parsed.Hash), Note: signed}, nil
}

// Signer makes the checkpoints of one archive.
type Signer struct {
	Verifier
	Key interface {
		Sign(message []byte) ([]byte, error)
	}
}

// Sign implements note.Signer.
func (s Signer) Sign(message []byte) ([]byte, error) { return s.Key.Sign(message) }

func (s Signer) checkpoint(size int64, root digest.Digest) (Checkpoint, error) {
	text := log.Checkpoint{Origin: s.Name(), Size: uint64(size), Hash: root[:]}.Marshal()
	signed, err := note.Sign(&note.Note{Text: string(text)}, s)
	return Checkpoint{Size: size, Root: root, Note: signed}, err
}

// Includes reports whether the proof places the leaf at index in this checkpoint's tree.
func (c Checkpoint) Includes(index int64, leaf Leaf, proof tlog.RecordProof) bool {
	return tlog.CheckRecord(proof, c.Size, tlog.Hash(c.Root), index, leaf.Hash()) == nil
}

// Extends reports whether the proof shows that the earlier tree is a prefix of this one.
func (c Checkpoint) Extends(earlier Checkpoint, proof tlog.TreeProof) bool {
	return tlog.CheckTree(proof, c.Size, tlog.Hash(c.Root), earlier.Size, tlog.Hash(earlier.Root)) == nil
}
