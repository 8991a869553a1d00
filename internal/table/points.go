package table

import (
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/zeebo/blake3"

	"example.com/fpm/digest"
	"example.com/fpm/events"
)

// sketchSize is the number of row hashes in a sketch.
const sketchSize = 16

// Coordinate is a phase and a place on the grid.
type Coordinate struct {
	Prefill                        bool
	Batch, PrefillTokens, KVTokens uint32
}

// Point is one measurement.
type Point struct {
	Coordinate
	Row     int32
	Latency float64
}

// Compare orders decode before prefill, then by batch size, prefill tokens and KV tokens.
func (c Coordinate) Compare(other Coordinate) int {
	switch {
	case c.Prefill != other.Prefill && c.Prefill:
		return 1
	case c.Prefill != other.Prefill:
		return -1
	case c.Batch != other.Batch:
		return cmp.Compare(c.Batch, other.Batch)
	case c.PrefillTokens != other.PrefillTokens:
		return cmp.Compare(c.PrefillTokens, other.PrefillTokens)
	}
	return cmp.Compare(c.KVTokens, other.KVTokens)
}

// Points are a table's measurements, sorted by coordinate.
type Points []Point

// Sort puts the points in order. Those with one coordinate stay in row order.
func (p Points) Sort() {
	slices.SortFunc(p, func(a, b Point) int {
		if order := a.Compare(b.Coordinate); order != 0 {
			return order
		}
		return int(a.Row - b.Row)
	})
}

// appendTo rounds the latency to 32 bits, so that a table stored that way keeps its fingerprint.
func (p Point) appendTo(b []byte) []byte {
	phase := byte(0)
	if p.Prefill {
		phase = 1
	}
	b = append(b, phase)
	for _, v := range [...]uint32{p.Batch, p.PrefillTokens, p.KVTokens, math.Float32bits(float32(p.Latency))} {
		b = binary.BigEndian.AppendUint32(b, v)
	}
	return b
}

// Identify returns the fingerprint and the sketch of the measurements. Neither depends on labels, encoding or row order.
func (p Points) Identify() (fingerprint digest.Digest, sketch []byte) {
	const pointSize = 17
	encoded := make([]byte, 0, pointSize*len(p))
	smallest := make([]uint64, 0, sketchSize+1)
	for _, point := range p {
		encoded = point.appendTo(encoded)
		hash := xxhash.Sum64(encoded[len(encoded)-pointSize:])
		if len(smallest) < sketchSize || hash < smallest[sketchSize-1] {
			at, _ := slices.BinarySearch(smallest, hash)
			smallest = slices.Insert(smallest, at, hash)[:min(len(smallest)+1, sketchSize)]
		}
	}
	for _, hash := range smallest {
		sketch = binary.BigEndian.AppendUint64(sketch, hash)
	}
	return blake3.Sum256(encoded), sketch
}

// Coverage compares the coordinates of a successor with those of the table that it replaces.
func Coverage(old, successor Points) events.Coverage {
	var kept int64
	for a, b := old, successor; len(a) > 0 && len(b) > 0; {
		switch order := a[0].Compare(b[0].Coordinate); {
		case order < 0:
			a = a[1:]
		case order > 0:
			b = b[1:]
		default:
			a, b, kept = a[1:], b[1:], kept+1
		}
	}
	return events.Coverage{Added: int64(len(successor)) - kept, Kept: kept, Lost: int64(len(old)) - kept}
}
