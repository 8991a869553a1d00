package trace

import (
	"encoding/binary"
	"slices"

	"example.com/fpm/internal/formats/table"
)

// SketchHashes decodes the sketch of a submit event: the smallest hashes of its table's rows.
func SketchHashes(sketch []byte) (hashes []uint64) {
	const hashSize = 8
	for ; len(sketch) >= hashSize; sketch = sketch[hashSize:] {
		hashes = append(hashes, binary.BigEndian.Uint64(sketch))
	}
	return hashes
}

// CompareSketch is Compare with a table of which only the sketch is left. It finds exact rows alone, and works out
// how many there are from those that the sketch has. So the match has the right size, and does not say which rows.
func CompareSketch(own table.Points, sketch []uint64, theirRows int64) Match {
	hits := 0
	for _, hash := range own.Hashes() {
		if _, found := slices.BinarySearch(sketch, hash); found {
			hits++
		}
	}
	if hits < min(2, len(sketch)) || hits == 0 {
		return Match{} // one row in common is chance
	}
	var match Match
	for row := range min(theirRows*int64(hits)/int64(len(sketch)), int64(len(own))) {
		match.Own = append(match.Own, int32(row))
	}
	return match
}
