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
	// history is set while readers may need older versions. No byte of arena then changes.
	history *history
}

// history says which records an earlier version of a memtable had.
type history struct {
	versions []int64     // ascending
	starts   []int       // for each of those, the offset of its first record
	replaced map[int]int // the offset of a record → that of the one before it for the same key
}

// startVersion keeps what the memtable holds now readable, whatever is put from now on.
func (m *memtable) startVersion(version int64) {
	if m.history == nil {
		m.history = &history{replaced: map[int]int{}}
	}
	m.history.versions = append(m.history.versions, version)
	m.history.starts = append(m.history.starts, len(m.arena))
}

// lengthAt returns how much of the arena a version had.
func (m *memtable) lengthAt(version int64) int {
	if m.history == nil {
		return len(m.arena)
	}
	next, _ := slices.BinarySearch(m.history.versions, version+1)
	if next == len(m.history.starts) {
		return len(m.arena)
	}
	return m.history.starts[next]
}

// frozenAt returns the records that a version had. Only its records method works, which needs no lock.
func (m *memtable) frozenAt(version int64) *memtable {
	if m == nil {
		return &memtable{}
	}
	return &memtable{arena: m.arena[:m.lengthAt(version)]}
}

// records yields each key and value in the order of writing, outdated ones included.
func (m *memtable) records(yield func(key, value []byte) bool) {
	for offset := 0; offset < len(m.arena); {
		key, value := m.at(offset)
		if !yield(key, value) {
			return
		}
		offset += recordHeader + len(key) + len(value)
	}
}

// A record starts with two lengths.
const (
	keyLengthSize   = 2
	valueLengthSize = 4
	recordHeader    = keyLengthSize + valueLengthSize
)

var hashSeed = maphash.MakeSeed()

// at returns a nil value for a deletion.
func (m *memtable) at(offset int) (key, value []byte) {
	record := m.arena[offset:]
	keyEnd := recordHeader + int(binary.LittleEndian.Uint16(record))
	length := int(binary.LittleEndian.Uint32(record[keyLengthSize:]))
	if length > 0 {
		valueEnd := keyEnd + length - 1
		value = record[keyEnd:valueEnd:valueEnd]
	}
	return record[recordHeader:keyEnd:keyEnd], value
}

// find returns the place that a key has or would get, and the offset of its newest record.
func (m *memtable) find(key []byte) (place uint64, offset int, found bool) {
	for place = maphash.Bytes(hashSeed, key); ; place++ {
		offset, taken := m.places[place]
		if !taken {
			return place, 0, false
		}
		if other, _ := m.at(offset); bytes.Equal(other, key) {
			return place, offset, true
		}
	}
}

// get returns the value that a key had at a version.
func (m *memtable) get(key []byte, version int64) (value []byte, found bool) {
	if m == nil {
		return nil, false
	}
	_, offset, found := m.find(key)
	length := m.lengthAt(version)
	for found && offset >= length {
		offset, found = m.history.replaced[offset]
	}
	if found {
		_, value = m.at(offset)
	}
	return value, found
}

// put takes a nil value as a deletion.
func (m *memtable) put(key, value []byte) {
	place, offset, found := m.find(key)
	switch {
	case !found:
	case m.history != nil:
		m.history.replaced[len(m.arena)] = offset
	case m.overwrite(offset, value):
		return
	}
	m.places[place] = len(m.arena)
	m.writes++
	size := recordHeader + len(key) + len(value)
	if size > cap(m.arena)-len(m.arena) {
		m.arena = slices.Grow(m.arena, len(m.arena)+size) // doubling copies less than append's own growth
	}
	length := 0
	if value != nil {
		length = len(value) + 1
	}
	m.arena = binary.LittleEndian.AppendUint16(m.arena, uint16(len(key)))
	m.arena = binary.LittleEndian.AppendUint32(m.arena, uint32(length))
	m.arena = append(m.arena, key...)
	m.arena = append(m.arena, value...)
}

// overwrite changes a record's value in place, and reports whether the new one has the length for that.
func (m *memtable) overwrite(offset int, value []byte) bool {
	_, old := m.at(offset)
	if len(value) == 0 || len(value) != len(old) {
		return false
	}
	copy(old, value)
	return true
}

func (m *memtable) putAll(newer *memtable) {
	for _, offset := range newer.places {
		m.put(newer.at(offset))
	}
}

// sorted returns the offsets of the newest records, by key.
func (m *memtable) sorted() []int {
	type entry struct {
		lead   uint64 // the key's first bytes, which decide most comparisons
		offset int
	}
	entries := make([]entry, 0, len(m.places))
	for _, offset := range m.places {
		key, _ := m.at(offset)
		var lead [8]byte
		copy(lead[:], key)
		entries = append(entries, entry{lead: binary.BigEndian.Uint64(lead[:]), offset: offset})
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

// count returns the numbers of writes to the two kinds of table.
func (l layer) count() (ascending, scattered int) {
	for table, m := range l {
		if table.Ascending {
			ascending += m.writes
		} else {
			scattered += m.writes
		}
	}
	return ascending, scattered
}
