package kv

import (
	"bytes"
	"iter"
	"slices"

	"go.etcd.io/bbolt"
)

// Tx is one View or Update. Its methods return no errors: damage ends the transaction with ErrDamaged.
// Returned bytes are valid until it ends or their key is set, and only one goroutine may use it.
type Tx struct {
	layers   []layer // newest first
	writable bool
	db       *bbolt.DB
	bolt     *bbolt.Tx
	cursors  map[*Table]*bbolt.Cursor

	encoder, decoder Codec
}

func (tx *Tx) close() {
	if tx.bolt != nil {
		_ = tx.bolt.Rollback()
	}
}

// bucket returns nil for a table that was never flushed.
func (tx *Tx) bucket(t *Table) *bbolt.Bucket {
	if tx.bolt == nil {
		var err error
		if tx.bolt, err = tx.db.Begin(false); err != nil {
			Damaged(err.Error())
		}
		tx.cursors = map[*Table]*bbolt.Cursor{}
	}
	return findBucket(tx.bolt, []byte(t.Name))
}

// Get returns nil if the key is absent.
func (tx *Tx) Get(t *Table, key []byte) []byte {
	for _, l := range tx.layers {
		if value, ok := l[t].get(key); ok {
			return value
		}
	}
	return tx.getStored(t, key)
}

func (tx *Tx) getStored(t *Table, key []byte) []byte {
	defer blameFile()
	cursor, known := tx.cursors[t]
	if !known {
		if bucket := tx.bucket(t); bucket != nil {
			cursor = bucket.Cursor()
		}
		tx.cursors[t] = cursor
	}
	if cursor == nil {
		return nil
	}
	if _, found := seek(cursor, key); bytes.Equal(found.key, key) {
		return found.value
	}
	return nil
}

// Put sets a value, which must not be empty. A nil value deletes the key.
func (tx *Tx) Put(t *Table, key, value []byte) {
	if !tx.writable {
		panic("kv: write in a read-only transaction")
	}
	tx.layers[0].table(t).put(key, value)
}

// Scan yields the records whose keys start with prefix, in order.
func (tx *Tx) Scan(t *Table, prefix []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		held := layer{}.table(t)
		for _, l := range slices.Backward(tx.layers) {
			if m := l[t]; m != nil {
				for _, offset := range m.sorted(prefix) {
					held.put(m.at(offset))
				}
			}
		}
		offsets := held.sorted(nil)
		cursor, stored := tx.firstStored(t, prefix)
		for {
			inFile := stored.key != nil && bytes.HasPrefix(stored.key, prefix)
			var heldKey, heldValue []byte
			if len(offsets) > 0 {
				heldKey, heldValue = held.at(offsets[0])
			}
			switch {
			case len(offsets) > 0 && (!inFile || bytes.Compare(heldKey, stored.key) <= 0):
				if heldValue != nil && !yield(heldKey, heldValue) {
					return
				}
				offsets = offsets[1:]
			case inFile:
				if _, replaced := held.get(stored.key); !replaced && stored.value != nil && !yield(stored.key, stored.value) {
					return
				}
				stored = after(cursor, stored)
			default:
				return
			}
		}
	}
}

// firstStored returns the file's first record at or after a key, and a cursor that stands on it.
func (tx *Tx) firstStored(t *Table, key []byte) (*bbolt.Cursor, record) {
	defer blameFile()
	bucket := tx.bucket(t)
	if bucket == nil {
		return nil, record{}
	}
	cursor := bucket.Cursor()
	seek(cursor, key) // checks that no record before it is lost
	return cursor, unseal(cursor.Seek(key))
}
