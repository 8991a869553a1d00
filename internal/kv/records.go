package kv

import (
	"encoding/binary"
	"iter"
)

// Number is a key that sorts as its values do.
func Number(values ...int64) []byte {
	key := make([]byte, 0, 8*len(values))
	for _, v := range values {
		key = binary.BigEndian.AppendUint64(key, uint64(v))
	}
	return key
}

// Records is a table of values of one type.
type Records[T any] struct {
	Table
	// Fields hands each field of a value to the codec. The one list serves for writing and for reading.
	Fields func(*Codec, *T)
}

// Scattered declares records whose keys come in any order.
func Scattered[T any](name string, fields func(*Codec, *T)) *Records[T] {
	return &Records[T]{Table: Table{Name: name}, Fields: fields}
}

// Ascending declares records whose new keys sort last.
func Ascending[T any](name string, fields func(*Codec, *T)) *Records[T] {
	return &Records[T]{Table: Table{Name: name, Ascending: true}, Fields: fields}
}

// Get returns the zero value if the key is absent.
func (r *Records[T]) Get(tx *Tx, key []byte) (value T, found bool) {
	data := tx.Get(&r.Table, key)
	if data == nil {
		return value, false
	}
	return r.decode(tx, data), true
}

// Need returns a record that must exist, and otherwise ends the transaction with ErrNoRecord.
func (r *Records[T]) Need(tx *Tx, key []byte) T {
	value, found := r.Get(tx, key)
	if !found {
		NoRecord(&r.Table, key)
	}
	return value
}

// Put sets a record.
func (r *Records[T]) Put(tx *Tx, key []byte, value T) {
	tx.encoder.data = tx.encoder.data[:0]
	r.Fields(&tx.encoder, &value)
	tx.Put(&r.Table, key, tx.encoder.data)
}

// Delete removes a record.
func (r *Records[T]) Delete(tx *Tx, key []byte) { tx.Put(&r.Table, key, nil) }

// Scan yields the records whose keys start with prefix, in order.
func (r *Records[T]) Scan(tx *Tx, prefix []byte) iter.Seq2[[]byte, T] {
	return func(yield func([]byte, T) bool) {
		for key, data := range tx.Scan(&r.Table, prefix) {
			if !yield(key, r.decode(tx, data)) {
				return
			}
		}
	}
}

func (r *Records[T]) decode(tx *Tx, data []byte) (value T) {
	tx.decoder = Codec{data: data, reading: true}
	r.Fields(&tx.decoder, &value)
	if len(tx.decoder.data) > 0 {
		Damaged("a record is too long in " + r.Name)
	}
	return value
}
