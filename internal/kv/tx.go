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
	db       *DB
	layers   []layer // newest first
	version  int64   // of the layers, which may have later writes too
	writable bool
	file     *file
	bolt     *bbolt.Tx
	cursors  map[*Table]*bbolt.Cursor

	proceed func() error // see ViewWhile
	lookups int

	encoder, decoder Codec
}

// lookupsPerCheck makes the cost of a check negligible, and still keeps checks well under a millisecond apart.
const lookupsPerCheck = 64

func (tx *Tx) begin() (err error) {
	tx.file = tx.db.bolt
	tx.bolt, err = tx.file.beginRead()
	return err
}

func (tx *Tx) run(use func(*Tx) error) error {
	defer tx.file.endRead(tx.bolt)
	tx.cursors = map[*Table]*bbolt.Cursor{}
	return guarded(func() error { return use(tx) })
}

// countLookup ends the transaction if its reader should stop.
func (tx *Tx) countLookup() {
	tx.lookups++
	if tx.proceed == nil || tx.lookups%lookupsPerCheck != 0 {
		return
	}
	if err := tx.proceed(); err != nil {
		panic(abort{err: err})
	}
}

// bucket returns nil for a table that was never flushed.
func (tx *Tx) bucket(t *Table) *bbolt.Bucket { return findBucket(tx.bolt, []byte(t.Name)) }

// Get returns nil if the key is absent.
func (tx *Tx) Get(t *Table, key []byte) []byte {
	tx.countLookup()
	if value, found := tx.getHeld(t, key); found {
		return value
	}
	return tx.getStored(t, key)
}

func (tx *Tx) getHeld(t *Table, key []byte) (value []byte, found bool) {
	if !tx.writable { // only the writer changes the layers, so it needs no lock to read them
		tx.db.mu.RLock()
		defer tx.db.mu.RUnlock()
	}
	for _, l := range tx.layers {
		if value, found := l[t].get(key, tx.version); found {
			return value, true
		}
	}
	return nil, false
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
	_, found := seek(cursor, key)
	if !bytes.Equal(found.key, key) {
		return nil
	}
	return found.value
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
		held := tx.heldWith(t, prefix)
		offsets := held.sorted()
		cursor, stored := tx.firstStored(t, prefix)
		for {
			tx.countLookup()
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
				_, _, replaced := held.find(stored.key)
				if !replaced && stored.value != nil && !yield(stored.key, stored.value) {
					return
				}
				stored = after(cursor, stored)
			default:
				return
			}
		}
	}
}

// heldWith gathers the held-back writes to the keys that start with prefix.
func (tx *Tx) heldWith(t *Table, prefix []byte) *memtable {
	held := layer{}.table(t)
	for _, l := range slices.Backward(tx.layers) {
		tx.db.mu.RLock()
		frozen := l[t].frozenAt(tx.version)
		tx.db.mu.RUnlock()
		for key, value := range frozen.records {
			if bytes.HasPrefix(key, prefix) {
				held.put(key, value)
			}
		}
	}
	return held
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
	return cursor, checked(cursor.Seek(key))
}
