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

var physical = map[format.Type]struct {
	parquet.Type
	bits int
}{
	format.Boolean: {parquet.BooleanType, 1}, format.Int32: {parquet.Int32Type, 32}, format.Int64: {parquet.Int64Type, 64},
	format.Float: {parquet.FloatType, 32}, format.Double: {parquet.DoubleType, 64}, format.ByteArray: {parquet.ByteArrayType, 0},
}

func (r *reader) decodeValues(scheme format.Encoding, data []byte) error {
	if scheme == format.RLEDictionary || scheme == format.PlainDictionary { //nolint:staticcheck // older writers use the second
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

func (r *reader) decodeAs(as format.Type, scheme format.Encoding, data []byte) (err error) {
	kind, count := physical[as], r.page.Count
	switch scheme {
	case format.Plain, format.ByteStreamSplit:
	case format.RLE:
		var runs []byte
		if runs, _, err = cutPrefixed(data); err == nil && r.leaf.Type.V == format.Boolean {
			runs, _, err = measureRuns(runs, 1, count)
			data = append(binary.LittleEndian.AppendUint32(nil, uint32(len(runs))), runs...)
		} else {
			err = errValueCount
		}
	case format.DeltaBinaryPacked, format.DeltaLengthByteArray:
		_, err = skipDeltas(data, count)
	case format.DeltaByteArray:
		err = r.measurePrefixes(data)
	default:
		return unknownEncoding(scheme)
	}
	if err == nil {
		err = r.Spend(4 * count)
	}
	if err != nil {
		return err
	}
	if r.page.Values, err = kind.Decode(kind.NewValues(r.values[:0], r.offsets[:0]), data, parquet.LookupEncoding(scheme)); err != nil {
		return err
	}
	if r.values, r.offsets = r.page.Values.Data(); 8*len(r.values) < kind.bits*count || (kind.bits == 0 && len(r.offsets) <= count) {
		return errValueCount
	}
	return nil
}

func (r *reader) decodeIndexes(data []byte) error {
	if len(data) == 0 || data[0] > 32 {
		return errValueCount
	}
	runs, only, err := measureRuns(data[1:], int(data[0]), r.page.Count)
	switch {
	case err != nil:
		return err
	case only >= 0:
		r.indexes = append(r.indexes[:0], int32(only))
		r.page.Indexes = r.indexes
		return nil
	}
	if r.indexes, err = parquet.RLEDictionary.DecodeInt32(r.indexes, data[:1+len(runs)]); err != nil {
		return err
	}
	r.page.Indexes = r.indexes[:r.page.Count]
	return r.Spend(4 * r.page.Count)
}

// measureRuns returns the run-length data that holds count values, and the value that they all have, or else -1.
func measureRuns(data []byte, width, count int) (runs []byte, only int64, _ error) {
	const padding = 1 << 16 // writers fill up the last run
	end, only := 0, int64(-1)
	for seen := 0; seen < count; {
		header, n := binary.Uvarint(data[end:])
		length, size, value := int(min(header>>1, 1<<40)), (width+7)/8, int64(-1)
		if packed := header&1 == 1; packed || length == 0 {
			length, size = 8*length, length*width
		} else if n > 0 && end+n+size <= len(data) {
			var word [8]byte
			copy(word[:], data[end+n:][:size])
			value = int64(binary.LittleEndian.Uint64(word[:]))
		}
		if seen == 0 {
			only = value
		} else if value != only {
			only = -1
		}
		if seen, end = seen+length, end+n+size; n <= 0 || end > len(data) || seen > count+padding {
			return nil, 0, errValueCount
		}
	}
	if width == 0 {
		only = 0
	}
	return data[:end], only, nil
}

// skipDeltas returns what follows count integers in the delta encoding.
func skipDeltas(data []byte, count int) (rest []byte, _ error) {
	sound := true
	next := func() int {
		value, n := binary.Uvarint(data)
		data, sound = data[max(n, 0):], sound && n > 0
		return int(min(value, 1<<30))
	}
	perBlock, parts, total, _ := next(), next(), next(), next()
	sound = sound && total == count && parts > 0 && perBlock >= parts
	for left := count - 1; left > 0 && sound; {
		if next(); parts > len(data) {
			return nil, errValueCount
		}
		size := parts
		for _, width := range data[:parts] {
			if left > 0 {
				size, left, sound = size+perBlock/parts*int(width)/8, left-perBlock/parts, sound && width <= 64
			}
		}
		data = data[min(size, len(data)):]
	}
	if !sound {
		return nil, errValueCount
	}
	return data, nil
}

// measurePrefixes pays for texts that repeat the start of the one before, and so can be far longer than their page.
func (r *reader) measurePrefixes(data []byte) error {
	suffixes, err := skipDeltas(data, r.page.Count)
	if err == nil {
		_, err = skipDeltas(suffixes, r.page.Count)
	}
	if err == nil {
		r.indexes, err = parquet.DeltaBinaryPacked.DecodeInt32(r.indexes, data)
	}
	if err != nil {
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
