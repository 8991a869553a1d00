package kv

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/maphash"
	"slices"
)

// memtable is the held-back writes of one table. It holds no pointers per record: with a plain map,
// the garbage collector took a quarter of a rebuild's time.
type memtable struct {
	arena  []byte         // records: key length, value length + 1 or 0 for a deletion, key, value
	places map[uint64]int // key hash, or the next free number after it → offset in arena
	writes int            // records in arena, outdated ones included
}

const recordHeader = 2 + 4

var hashSeed = maphash.MakeSeed()

// at returns a nil value for a deletion.
func (m *memtable) at(offset int) (key, value []byte) {
	record := m.arena[offset:]
	keyEnd := recordHeader + int(binary.LittleEndian.Uint16(record))
	if length := int(binary.LittleEndian.Uint32(record[2:])); length > 0 {
		value = record[keyEnd : keyEnd+length-1 : keyEnd+length-1]
	}
	return record[recordHeader:keyEnd:keyEnd], value
}

func (m *memtable) find(key []byte) (place uint64, value []byte, found bool) {
	for place = maphash.Bytes(hashSeed, key); ; place++ {
		offset, taken := m.places[place]
		if !taken {
			return place, nil, false
		}
		if other, value := m.at(offset); bytes.Equal(other, key) {
			return place, value, true
		}
	}
}

func (m *memtable) get(key []byte) (value []byte, found bool) {
	if m != nil {
		_, value, found = m.find(key)
	}
	return value, found
}

func (m *memtable) put(key, value []byte) {
	place, old, _ := m.find(key)
	if len(old) == len(value) && len(value) > 0 {
		copy(old, value)
		return
	}
	length := 0
	if value != nil {
		length = len(value) + 1
	}
	m.places[place] = len(m.arena)
	m.writes++
	if size := recordHeader + len(key) + len(value); size > cap(m.arena)-len(m.arena) {
		m.arena = slices.Grow(m.arena, len(m.arena)+size) // doubling copies less than append's own growth
	}
	m.arena = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint16(m.arena, uint16(len(key))), uint32(length))
	m.arena = append(append(m.arena, key...), value...)
}

func (m *memtable) putAll(newer *memtable) {
	for _, offset := range newer.places {
		m.put(newer.at(offset))
	}
}

// sorted returns the offsets of the records whose keys start with prefix, by key.
func (m *memtable) sorted(prefix []byte) []int {
	type entry struct {
		lead   uint64 // the key's first bytes, which decide most comparisons
		offset int
	}
	var entries []entry
	for _, offset := range m.places {
		if key, _ := m.at(offset); bytes.HasPrefix(key, prefix) {
			var lead [8]byte
			copy(lead[:], key)
			entries = append(entries, entry{binary.BigEndian.Uint64(lead[:]), offset})
		}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.lead != b.lead {
			return cmp.Compare(a.lead, b.lead)
		}
		keyA, _ := m.at(a.offset)
		keyB, _ := m.at(b.offset)
		return bytes.Compare(keyA, keyB)
	})
	offsets := make([]int, len(entries))
	for i, e := range entries {
		offsets[i] = e.offset
	}
	return offsets
}

// layer is a set of writes to several tables.
type layer map[*Table]*memtable

func (l layer) table(t *Table) *memtable {
	m := l[t]
	if m == nil {
		m = &memtable{places: map[uint64]int{}}
		l[t] = m
	}
	return m
}

func (l layer) count(ascending bool) (n int) {
	for table, m := range l {
		if table.Ascending == ascending {
			n += m.writes
		}
	}
	return n
}
