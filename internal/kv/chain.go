package kv

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"go.etcd.io/bbolt"
)

// bbolt checks none of its data pages, and a record that damage hides would pass for one that was never written.
// So the records of a table form a chain. Each is stored as its value, the checksum of the next key and a checksum of
// its own. The bucket's sequence holds the checksums of the first key and of the table's name. A deleted record stays
// in the chain with an empty value.

const (
	sumSize = 4
	sumBits = 8 * sumSize
	trailer = 2 * sumSize
)

// How full bbolt leaves a page when it splits one.
const (
	scatteredFill = 0.8
	ascendingFill = 1
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// keySum is 0 for no key.
func keySum(key []byte) uint32 { return crc32.Checksum(key, castagnoli) }

func sequenceOf(table []byte, first uint32) uint64 {
	return uint64(first)<<sumBits | uint64(keySum(table))
}

type record struct {
	key, value []byte // key is nil past either end
	next       uint32 // the keySum of the record after it
}

func (r record) encode() []byte {
	encoded := make([]byte, 0, len(r.value)+trailer)
	encoded = append(encoded, r.value...)
	encoded = binary.BigEndian.AppendUint32(encoded, r.next)
	return binary.BigEndian.AppendUint32(encoded, crc32.Update(keySum(r.key), castagnoli, encoded))
}

// checked takes what a cursor returns, and ends the transaction if that fails its checksum.
func checked(key, encoded []byte) record {
	if key == nil {
		return record{}
	}
	valueEnd, sumStart := len(encoded)-trailer, len(encoded)-sumSize
	if valueEnd < 0 ||
		binary.BigEndian.Uint32(encoded[sumStart:]) != crc32.Update(keySum(key), castagnoli, encoded[:sumStart]) {
		Damaged("a record fails its checksum")
	}
	r := record{key: key, next: binary.BigEndian.Uint32(encoded[valueEnd:])}
	if valueEnd > 0 {
		r.value = encoded[:valueEnd:valueEnd]
	}
	return r
}

// seek returns the first record at or after key. If that is not key itself, it also returns the one before,
// having checked that nothing belongs between them.
func seek(cursor *bbolt.Cursor, key []byte) (before, found record) {
	found = checked(cursor.Seek(key))
	if found.key != nil && bytes.Equal(found.key, key) {
		return before, found
	}
	if found.key == nil {
		before = checked(cursor.Last())
	} else {
		before = checked(cursor.Prev())
	}
	if before.key == nil {
		before.next = uint32(cursor.Bucket().Sequence() >> sumBits)
	}
	foundTooEarly := found.key != nil && bytes.Compare(found.key, key) < 0
	beforeTooLate := before.key != nil && bytes.Compare(before.key, key) >= 0
	if before.next != keySum(found.key) || foundTooEarly || beforeTooLate {
		Damaged("a record is lost")
	}
	return before, found
}

// after moves the cursor on from a record.
func after(cursor *bbolt.Cursor, r record) record {
	defer blameFile()
	next := checked(cursor.Next())
	if r.next != keySum(next.key) {
		Damaged("a record is lost")
	}
	return next
}

// write puts the records at the offsets, which are in key order, into the table's chain.
func (m *memtable) write(tx *bbolt.Tx, table *Table, offsets []int) error {
	c, err := openChain(tx, table)
	if err != nil {
		return err
	}
	cursor := c.bucket.Cursor()
	for len(offsets) > 0 {
		key, value := m.at(offsets[0])
		last, found := seek(cursor, key)
		if bytes.Equal(found.key, key) {
			if err := c.put(record{key: key, value: value}, found.next); err != nil {
				return err
			}
			offsets = offsets[1:]
			continue
		}
		// One search serves all the new keys that fall between last and found.
		for len(offsets) > 0 {
			key, value = m.at(offsets[0])
			if found.key != nil && bytes.Compare(key, found.key) >= 0 {
				break
			}
			if err := c.put(last, keySum(key)); err != nil {
				return err
			}
			last = record{key: key, value: value}
			offsets = offsets[1:]
		}
		if err := c.put(last, keySum(found.key)); err != nil {
			return err
		}
	}
	return nil
}

// chain is a table that is being written.
type chain struct {
	name   []byte
	bucket *bbolt.Bucket
}

func openChain(tx *bbolt.Tx, table *Table) (chain, error) {
	name := []byte(table.Name)
	bucket := findBucket(tx, name)
	if bucket == nil {
		created, err := tx.CreateBucket(name)
		if err != nil {
			return chain{}, err
		}
		bucket = created
	}
	bucket.FillPercent = scatteredFill
	if table.Ascending {
		bucket.FillPercent = ascendingFill
	}
	return chain{name: name, bucket: bucket}, nil
}

// put stores a record with the keySum of the one after it. A record with no key stands for the start of the chain.
func (c chain) put(r record, next uint32) error {
	if r.key == nil {
		return c.bucket.SetSequence(sequenceOf(c.name, next))
	}
	r.next = next
	return c.bucket.Put(r.key, r.encode())
}

// findBucket returns nil for a table that was never written.
func findBucket(tx *bbolt.Tx, name []byte) *bbolt.Bucket {
	if bucket := tx.Bucket(name); bucket != nil {
		checkName(name, bucket)
		return bucket
	}
	// It may be there under a damaged name.
	_ = tx.ForEach(func(name []byte, other *bbolt.Bucket) error {
		checkName(name, other)
		return nil
	})
	return nil
}

func checkName(name []byte, bucket *bbolt.Bucket) {
	if bucket == nil || uint32(bucket.Sequence()) != keySum(name) {
		Damaged("a table's name fails its checksum")
	}
}

// tableCounts has one record, under countKey.
var (
	tableCounts = &Table{Name: "table count"}
	countKey    = []byte{0}
)

func tableCount(tx *bbolt.Tx) []byte {
	defer blameFile()
	count := int64(0)
	_ = tx.ForEach(func(name []byte, _ *bbolt.Bucket) error {
		if string(name) != tableCounts.Name {
			count++
		}
		return nil
	})
	return Number(count)
}

// countTables records how many tables there are, so that the loss of a whole one shows when the file is opened.
func countTables(tx *bbolt.Tx) error {
	m := layer{}.table(tableCounts)
	m.put(countKey, tableCount(tx))
	return m.write(tx, tableCounts, m.sorted())
}
