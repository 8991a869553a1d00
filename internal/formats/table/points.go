package table

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"iter"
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

// Phase is the coordinate's workload_kind.
func (c Coordinate) Phase() string {
	if c.Prefill {
		return "prefill"
	}
	return "decode"
}

// Tokens is the number that one pass at the coordinate reads from a prompt, or else writes.
func (c Coordinate) Tokens() float64 { return float64(cmp.Or(c.PrefillTokens, c.Batch)) }

func (c Coordinate) String() string {
	return fmt.Sprintf("%s, batch %d, %d prefill tokens, %d KV tokens", c.Phase(), c.Batch, c.PrefillTokens, c.KVTokens)
}

// Place is a coordinate under the names of its columns.
type Place struct {
	Phase         string `json:"workload_kind"`
	Batch         uint32 `json:"batch_size"`
	PrefillTokens uint32 `json:"total_prefill_tokens"`
	KVTokens      uint32 `json:"total_kv_read_tokens"`
}

// Place gives the coordinate for output.
func (c Coordinate) Place() Place {
	return Place{Phase: c.Phase(), Batch: c.Batch, PrefillTokens: c.PrefillTokens, KVTokens: c.KVTokens}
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

// pointSize is the bytes of an encoded point: one for its phase, and four for each of its numbers.
const pointSize = 1 + 4*4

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

// Hashes returns the hash of each point. None depends on labels, encoding or row order.
func (p Points) Hashes() []uint64 {
	hashes, encoded := make([]uint64, len(p)), make([]byte, 0, pointSize)
	for i, point := range p {
		hashes[i] = xxhash.Sum64(point.appendTo(encoded))
	}
	return hashes
}

// Smallest returns the n smallest hashes in order: a random sample, on which tables with the same rows agree.
func (p Points) Smallest(n int) []uint64 {
	smallest := make([]uint64, 0, n+1)
	for _, hash := range p.Hashes() {
		if len(smallest) < n || hash < smallest[n-1] {
			at, _ := slices.BinarySearch(smallest, hash)
			smallest = slices.Insert(smallest, at, hash)
			smallest = smallest[:min(len(smallest), n)]
		}
	}
	return smallest
}

// Identify returns the fingerprint and the sketch of the measurements.
func (p Points) Identify() (fingerprint digest.Digest, sketch []byte) {
	encoded := make([]byte, 0, pointSize*len(p))
	for _, point := range p {
		encoded = point.appendTo(encoded)
	}
	for _, hash := range p.Smallest(sketchSize) {
		sketch = binary.BigEndian.AppendUint64(sketch, hash)
	}
	return blake3.Sum256(encoded), sketch
}

// IsSame reports whether two points are one measurement. Either may be nil.
func IsSame(a, b *Point) bool {
	return a != nil && b != nil && a.Coordinate == b.Coordinate && float32(a.Latency) == float32(b.Latency)
}

// Grid is the same for two tables that have the same coordinates.
func (p Points) Grid() digest.Digest {
	encoded := make([]byte, 0, pointSize*len(p))
	for _, point := range p {
		encoded = Point{Coordinate: point.Coordinate}.appendTo(encoded)
	}
	return blake3.Sum256(encoded)
}

// Pairs yields the points that two tables have at one coordinate. Either is nil where its table has none.
func Pairs(a, b Points) iter.Seq2[*Point, *Point] {
	return func(yield func(a, b *Point) bool) {
		for a, b := a, b; len(a)+len(b) > 0; {
			var first, second *Point
			if len(b) == 0 || (len(a) > 0 && a[0].Compare(b[0].Coordinate) <= 0) {
				first, a = &a[0], a[1:]
			}
			if len(b) > 0 && (first == nil || first.Coordinate == b[0].Coordinate) {
				second, b = &b[0], b[1:]
			}
			if !yield(first, second) {
				return
			}
		}
	}
}

// Coverage compares the coordinates of a successor with those of the table that it replaces.
func Coverage(old, successor Points) (c events.Coverage) {
	for before, after := range Pairs(old, successor) {
		switch {
		case before == nil:
			c.Added++
		case after == nil:
			c.Lost++
		default:
			c.Kept++
		}
	}
	return c
}

// Series cuts the points wherever two neighbours do not belong together.
func (p Points) Series(together func(a, b Point) bool) (series []Points) {
	for start, i := 0, 1; i <= len(p); i++ {
		if i == len(p) || !together(p[i-1], p[i]) {
			series = append(series, p[start:i])
			start = i
		}
	}
	return series
}

// ByKV sorts the points of one batch size into series of equal KV tokens.
func (p Points) ByKV() []Points {
	byKV := func(a, b Point) int {
		return cmp.Or(cmp.Compare(a.KVTokens, b.KVTokens), cmp.Compare(a.PrefillTokens, b.PrefillTokens))
	}
	if !slices.IsSortedFunc(p, byKV) {
		p = slices.SortedFunc(slices.Values(p), byKV)
	}
	return p.Series(func(a, b Point) bool { return a.KVTokens == b.KVTokens })
}

// Find returns the index at which a coordinate is, or would be.
func (p Points) Find(c Coordinate) (int, bool) {
	return slices.BinarySearchFunc(p, c, func(point Point, c Coordinate) int { return point.Compare(c) })
}
