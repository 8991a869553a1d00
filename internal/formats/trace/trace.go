// Package trace recognises a table's measurements in another table, also where they were rounded or scaled.
//
// A trace keeps of each latency its power of two and its fine digits, which are the measurement's noise. It leaves out
// the digits in between, so it can stand in for a table whose bytes are erased. docs/format.md gives the encoding.
package trace

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"iter"
	"math"
	"math/bits"
	"slices"

	"github.com/cespare/xxhash/v2"

	"example.com/fpm/internal/formats/table"
)

// A residue is a latency's logarithm, wrapped around every sixteenth of a doubling. Scaling a table adds one constant
// to all of its residues.
const (
	logBits     = 22 // the fractional bits of the logarithm that are worked out
	residueBits = 18 // the last of them, which are kept
	period      = 1 << residueBits
	// unitsPerRatio turns a small relative difference of two latencies into the difference of their residues.
	unitsPerRatio = 1 << logBits / math.Ln2
)

// unrounded is the Decimals of a latency that has more than six.
const unrounded = 7

// Row is what is kept of one measurement.
type Row struct {
	Place    uint32 // a hash of the coordinate
	Number   int32  // the row of the table, counted from 0
	Residue  int32
	Octave   int8  // the latency is from 2^Octave to twice that
	Decimals uint8 // how many the latency has
}

// Trace is a table's rows in the order of their places. So its start is a random sample, on which tables agree.
type Trace []Row

// Of makes the trace of a table.
func Of(points table.Points) Trace {
	t := make(Trace, len(points))
	for i, point := range points {
		fraction, _ := math.Frexp(point.Latency)
		t[i] = Row{
			Place:    placeOf(point.Coordinate),
			Number:   point.Row,
			Residue:  residueOf(float32(fraction)),
			Octave:   octaveOf(point.Latency),
			Decimals: decimalsOf(point.Latency),
		}
	}
	slices.SortFunc(t, func(a, b Row) int {
		if a.Place != b.Place {
			return cmp.Compare(a.Place, b.Place)
		}
		return cmp.Compare(a.Number, b.Number)
	})
	return t
}

func placeOf(c table.Coordinate) uint32 {
	var encoded [13]byte
	if c.Prefill {
		encoded[0] = 1
	}
	binary.BigEndian.PutUint32(encoded[1:], c.Batch)
	binary.BigEndian.PutUint32(encoded[5:], c.PrefillTokens)
	binary.BigEndian.PutUint32(encoded[9:], c.KVTokens)
	return uint32(xxhash.Sum64(encoded[:]) >> 32)
}

// residueOf takes the logarithm by repeated squaring. Unlike math.Log2, that gives the same bits on every processor.
func residueOf(value float32) int32 {
	// The float's 23 bits of fraction go just below the top bit, which is its implied 1.
	mantissa := uint64(math.Float32bits(value))<<40 | 1<<63
	var logarithm uint64
	for range logBits {
		mantissa, _ = bits.Mul64(mantissa, mantissa)
		doubled := mantissa >> 63
		logarithm = logarithm<<1 | doubled
		mantissa <<= 1 - doubled
	}
	return int32(logarithm % period)
}

func octaveOf(latency float64) int8 {
	return int8(max(min(math.Ilogb(latency), math.MaxInt8), math.MinInt8))
}

// decimalsOf compares as float32, so that a table that is stored that way keeps its decimals.
func decimalsOf(latency float64) uint8 {
	for decimals := range unrounded {
		scale := math.Pow10(decimals)
		if float32(math.Round(latency*scale)/scale) == float32(latency) {
			return uint8(decimals)
		}
	}
	return unrounded
}

// slack is how far rounding to some decimals can move the row's residue.
func (r Row) slack(decimals uint8) int32 {
	if decimals >= unrounded {
		return 0
	}
	halfStep := math.Pow10(-int(decimals)) / 2
	return int32(min(math.Ldexp(halfStep*unitsPerRatio, -int(r.Octave)), period))
}

// grain is the slack of the rounding that the row shows.
func (r Row) grain() int32 { return r.slack(r.Decimals) }

// Sample returns the first rows.
func (t Trace) Sample(rows int) Trace { return t[:min(len(t), rows)] }

// common yields the rows that two traces have at one place.
func common(a, b Trace) iter.Seq2[Row, Row] {
	return func(yield func(Row, Row) bool) {
		for i, j := 0, 0; i < len(a) && j < len(b); {
			switch {
			case a[i].Place < b[j].Place:
				i++
			case a[i].Place > b[j].Place:
				j++
			case !yield(a[i], b[j]):
				return
			default:
				i++
				j++
			}
		}
	}
}

// wrap gives a difference of residues by the shorter way round.
func wrap(difference int32) int32 { return (difference+period/2)&(period-1) - period/2 }

const (
	header  = "fpm trace 1\n"
	rowSize = 13
)

// Bytes encodes the trace.
func (t Trace) Bytes() []byte {
	encoded := append(make([]byte, 0, len(header)+rowSize*len(t)), header...)
	for _, row := range t {
		encoded = binary.BigEndian.AppendUint32(encoded, row.Place)
		encoded = binary.BigEndian.AppendUint32(encoded, uint32(row.Number))
		encoded = binary.BigEndian.AppendUint32(encoded, uint32(row.Residue)<<8|uint32(row.Decimals))
		encoded = append(encoded, byte(row.Octave))
	}
	return encoded
}

var errMalformed = errors.New("it is not the trace of a table")

// Parse reads what Bytes wrote.
func Parse(encoded []byte) (Trace, error) {
	rows, hasHeader := bytes.CutPrefix(encoded, []byte(header))
	if !hasHeader || len(rows)%rowSize != 0 {
		return nil, errMalformed
	}
	t := make(Trace, len(rows)/rowSize)
	for i := range t {
		fields := rows[i*rowSize:]
		t[i] = Row{
			Place:    binary.BigEndian.Uint32(fields),
			Number:   int32(binary.BigEndian.Uint32(fields[4:])),
			Residue:  int32(binary.BigEndian.Uint32(fields[8:]) >> 8),
			Decimals: fields[11],
			Octave:   int8(fields[12]),
		}
		if t[i].Residue >= period || (i > 0 && t[i].Place < t[i-1].Place) {
			return nil, errMalformed
		}
	}
	return t, nil
}
