package trace

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
)

// Key is something that a table and its copy are likely to have in common. An index of keys finds the tables that
// are worth comparing with a new one. There are three kinds:
//
//   - a row's exact residue;
//   - the bucket of a row's residue, which rounding keeps;
//   - the bucket of the difference between two nearby rows, which scaling keeps too.
type Key uint64

const (
	exactKey = iota
	roundedKey
	pairKey
)

const (
	// buckets makes each 0.034% wide, which is about what rounding to 3 decimals moves a pair of rows by.
	buckets = 128
	// maxSpread is the most buckets that one row or pair is put in. A coarser one says too little.
	maxSpread = 16

	// A copy of half of a table lacks all of its first exactRows 1 time in 16,000. It has a quarter of the pairs
	// among its first pairedRows, which is enough to stand out from a thousand tables of nearly the same curve.
	exactRows  = 14
	pairedRows = 64

	// Banned tables are paired further, and with more than their next row, so that a small part of one is found.
	bannedPairedRows = 128
	pairReach        = 3

	// A probe goes further into a table than the index does, since a copy may have other rows in between.
	probedRows       = 128
	probedPairedRows = 96
)

func bucketOf(residue int32) int32 { return residue & (period - 1) / (period / buckets) }

func keyOf(kind byte, first, second uint32, value int32) Key {
	encoded := [13]byte{kind}
	binary.BigEndian.PutUint32(encoded[1:], first)
	binary.BigEndian.PutUint32(encoded[5:], second)
	binary.BigEndian.PutUint32(encoded[9:], uint32(value))
	return Key(xxhash.Sum64(encoded[:]))
}

// spread adds a key for each bucket within the slack of a residue.
func spread(keys []Key, kind byte, first, second uint32, residue, slack int32) []Key {
	if 2*slack >= maxSpread*(period/buckets) {
		return keys
	}
	last := bucketOf(residue + slack)
	for bucket := bucketOf(residue - slack); ; bucket = (bucket + 1) % buckets {
		keys = append(keys, keyOf(kind, first, second, bucket))
		if bucket == last {
			return keys
		}
	}
}

func (t Trace) exactKeys() (keys []Key) {
	for _, row := range t {
		keys = append(keys, keyOf(exactKey, row.Place, 0, row.Residue))
	}
	return keys
}

func (t Trace) roundedKeys() (keys []Key) {
	for _, row := range t {
		keys = spread(keys, roundedKey, row.Place, 0, row.Residue, row.grain())
	}
	return keys
}

// pairKeys pairs each row with the next few.
func (t Trace) pairKeys(reach int, slack func(Row) int32) (keys []Key) {
	for i, first := range t {
		for _, second := range t[i+1:].Sample(reach) {
			keys = spread(keys, pairKey, first.Place, second.Place, second.Residue-first.Residue, slack(first)+slack(second))
		}
	}
	return keys
}

// hiddenGrain allows for a rounding that scaling has hidden. A table in seconds has too few decimals for that to help.
func hiddenGrain(r Row) int32 {
	return max(r.grain(), min(r.slack(usualDecimals), period/buckets/2)) + floatError
}

// Keys are the few under which every table is indexed.
func (t Trace) Keys() []Key {
	return append(t.Sample(exactRows).exactKeys(), t.Sample(pairedRows).pairKeys(1, Row.grain)...)
}

// Probes are what to look up among Keys, to find the tables that have half of their rows in this one or the reverse.
func (t Trace) Probes() (exact, pairs []Key) {
	return t.Sample(probedRows).exactKeys(), t.Sample(probedPairedRows).pairKeys(1, hiddenGrain)
}

// BannedKeys cover all the rows of a table.
func (t Trace) BannedKeys() []Key {
	return append(t.roundedKeys(), t.Sample(bannedPairedRows).pairKeys(pairReach, Row.grain)...)
}

// BannedRowProbes are what to look up among BannedKeys, to find a copy that is not scaled.
func (t Trace) BannedRowProbes() []Key { return t.Sample(probedRows).roundedKeys() }

// BannedPairProbes are what to look up among BannedKeys, to find one that is.
func (t Trace) BannedPairProbes() []Key {
	return t.Sample(probedPairedRows).pairKeys(pairReach, hiddenGrain)
}
