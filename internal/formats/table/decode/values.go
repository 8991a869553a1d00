package decode

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"
)

var errValueCount = errors.New("a page does not have the number of values that its header gives")

// physical has the types that parquet-go decodes, with the bits of one value, or 0 if that varies.
var physical = map[format.Type]struct {
	parquet.Type
	bits int
}{
	format.Boolean:   {Type: parquet.BooleanType, bits: 1},
	format.Int32:     {Type: parquet.Int32Type, bits: 32},
	format.Int64:     {Type: parquet.Int64Type, bits: 64},
	format.Float:     {Type: parquet.FloatType, bits: 32},
	format.Double:    {Type: parquet.DoubleType, bits: 64},
	format.ByteArray: {Type: parquet.ByteArrayType},
}

// perValue is the bytes that each decoded value is counted at, beyond its page.
const perValue = 4

func (r *reader) decodeValues(scheme format.Encoding, data []byte) error {
	//nolint:staticcheck // older writers use the second
	if scheme == format.RLEDictionary || scheme == format.PlainDictionary {
		return r.decodeIndexes(data)
	}
	if r.leaf.Type.V == format.FixedLenByteArray || r.leaf.Type.V == format.Int96 {
		return r.decodeFixed(scheme, data)
	}
	return r.decodeAs(r.leaf.Type.V, scheme, data)
}

// decodeFixed reads values of the leaf's own width, such as decimals, UUIDs and 16-bit floats.
func (r *reader) decodeFixed(scheme format.Encoding, data []byte) error {
	count, width := r.page.Count, r.page.width
	if scheme == format.DeltaByteArray {
		if err := r.decodeAs(format.ByteArray, scheme, data); err != nil {
			return err
		}
		for i := range count {
			if len(r.page.Value(i)) != width {
				return errValueCount
			}
		}
		return nil
	}
	if len(data) != count*width {
		return errValueCount
	}
	switch scheme {
	case format.Plain:
	case format.ByteStreamSplit:
		r.values = slices.Grow(r.values[:0], len(data))[:len(data)]
		for i, b := range data {
			r.values[i%count*width+i/count] = b
		}
		data = r.values
	default:
		return unknownEncoding(scheme)
	}
	r.page.Values = encoding.FixedLenByteArrayValues(data, width)
	return nil
}

func unknownEncoding(scheme format.Encoding) error {
	return fmt.Errorf("a page has the unknown encoding %d", scheme)
}

func (r *reader) decodeAs(as format.Type, scheme format.Encoding, data []byte) error {
	kind, count := physical[as], r.page.Count
	data, err := r.checkLengths(scheme, data)
	if err != nil {
		return err
	}
	if err := r.Spend(perValue * count); err != nil {
		return err
	}
	buffers := kind.NewValues(r.values[:0], r.offsets[:0])
	if r.page.Values, err = kind.Decode(buffers, data, parquet.LookupEncoding(scheme)); err != nil {
		return err
	}
	r.values, r.offsets = r.page.Values.Data()
	if 8*len(r.values) < kind.bits*count || (kind.bits == 0 && len(r.offsets) <= count) {
		return errValueCount
	}
	return nil
}

// checkLengths refuses values that would decode to far more than the page's count. It returns what is to be decoded.
func (r *reader) checkLengths(scheme format.Encoding, data []byte) ([]byte, error) {
	switch scheme {
	case format.Plain, format.ByteStreamSplit:
		return data, nil
	case format.RLE:
		return r.booleanRuns(data)
	case format.DeltaBinaryPacked, format.DeltaLengthByteArray:
		_, err := skipDeltas(data, r.page.Count)
		return data, err
	case format.DeltaByteArray:
		return data, r.measurePrefixes(data)
	}
	return nil, unknownEncoding(scheme)
}

// booleanRuns returns the data without any runs beyond the page's count.
func (r *reader) booleanRuns(data []byte) ([]byte, error) {
	runs, _, err := cutPrefixed(data)
	if err != nil || r.leaf.Type.V != format.Boolean {
		return nil, errValueCount
	}
	runs, _, err = measureRuns(runs, 1, r.page.Count)
	if err != nil {
		return nil, err
	}
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(runs))), runs...), nil
}

