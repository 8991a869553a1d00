package merkle

import (
	"bytes"
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"slices"

	"github.com/transparency-dev/formats/log"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/signing"
)

// Checkpoint is the log's size and Merkle root, with the signed note that states them.
type Checkpoint struct {
	Size int64
	Root digest.Digest
	Note []byte
}

// Origin is the first line of an archive's checkpoints, and the name of its log key.
func Origin(archive digest.Digest) string { return "fpm/" + archive.String() }

// Verifier opens what the log keys of one archive have signed.
type Verifier struct {
	origin string
	keys   []logKey
}

type logKey struct {
	note.Verifier
	from    int64
	encoded string
}

// NewVerifier starts with no key.
func NewVerifier(archive digest.Digest) Verifier { return Verifier{origin: Origin(archive)} }

// VerifierOf opens the checkpoints of an archive that has had these log keys.
func VerifierOf(archive digest.Digest, keys []events.LogKey) (Verifier, error) {
	verifier := NewVerifier(archive)
	if len(keys) == 0 {
		return verifier, fault.Integrity.Errorf("the log has no genesis event").Hintf("restore the archive from a mirror")
	}
	for _, key := range keys {
		public, err := signing.DecodeLogKey(key.Key)
		if err != nil {
			return verifier, fault.From(err, fault.Integrity)
		}
		verifier, err = verifier.With(key.From, public)
		if err != nil {
			return verifier, fault.From(err, fault.Integrity)
		}
	}
	return verifier, nil
}

// With adds the key that takes over with the event at an index.
func (v Verifier) With(from int64, key ed25519.PublicKey) (Verifier, error) {
	encoded, err := note.NewEd25519VerifierKey(v.origin, key)
	if err != nil {
		return v, err
	}
	verifier, err := note.NewVerifier(encoded)
	v.keys = append(slices.Clone(v.keys), logKey{Verifier: verifier, from: from, encoded: encoded})
	return v, err
}

// keyFor returns the key that signs the checkpoint of a size.
func (v Verifier) keyFor(size int64) logKey {
	key := v.keys[0]
	for _, later := range v.keys {
		if later.from < size {
			key = later
		}
	}
	return key
}

// NoteKey is the newest key in the form that witnesses and other readers of signed notes take.
func (v Verifier) NoteKey() string { return v.newest().encoded }

func (v Verifier) newest() logKey { return v.keys[len(v.keys)-1] }

const damageHint = `run "fpm repair" on the archive; if that fails, restore it from a mirror with "fpm restore"`

// ErrOtherKey means that a checkpoint is not signed by the key that the verifier has for its size.
var ErrOtherKey = fault.Integrity.Errorf("a checkpoint is not signed by the archive's log key").
	WithCode("other-log-key").Hintf("%s", damageHint)

// maxSize is the largest size of a log that every reader of JSON holds exactly.
const maxSize = 1 << 53

// Claimed reads a checkpoint without checking who signed it.
func Claimed(signed []byte) (Checkpoint, error) {
	var parsed log.Checkpoint
	if _, err := parsed.Unmarshal(signed); err != nil {
		return Checkpoint{}, ErrCheckpoint
	}
	if len(parsed.Hash) != len(digest.Digest{}) || parsed.Size < 1 || parsed.Size > maxSize {
		return Checkpoint{}, ErrCheckpoint
	}
	return Checkpoint{Size: int64(parsed.Size), Root: digest.Digest(parsed.Hash), Note: signed}, nil
}

// ErrCheckpoint means that a checkpoint is malformed, or that its signature is wrong.
var ErrCheckpoint = fault.Integrity.Errorf("a checkpoint is damaged").WithCode("damaged-checkpoint").
	Hintf("%s", damageHint)

// Open checks a checkpoint's signature. With an error it still returns what a well-formed checkpoint claims.
func (v Verifier) Open(signed []byte) (Checkpoint, error) {
	checkpoint, err := Claimed(signed)
	if err != nil {
		return checkpoint, err
	}
	text, err := v.OpenNote(signed, checkpoint.Size)
	if err != nil {
		return checkpoint, err
	}
	if text != v.text(checkpoint.Size, checkpoint.Root) {
		return checkpoint, ErrCheckpoint
	}
	return checkpoint, nil
}

// OpenNote returns the text of a note that was signed by the log key for a size.
func (v Verifier) OpenNote(signed []byte, size int64) (string, error) {
	opened, err := note.Open(signed, note.VerifierList(v.keyFor(size)))
	if _, other := errors.AsType[*note.UnverifiedNoteError](err); other {
		return "", ErrOtherKey
	}
	if err != nil {
		return "", ErrCheckpoint
	}
	// Base64 has spare bits, so a changed signature line may still decode.
	if _, err := base64.StdEncoding.Strict().DecodeString(opened.Sigs[0].Base64); err != nil {
		return "", ErrCheckpoint
	}
	return opened.Text, nil
}

func (v Verifier) text(size int64, root digest.Digest) string {
	return string(log.Checkpoint{Origin: v.origin, Size: uint64(size), Hash: root[:]}.Marshal())
}

// Signer signs with an archive's newest log key.
type Signer struct {
	Verifier
	Key interface {
		Sign(message []byte) ([]byte, error)
	}
}

type noteSigner struct {
	note.Verifier
	sign func([]byte) ([]byte, error)
}

func (s noteSigner) Sign(message []byte) ([]byte, error) { return s.sign(message) }

// SignNote signs a text that ends with a line end.
func (s Signer) SignNote(text string) ([]byte, error) {
	return note.Sign(&note.Note{Text: text}, noteSigner{Verifier: s.newest(), sign: s.Key.Sign})
}

// Tree is a Merkle tree that can be signed.
type Tree interface {
	Size() int64
	Root(size int64) (digest.Digest, bool)
}

// Checkpoint signs a tree as it is now.
func (s Signer) Checkpoint(tree Tree) (Checkpoint, error) {
	size := tree.Size()
	root, _ := tree.Root(size)
	signed, err := s.SignNote(s.text(size, root))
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

// WithoutCosignatures cuts a checkpoint after its first signature, which is the log's own.
func WithoutCosignatures(signed []byte) []byte {
	const separator = "\n\n"
	text, signatures, found := bytes.Cut(signed, []byte(separator))
	if !found {
		return signed
	}
	firstLine := bytes.IndexByte(signatures, '\n') + 1
	return signed[:len(text)+len(separator)+firstLine]
}
