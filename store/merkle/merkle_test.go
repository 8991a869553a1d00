package merkle_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"slices"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/signing"
	"example.com/fpm/store/merkle"
)

var archive = digest.Of([]byte("a synthetic archive"))

// seededKey is a log key that is the same in every run.
type seededKey byte

func (k seededKey) private() ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{byte(k)}, ed25519.SeedSize))
}

func (k seededKey) Sign(message []byte) ([]byte, error) {
	return ed25519.Sign(k.private(), message), nil
}

// takeOver adds the key to a verifier, and signs with it.
func (k seededKey) takeOver(earlier merkle.Verifier, from int64) merkle.Signer {
	public := k.private().Public().(ed25519.PublicKey)
	return merkle.Signer{Verifier: synthetic.Must(earlier.With(from, public)), Key: k}
}

// sized is a tree that has nothing but a size and a root.
type sized int64

func (s sized) Size() int64                    { return int64(s) }
func (sized) Root(int64) (digest.Digest, bool) { return digest.Of([]byte("root")), true }

func checkpointOf(size int64) (merkle.Signer, merkle.Checkpoint) {
	signer := seededKey(1).takeOver(merkle.NewVerifier(archive), 0)
	return signer, synthetic.Must(signer.Checkpoint(sized(size)))
}

func TestALeafHasOneEncoding(t *testing.T) {
	leaf := merkle.Leaf{Event: digest.Of([]byte("event")), Bundle: digest.Of([]byte("bundle")), Time: 0x0102}
	want := slices.Concat([]byte{1}, leaf.Event[:], leaf.Bundle[:], []byte{0, 0, 0, 0, 0, 0, 1, 2})
	if got := leaf.AppendTo(nil); !bytes.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
	if got, err := merkle.ParseLeaf(want); got != leaf || err != nil {
		t.Errorf("it is read back as %v, %v", got, err)
	}
	for name, bad := range map[string][]byte{"short": want[:len(want)-1], "version 2": append([]byte{2}, want[1:]...)} {
		if _, err := merkle.ParseLeaf(bad); !fault.Is(err, fault.Integrity) {
			t.Errorf("%s gives %v", name, err)
		}
	}
	for bundle, want := range map[string]bool{"bundle": true, "other": false} {
		if got := (merkle.Entry{Leaf: leaf, Bundle: []byte(bundle)}).IsWhole(); got != want {
			t.Errorf("with %q the entry is whole: %v", bundle, got)
		}
	}
}

func TestNoChangedByteOfACheckpointPasses(t *testing.T) {
	signer, checkpoint := checkpointOf(5)
	if got, err := signer.Open(checkpoint.Note); err != nil || got.Size != 5 || got.Root != checkpoint.Root {
		t.Fatalf("the sound checkpoint gives %v, %v", got, err)
	}
	for i := range checkpoint.Note {
		changed := slices.Clone(checkpoint.Note)
		changed[i] ^= 1
		if _, err := signer.Open(changed); !fault.Is(err, fault.Integrity) {
			t.Errorf("with byte %d changed: %v", i, err)
		}
	}
}

func TestOnlyAPlainCheckpointOfThisArchivePasses(t *testing.T) {
	signer, _ := checkpointOf(5)
	origin, root := merkle.Origin(archive), tlog.Hash{}.String()
	for name, text := range map[string]string{
		"another origin": "other\n5\n" + root + "\n",
		"a further line": origin + "\n5\n" + root + "\nmore\n",
		"no events":      origin + "\n0\n" + root + "\n",
		"a huge size":    origin + "\n9007199254740993\n" + root + "\n",
		"a short root":   origin + "\n5\nAAAA\n",
	} {
		if _, err := signer.Open(synthetic.Must(signer.SignNote(text))); !errors.Is(err, merkle.ErrCheckpoint) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestEachSizeHasOneLogKey(t *testing.T) {
	first, _ := checkpointOf(1)
	second := seededKey(2).takeOver(first.Verifier, 5)
	for _, test := range []struct {
		name   string
		signer merkle.Signer
		size   sized
		want   error
	}{
		{"the old key, before the change", first, 5, nil},
		{"the old key, after it", first, 6, merkle.ErrOtherKey},
		{"the new key, before the change", second, 5, merkle.ErrOtherKey},
		{"the new key, after it", second, 6, nil},
	} {
		signed := synthetic.Must(test.signer.Checkpoint(test.size))
		if _, err := second.Open(signed.Note); !errors.Is(err, test.want) {
			t.Errorf("%s gives %v, want %v", test.name, err, test.want)
		}
	}
	if first.NoteKey() == second.NoteKey() {
		t.Error("the new key is not the one that is published")
	}
}

func TestVerifierOfNeedsSoundLogKeys(t *testing.T) {
	key := synthetic.Must(signing.Generate(signing.Ed25519))
	verifier := synthetic.Must(merkle.VerifierOf(archive, []events.LogKey{{Key: key.Public()}}))
	signed := synthetic.Must(merkle.Signer{Verifier: verifier, Key: key}.Checkpoint(sized(1)))
	if _, err := verifier.Open(signed.Note); err != nil {
		t.Errorf("its own checkpoint gives %v", err)
	}
	for name, keys := range map[string][]events.LogKey{"none": nil, "damaged": {{Key: []byte("no key")}}} {
		if _, err := merkle.VerifierOf(archive, keys); !fault.Is(err, fault.Integrity) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestProofsBindTheirPlace(t *testing.T) {
	a, b := merkle.Leaf{Time: 1}, merkle.Leaf{Time: 2}
	one := merkle.Checkpoint{Size: 1, Root: digest.Digest(a.Hash())}
	two := merkle.Checkpoint{Size: 2, Root: digest.Digest(tlog.NodeHash(a.Hash(), b.Hash()))}
	if !two.Includes(0, a, tlog.RecordProof{b.Hash()}) || !two.Extends(one, tlog.TreeProof{b.Hash()}) {
		t.Error("a sound proof fails")
	}
	if two.Includes(1, a, tlog.RecordProof{b.Hash()}) || two.Extends(one, tlog.TreeProof{a.Hash()}) {
		t.Error("a wrong proof passes")
	}
}
