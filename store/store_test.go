package store

import (
	"bytes"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/transparency-dev/merkle/proof"
	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/merkle/testonly"
	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/kv"
	"example.com/fpm/store/merkle"
)

func plain(hashes []tlog.Hash) (all [][]byte) {
	for _, hash := range hashes {
		all = append(all, hash[:])
	}
	return all
}

func TestTreeAgreesWithAnIndependentOne(t *testing.T) {
	db := synthetic.Must(kv.Open(filepath.Join(t.TempDir(), "db"), "test"))
	defer db.Close()
	other := testonly.New(rfc6962.DefaultHasher)
	for size := int64(1); size <= 140; size++ {
		leaf := merkle.Leaf{Event: digest.Of(fmt.Append(nil, size)), Time: size}
		other.AppendData(leaf.AppendTo(nil))
		// A transaction that is dropped must leave no trace in the shared blocks.
		_ = db.Update(func(tx *kv.Tx) error { OpenTree(tx).Append(merkle.Leaf{}); return errPack })
		synthetic.Must(0, db.Update(func(tx *kv.Tx) error { OpenTree(tx).Append(leaf); return nil }))
		if size%7 == 0 {
			synthetic.Must(0, db.Flush())
		}
		synthetic.Must(0, db.View(func(tx *kv.Tx) error {
			tree := OpenTree(tx)
			if root, _ := tree.Root(size); !bytes.Equal(root[:], other.Hash()) {
				t.Fatalf("the roots differ at size %d", size)
			}
			for i := range size {
				if err := proof.VerifyInclusion(rfc6962.DefaultHasher, uint64(i), uint64(size), other.LeafHash(uint64(i)),
					plain(synthetic.Must(tree.ProveInclusion(i, size))), other.Hash()); err != nil {
					t.Fatalf("leaf %d of %d: %v", i, size, err)
				}
				if err := proof.VerifyConsistency(rfc6962.DefaultHasher, uint64(i+1), uint64(size),
					plain(synthetic.Must(tree.ProveConsistency(i+1, size))), other.HashAt(uint64(i+1)), other.Hash()); err != nil {
					t.Fatalf("from %d to %d: %v", i+1, size, err)
				}
			}
			return nil
		}))
	}
}

func FuzzPack(f *testing.F) {
	f.Add((&Pack{
		First: 3, Entries: []merkle.Entry{{Bundle: []byte("one")}, {Bundle: []byte("two")}}, Checkpoint: []byte("note"),
		Placements: []Placement{{Extents: []Extent{{Sequence: 1, Offset: 2, Length: 3}}}},
	}).marshal())
	f.Fuzz(func(t *testing.T, data []byte) {
		if pack, err := parsePack(1, data); err == nil && len(pack.marshal()) != len(data) {
			t.Errorf("%d bytes were read as a pack of %d", len(data), len(pack.marshal()))
		}
	})
}
