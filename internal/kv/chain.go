package kv

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"go.etcd.io/bbolt"
)

// bbolt checks none of its data pages, and a record that damage hides would pass for one that was never written.
// So the records of a table form a chain. Each is stored as its value, a link to the next key and a checksum, and the
// bucket's sequence holds a link to the first. A deleted record stays in the chain with an empty value.

const trailer = 4 + 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// link is 0 for no key.
func link(key []byte) uint32 { return crc32.Checksum(key, castagnoli) }

func sequenceOf(table []byte, first uint32) uint64 { return uint64(first)<<32 | uint64(link(table)) }

type record struct {
	key, value []byte // key is nil past either end
	next       uint32
}

func (r record) seal() []byte {
	sealed := binary.BigEndian.AppendUint32(append(make([]byte, 0, len(r.value)+trailer), r.value...), r.next)
	return binary.BigEndian.AppendUint32(sealed, crc32.Update(link(r.key), castagnoli, sealed))
}

func unseal(key, sealed []byte) record {
	if key == nil {
		return record{}
	}
	end := len(sealed) - trailer
	if end < 0 || binary.BigEndian.Uint32(sealed[end+4:]) != crc32.Update(link(key), castagnoli, sealed[:end+4]) {
		Damaged("a record fails its checksum")
	}
	r := record{key: key, next: binary.BigEndian.Uint32(sealed[end:])}
	if end > 0 {
		r.value = sealed[:end:end]
	}
	return r
}

// seek returns the first record at or after key. If that is not key itself, it also returns the one before,
// having checked that nothing belongs between them.
func seek(cursor *bbolt.Cursor, key []byte) (before, found record) {
	if found = unseal(cursor.Seek(key)); found.key != nil && bytes.Equal(found.key, key) {
		return before, found
	}
	if found.key == nil {
		before = unseal(cursor.Last())
	} else {
		before = unseal(cursor.Prev())
	}
	if before.key == nil {
		before.next = uint32(cursor.Bucket().Sequence() >> 32)
	}
	if before.next != link(found.key) || (found.key != nil && bytes.Compare(found.key, key) < 0) ||
		(before.key != nil && bytes.Compare(before.key, key) >= 0) {
		Damaged("a record is lost")
	}
	return before, found
}

// after moves the cursor on from a record.
func after(cursor *bbolt.Cursor, r record) record {
	defer blameFile()
	next := unseal(cursor.Next())
	if r.next != link(next.key) {
		Damaged("a record is lost")
	}
	return next
}

// write puts the records at the offsets, which are in key order, into the table's chain.
func (m *memtable) write(tx *bbolt.Tx, table *Table, offsets []int) error {
	name := []byte(table.Name)
	bucket := findBucket(tx, name)
	if bucket == nil {
		var err error
		if bucket, err = tx.CreateBucket(name); err != nil {
			return err
		}
	}
	if bucket.FillPercent = 0.8; table.Ascending {
		bucket.FillPercent = 1
	}
	var err error
	put := func(r record) {
		if err == nil && r.key == nil {
			err = bucket.SetSequence(sequenceOf(name, r.next))
		} else if err == nil {
			err = bucket.Put(r.key, r.seal())
		}
	}
	for cursor := bucket.Cursor(); len(offsets) > 0 && err == nil; {
		key, value := m.at(offsets[0])
		last, found := seek(cursor, key)
		if bytes.Equal(found.key, key) {
			put(record{key, value, found.next})
			offsets = offsets[1:]
			continue
		}
		// One search serves all the new keys that fall into this gap.
		for ; len(offsets) > 0; offsets = offsets[1:] {
			if key, value = m.at(offsets[0]); found.key != nil && bytes.Compare(key, found.key) >= 0 {
				break
			}
			put(record{last.key, last.value, link(key)})
			last = record{key: key, value: value}
		}
		put(record{last.key, last.value, link(found.key)})
	}
	return err
}

// findBucket returns nil for a table that was never written.
func findBucket(tx *bbolt.Tx, name []byte) *bbolt.Bucket {
	bucket := tx.Bucket(name)
	if bucket == nil {
		_ = tx.ForEach(func(name []byte, other *bbolt.Bucket) error {
			if other == nil || uint32(other.Sequence()) != link(name) {
				Damaged("a table's name fails its checksum")
			}
			return nil
		})
	} else if uint32(bucket.Sequence()) != link(name) {
		Damaged("a table's name fails its checksum")
	}
	return bucket
}

var tableCounts = &Table{Name: "table count"}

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
	m.put([]byte{0}, tableCount(tx))
	return m.write(tx, tableCounts, []int{0})
}
