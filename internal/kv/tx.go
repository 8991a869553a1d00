package kv

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/fxamacker/cbor/v2"
	"go.etcd.io/bbolt"
)

// Tx is one View or Update. Its methods return no errors: damage ends the transaction with ErrDamaged.
// Returned bytes are valid until it ends, and only one goroutine may use it.
type Tx struct {
	layers   []layer // newest first
	writable bool
	db       *bbolt.DB
	bolt     *bbolt.Tx
	cursors  map[*Table]*bbolt.Cursor
}

// damage is the panic that unwinds a transaction.
type damage string

// Damaged ends the transaction because what it read cannot be right.
func Damaged(what string) { panic(damage(what)) }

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
	bucket := tx.bolt.Bucket([]byte(t.Name))
	if bucket == nil {
		// A table whose name is damaged would pass for an empty one, so each carries its name's checksum.
		_ = tx.bolt.ForEach(func(name []byte, other *bbolt.Bucket) error {
			if other == nil || other.Sequence() != uint64(checksum(name, nil)) {
				Damaged("a table name fails its checksum")
			}
			return nil
		})
	}
	return bucket
}

// Get returns nil if the key is absent.
func (tx *Tx) Get(t *Table, key []byte) []byte {
	for _, l := range tx.layers {
		if value, ok := l[t][string(key)]; ok {
			return value
		}
	}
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
	if found, sealed := seek(cursor, key); bytes.Equal(found, key) {
		return unseal(found, sealed)
	}
	return nil
}

// seek finds the first record at or after key. A damaged key would pass for an absent one, so where key is
// absent it checks that the records on both sides are sound and really lie on both sides.
func seek(cursor *bbolt.Cursor, key []byte) (found, sealed []byte) {
	found, sealed = cursor.Seek(key)
	if bytes.Equal(found, key) {
		return found, sealed
	}
	var before, sealedBefore []byte
	if found == nil {
		before, sealedBefore = cursor.Last()
	} else {
		unseal(found, sealed)
		before, sealedBefore = cursor.Prev()
	}
	if before != nil {
		unseal(before, sealedBefore)
	}
	if (found != nil && bytes.Compare(found, key) < 0) || (before != nil && bytes.Compare(before, key) >= 0) {
		Damaged("keys are out of order")
	}
	return found, sealed
}

// Put sets a value, which the caller must not change afterwards. A nil value deletes the key.
func (tx *Tx) Put(t *Table, key, value []byte) {
	if !tx.writable {
		panic("kv: write in a read-only transaction")
	}
	tx.layers[0].table(t)[string(key)] = value
}

// Scan yields the records whose keys start with prefix, in order.
func (tx *Tx) Scan(t *Table, prefix []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		held := map[string][]byte{}
		for _, l := range slices.Backward(tx.layers) {
			for key, value := range l[t] {
				if strings.HasPrefix(key, string(prefix)) {
					held[key] = value
				}
			}
		}
		heldKeys := slices.Sorted(maps.Keys(held))
		var cursor *bbolt.Cursor
		var key, sealed []byte
		if bucket := tx.bucket(t); bucket != nil {
			cursor = bucket.Cursor()
			seek(cursor, prefix)
			key, sealed = cursor.Seek(prefix)
		}
		for {
			var value []byte
			if key != nil {
				value = unseal(key, sealed)
			}
			inFile := key != nil && bytes.HasPrefix(key, prefix)
			switch {
			case len(heldKeys) > 0 && (!inFile || heldKeys[0] <= string(key)):
				if held[heldKeys[0]] != nil && !yield([]byte(heldKeys[0]), held[heldKeys[0]]) {
					return
				}
				heldKeys = heldKeys[1:]
			case inFile:
				if _, replaced := held[string(key)]; !replaced && !yield(key, value) {
					return
				}
				key, sealed = cursor.Next()
			default:
				return
			}
		}
	}
}

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(key, value []byte) uint32 {
	return crc32.Update(crc32.Checksum(key, castagnoli), castagnoli, value)
}

func seal(key, value []byte) []byte {
	return binary.BigEndian.AppendUint32(append(make([]byte, 0, len(value)+4), value...), checksum(key, value))
}

func unseal(key, sealed []byte) []byte {
	end := len(sealed) - 4
	if end < 0 || binary.BigEndian.Uint32(sealed[end:]) != checksum(key, sealed[:end]) {
		Damaged("a record fails its checksum")
	}
	return sealed[:end:end]
}

// Number is a key that sorts as its values do.
func Number(values ...int64) []byte {
	key := make([]byte, 0, 8*len(values))
	for _, v := range values {
		key = binary.BigEndian.AppendUint64(key, uint64(v))
	}
	return key
}

// Records is a table of values of one type, kept as CBOR.
type Records[T any] struct{ Table }

// Get returns the zero value if the key is absent.
func (r *Records[T]) Get(tx *Tx, key []byte) (value T, found bool) {
	data := tx.Get(&r.Table, key)
	if data == nil {
		return value, false
	}
	return decode[T](data), true
}

// Need returns a record that must exist.
func (r *Records[T]) Need(tx *Tx, key []byte) T {
	value, found := r.Get(tx, key)
	if !found {
		Damaged("a record is missing from " + r.Name)
	}
	return value
}

// Put sets a record.
func (r *Records[T]) Put(tx *Tx, key []byte, value T) {
	data, err := cbor.Marshal(&value)
	if err != nil {
		panic(err) // only a type that CBOR cannot hold fails
	}
	tx.Put(&r.Table, key, data)
}

// Delete removes a record.
func (r *Records[T]) Delete(tx *Tx, key []byte) { tx.Put(&r.Table, key, nil) }

// Scan yields the records whose keys start with prefix, in order.
func (r *Records[T]) Scan(tx *Tx, prefix []byte) iter.Seq2[[]byte, T] {
	return func(yield func([]byte, T) bool) {
		for key, data := range tx.Scan(&r.Table, prefix) {
			if !yield(key, decode[T](data)) {
				return
			}
		}
	}
}

var decoding, _ = cbor.DecOptions{MaxArrayElements: 1 << 30}.DecMode()

func decode[T any](data []byte) (value T) {
	if err := decoding.Unmarshal(data, &value); err != nil {
		Damaged(err.Error())
	}
	return value
}
