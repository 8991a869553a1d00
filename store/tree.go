package store

import (
	"encoding/binary"

	"golang.org/x/mod/sumdb/tlog"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/store/merkle"
)

// hashesPerBlock makes two blocks fill one bbolt page.
const hashesPerBlock = 62

var (
	hashBlocks = &kv.Table{Name: "hashes", Ascending: true} // block number → hashes in tlog's storage order
	treeSize   = &kv.Table{Name: "tree"}
	onlyKey    = []byte{0}
)

// Tree is the Merkle tree of the log, for the length of one transaction.
type Tree struct {
	tx     *kv.Tx
	size   int64
	blocks map[int64][]byte
	roots  map[int64]digest.Digest

	tail       []byte // this tree's own copy of the block that is being filled
	tailNumber int64
}

// OpenTree reads the tree that tx holds.
func OpenTree(tx *kv.Tx) *Tree {
	t := &Tree{tx: tx, blocks: map[int64][]byte{}, roots: map[int64]digest.Digest{}}
	if size := tx.Get(treeSize, onlyKey); size != nil {
		t.size = int64(binary.BigEndian.Uint64(size))
	}
	return t
}

// Size is the number of leaves.
func (t *Tree) Size() int64 { return t.size }

func (t *Tree) block(number int64) []byte {
	block, known := t.blocks[number]
	if !known {
		block = t.tx.Get(hashBlocks, kv.Number(number))
		t.blocks[number] = block
	}
	return block
}

// ReadHashes implements tlog.HashReader.
func (t *Tree) ReadHashes(indexes []int64) ([]tlog.Hash, error) {
	hashes := make([]tlog.Hash, len(indexes))
	for i, index := range indexes {
		block := t.block(index / hashesPerBlock)
		offset := int(index%hashesPerBlock) * tlog.HashSize
		if offset >= len(block) {
			kv.NoRecord(hashBlocks, kv.Number(index/hashesPerBlock))
		}
		copy(hashes[i][:], block[offset:])
	}
	return hashes, nil
}

// Append adds a leaf.
func (t *Tree) Append(leaf merkle.Leaf) {
	hashes, _ := tlog.StoredHashesForRecordHash(t.size, leaf.Hash(), t) // ReadHashes returns no errors
	first := tlog.StoredHashIndex(0, t.size)
	for i, hash := range hashes {
		index := first + int64(i)
		number := index / hashesPerBlock
		if t.tail == nil || number != t.tailNumber {
			// Blocks have one size from the start, so that each write replaces the last in place.
			t.tail = make([]byte, hashesPerBlock*tlog.HashSize)
			t.tailNumber = number
			copy(t.tail, t.block(number))
			t.blocks[number] = t.tail
		}
		copy(t.tail[index%hashesPerBlock*tlog.HashSize:], hash[:])
		t.tx.Put(hashBlocks, kv.Number(number), t.tail)
	}
	t.size++
	t.tx.Put(treeSize, onlyKey, kv.Number(t.size))
}

// Root returns the root that the tree had at a size, if it has had that size.
func (t *Tree) Root(size int64) (digest.Digest, bool) {
	if size < 1 || size > t.size {
		return digest.Digest{}, false
	}
	root, known := t.roots[size]
	if !known {
		hash, _ := tlog.TreeHash(size, t)
		root = digest.Digest(hash)
		t.roots[size] = root
	}
	return root, true
}

// Holds reports whether the checkpoint describes this tree, now or at an earlier size.
func (t *Tree) Holds(c merkle.Checkpoint) bool {
	root, ok := t.Root(c.Size)
	return ok && root == c.Root
}

// ProveInclusion proves the leaf at index in the tree of the given size.
func (t *Tree) ProveInclusion(index, size int64) (tlog.RecordProof, error) {
	if index < 0 || index >= size || size > t.size {
		return nil, fault.Refused.Errorf("a log of %d events cannot prove event %d at size %d", t.size, index, size)
	}
	return tlog.ProveRecord(size, index, t)
}

// ProveConsistency proves that the tree of the earlier size is a prefix of the later one.
func (t *Tree) ProveConsistency(earlier, later int64) (tlog.TreeProof, error) {
	if earlier < 1 || earlier > later || later > t.size {
		return nil, fault.Refused.Errorf("a log of %d events cannot link size %d to size %d", t.size, earlier, later)
	}
	return tlog.ProveTree(later, earlier, t)
}

// Has reports whether an entry is the one that the tree has at its index.
func (t *Tree) Has(entry merkle.Entry) bool {
	if entry.Index >= t.size || !entry.IsWhole() {
		return false
	}
	hashes, _ := t.ReadHashes([]int64{tlog.StoredHashIndex(0, entry.Index)})
	return hashes[0] == entry.Leaf.Hash()
}

// CheckEntries holds entries that were read from elsewhere to the tree. It returns the error that blame makes for the
// first one that the tree does not have at its index.
func (t *Tree) CheckEntries(entries []merkle.Entry, blame func(merkle.Entry) error) error {
	for _, entry := range entries {
		if !t.Has(entry) {
			return blame(entry)
		}
	}
	return nil
}

// Tile returns the content of a tile of hashes.
func (t *Tree) Tile(tile tlog.Tile) ([]byte, error) { return tlog.ReadTileData(tile, t) }