func (r *reader) decodeIndexes(data []byte) error {
	const widest = 32 // the first byte is the bits of each index
	if len(data) == 0 || data[0] > widest {
		return errValueCount
	}
	runs, only, err := measureRuns(data[1:], int(data[0]), r.page.Count)
	switch {
	case err != nil:
		return err
	case only != varied:
		r.indexes = append(r.indexes[:0], int32(only))
		r.page.Indexes = r.indexes
		return nil
	}
	if r.indexes, err = parquet.RLEDictionary.DecodeInt32(r.indexes, data[:1+len(runs)]); err != nil {
		return err
	}
	r.page.Indexes = r.indexes[:r.page.Count]
	return r.Spend(perValue * r.page.Count)
}

// varied stands for values that are not known to be all the same.
const varied = -1

// measureRuns returns the run-length data that holds count values of width bits, and the value that they all have,
// or else varied.
func measureRuns(data []byte, width, count int) (runs []byte, only int64, _ error) {
	const padding = 1 << 16 // writers fill up the last run
	const longest = 1 << 40 // beyond any count, and safe to multiply
	end, only := 0, int64(varied)
	for seen := 0; seen < count; {
		header, n := binary.Uvarint(data[end:])
		if n <= 0 {
			return nil, 0, errValueCount
		}
		start := end + n
		length := int(min(header>>1, longest))
		// A run is either groups of 8 packed values, or one value that repeats.
		isPacked := header&1 == 1 || length == 0
		if isPacked {
			end = start + length*width
			length *= 8
		} else {
			end = start + (width+7)/8
		}
		if end > len(data) || seen+length > count+padding {
			return nil, 0, errValueCount
		}
		value := int64(varied)
		if !isPacked {
			var word [8]byte
			copy(word[:], data[start:end])
			value = int64(binary.LittleEndian.Uint64(word[:]))
		}
		if seen == 0 {
			only = value
		} else if value != only {
			only = varied
		}
		seen += length
	}
	if width == 0 {
		only = 0
	}
	return data[:end], only, nil
}

// varints reads unsigned numbers from the start of some data.
type varints struct {
	data   []byte
	broken bool // one of them could not be read
}

func (v *varints) next() int {
	const largest = 1 << 30 // beyond any count, and safe to multiply
	value, n := binary.Uvarint(v.data)
	if n <= 0 {
		v.broken = true
		return 0
	}
	v.data = v.data[n:]
	return int(min(value, largest))
}

// skipDeltas returns what follows count integers in the delta encoding.
func skipDeltas(data []byte, count int) (rest []byte, _ error) {
	const widest = 64
	in := varints{data: data}
	perBlock := in.next()
	parts := in.next() // of a block, each with its own width
	total := in.next()
	in.next() // the first value
	if in.broken || total != count || parts == 0 || perBlock < parts {
		return nil, errValueCount
	}
	perPart := perBlock / parts
	for left := count - 1; left > 0; {
		in.next() // the block's least delta
		if in.broken || parts > len(in.data) {
			return nil, errValueCount
		}
		size := parts
		for _, width := range in.data[:parts] {
			if left <= 0 {
				break // the widths of unused parts may be anything
			}
			if width > widest {
				return nil, errValueCount
			}
			size += perPart * int(width) / 8
			left -= perPart
		}
		in.data = in.data[min(size, len(in.data)):]
	}
	return in.data, nil
}

// measurePrefixes pays for texts that repeat the start of the one before, and so can be far longer than their page.
func (r *reader) measurePrefixes(data []byte) error {
	suffixes, err := skipDeltas(data, r.page.Count)
	if err != nil {
		return err
	}
	if _, err := skipDeltas(suffixes, r.page.Count); err != nil {
		return err
	}
	if r.indexes, err = parquet.DeltaBinaryPacked.DecodeInt32(r.indexes, data); err != nil {
		return err
	}
	total := 0
	for _, prefix := range r.indexes {
		total += int(uint32(prefix))
	}
	if total > MaxPage {
		return tooLarge("bytes in one page", MaxPage)
	}
	return r.Spend(total)
}
