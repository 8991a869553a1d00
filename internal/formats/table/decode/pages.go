package decode

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"
	"slices"
	"sync"

	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

// Page is valid until the next one.
type Page struct {
	IsDictionary bool
	Entries      int    // one for each row of a flat column; a list has one for each item
	Definitions  []byte // each entry's level, which is 0 for a null in a flat column; nil if every entry has a value
	Repetitions  []byte // each entry's level; nil outside lists
	Count        int    // of the values, which leaves out the nulls

	// The values are either here, or Indexes into the last dictionary. A single index stands for all of them.
	Values  encoding.Values
	Indexes []int32

	rows  int // that start on this page
	width int // see Leaf.Width
}

var truths = [2][]byte{{0}, {1}}

// Value returns the bytes of one of Values, as the plain encoding has them. A boolean is one byte, and a text has no length.
func (p *Page) Value(i int) []byte {
	data, offsets := p.Values.Data()
	switch p.Values.Kind() {
	case encoding.Boolean:
		return truths[data[i/8]>>(i%8)&1]
	case encoding.ByteArray:
		return data[offsets[i]:offsets[i+1]]
	}
	return data[i*p.width:][:p.width]
}

// reader keeps its buffers from page to page and from file to file.
type reader struct {
	*File
	leaf   Leaf
	thrift *thriftDecoder
	header format.PageHeader
	page   Page

	chunk, plain, definitions, repetitions, values []byte
	offsets                                        []uint32
	indexes                                        []int32
}

var readers = sync.Pool{New: func() any { return &reader{thrift: newThriftDecoder()} }}

// Pages decodes a flat column. If use is nil the column may be of any type, and its pages are only checked and
// decompressed.
func (f *File) Pages(column Column, use func(*Page) error) error {
	leaf := Leaf{SchemaElement: column.SchemaElement}
	if column.RepetitionType.V == format.Optional {
		leaf.MaxDefinition = 1
	}
	for leaf.index = column.firstLeaf; leaf.index < column.endLeaf; leaf.index++ {
		if err := f.LeafPages(leaf, use); err != nil {
			return err
		}
	}
	return nil
}

// LeafPages decodes a leaf of any type. If it returns nil, the pages had exactly the file's rows.
func (f *File) LeafPages(leaf Leaf, use func(*Page) error) error {
	r := readers.Get().(*reader)
	r.File, r.leaf = f, leaf
	defer func() {
		r.File, r.leaf = nil, Leaf{}
		readers.Put(r)
	}()
	for _, group := range f.Footer.RowGroups {
		if err := r.readChunk(&group.Columns[leaf.index].MetaData, int(group.NumRows), use); err != nil {
			return err
		}
	}
	return nil
}

var (
	errTooManyRows = errors.New("it has more values than the table has rows")
	errPageKind    = errors.New("a page is of no known kind")
)

func (r *reader) readChunk(chunk *format.ColumnMetaData, rows int, use func(*Page) error) (err error) {
	start := cmp.Or(chunk.DictionaryPageOffset, chunk.DataPageOffset)
	r.chunk, err = r.read(r.chunk, start, chunk.TotalCompressedSize)
	if err != nil {
		return err
	}
	rowsLeft, hasDictionary := rows, false
	for rest := r.chunk; len(rest) > 0; rest = rest[r.header.CompressedPageSize:] {
		r.header = format.PageHeader{}
		if rest, err = r.thrift.decode(rest, &r.header); err != nil {
			return fmt.Errorf("a page's header: %w", err)
		}
		levels, data, err := r.unpack(chunk.Codec, rest)
		if err != nil {
			return err
		}
		if use == nil {
			continue
		}
		if err := r.decodePage(levels, data, rowsLeft); err != nil {
			return err
		}
		hasDictionary = hasDictionary || r.page.IsDictionary
		switch {
		case r.page.Indexes != nil && !hasDictionary:
			return errors.New("its dictionary is missing")
		case rowsLeft == rows && len(r.page.Repetitions) > 0 && r.page.Repetitions[0] != 0:
			return errors.New("a row group starts in the middle of a list")
		}
		rowsLeft -= r.page.rows
		if err := use(&r.page); err != nil {
			return err
		}
	}
	if use != nil && rowsLeft > 0 {
		return errors.New("it has fewer values than the table has rows")
	}
	return nil
}

// unpack returns levels for a page of version 2, which keeps them outside its compressed part.
func (r *reader) unpack(codec format.CompressionCodec, rest []byte) (levels, data []byte, err error) {
	stored, size := int(r.header.CompressedPageSize), int(r.header.UncompressedPageSize)
	v2 := &r.header.DataPageHeaderV2.V
	repetitions, definitions := int(v2.RepetitionLevelsByteLength), int(v2.DefinitionLevelsByteLength)
	end := repetitions + definitions // of the levels
	switch {
	case repetitions < 0 || end < repetitions || min(stored, size) < end || stored > len(rest):
		return nil, nil, errPageSize
	case size > MaxPage:
		return nil, nil, tooLarge("bytes in one page", MaxPage)
	case r.header.CRC != 0 && crc32.ChecksumIEEE(rest[:stored]) != uint32(r.header.CRC):
		return nil, nil, errors.New("a page does not match its checksum")
	case v2.IsCompressed.Valid && !v2.IsCompressed.V:
		codec = format.Uncompressed
	}
	if err := r.Spend(size); err != nil {
		return nil, nil, err
	}
	data, err = decompress(codec, &r.plain, rest[end:stored], size-end)
	return rest[:end], data, err
}

func (r *reader) decodePage(levels, data []byte, rowsLeft int) error {
	r.page = Page{width: r.leaf.Width()}
	if r.header.Type == format.DictionaryPage && r.header.DictionaryPageHeader.Valid {
		r.page.IsDictionary = true
		r.page.Count = int(r.header.DictionaryPageHeader.V.NumValues)
		if r.page.Count < 0 {
			return errValueCount
		}
		return r.decodeValues(format.Plain, data)
	}
	parts, err := r.cutPage(levels, data)
	if err != nil {
		return err
	}
	isInList := r.leaf.MaxRepetition > 0
	switch {
	case parts.entries < 0 || (!isInList && parts.entries > rowsLeft):
		return errTooManyRows
	case parts.entries > MaxRows:
		return tooLarge("items of lists in one page", MaxRows)
	}
	if err := r.decodeLevels(parts); err != nil {
		return err
	}
	if r.page.rows > rowsLeft {
		return errTooManyRows
	}
	if r.page.Count == 0 {
		return nil
	}
	return r.decodeValues(parts.scheme, parts.values)
}

// pageParts is a data page of either version, still encoded.
type pageParts struct {
	entries                          int
	scheme                           format.Encoding
	repetitions, definitions, values []byte
	mayHaveNulls                     bool
}

func (r *reader) cutPage(levels, data []byte) (pageParts, error) {
	switch {
	case r.header.Type == format.DataPageV2 && r.header.DataPageHeaderV2.Valid:
		return r.cutVersion2(levels, data), nil
	case r.header.Type == format.DataPage && r.header.DataPageHeader.Valid:
		return r.cutVersion1(data)
	}
	return pageParts{}, errPageKind
}

func (r *reader) cutVersion2(levels, data []byte) pageParts {
	v2 := &r.header.DataPageHeaderV2.V
	definitions := levels[v2.RepetitionLevelsByteLength:]
	return pageParts{
		entries:      int(v2.NumValues),
		scheme:       v2.Encoding,
		repetitions:  levels[:v2.RepetitionLevelsByteLength],
		definitions:  definitions,
		values:       data,
		mayHaveNulls: r.leaf.MaxDefinition > 0 && (len(definitions) > 0 || v2.NumNulls != 0),
	}
}

// cutVersion1 takes the levels from the start of the data.
func (r *reader) cutVersion1(data []byte) (parts pageParts, err error) {
	v1 := &r.header.DataPageHeader.V
	parts = pageParts{entries: int(v1.NumValues), scheme: v1.Encoding, values: data, mayHaveNulls: r.leaf.MaxDefinition > 0}
	if r.leaf.MaxRepetition > 0 {
		if v1.RepetitionLevelEncoding != format.RLE {
			return parts, errPageKind
		}
		if parts.repetitions, parts.values, err = cutPrefixed(parts.values); err != nil {
			return parts, err
		}
	}
	if parts.mayHaveNulls {
		if v1.DefinitionLevelEncoding != format.RLE {
			return parts, errPageKind
		}
		parts.definitions, parts.values, err = cutPrefixed(parts.values)
	}
	return parts, err
}

// cutPrefixed cuts off the part whose length the data starts with.
func cutPrefixed(data []byte) (part, rest []byte, _ error) {
	if len(data) < lengthSize {
		return nil, nil, errValueCount
	}
	length, rest := int(binary.LittleEndian.Uint32(data)), data[lengthSize:]
	if length > len(rest) {
		return nil, nil, errValueCount
	}
	return rest[:length], rest[length:], nil
}

// decodeLevels counts the page's entries, rows and values.
func (r *reader) decodeLevels(parts pageParts) error {
	page := &r.page
	page.Entries, page.rows, page.Count = parts.entries, parts.entries, parts.entries
	if r.leaf.MaxRepetition > 0 {
		runs, _, err := measureRuns(parts.repetitions, bits.Len8(r.leaf.MaxRepetition), page.Entries)
		if err != nil {
			return err
		}
		if page.Repetitions, err = r.expandLevels(&r.repetitions, runs, r.leaf.MaxRepetition); err != nil {
			return err
		}
		page.rows = bytes.Count(page.Repetitions, []byte{0})
	}
	if !parts.mayHaveNulls {
		return nil
	}
	runs, only, err := measureRuns(parts.definitions, bits.Len8(r.leaf.MaxDefinition), page.Entries)
	if err != nil || only == int64(r.leaf.MaxDefinition) {
		return err
	}
	page.Definitions, err = r.expandLevels(&r.definitions, runs, r.leaf.MaxDefinition)
	page.Count = bytes.Count(page.Definitions, []byte{r.leaf.MaxDefinition})
	return err
}

// expandLevels takes runs that measureRuns has passed.
func (r *reader) expandLevels(buffer *[]byte, runs []byte, highest byte) (levels []byte, err error) {
	if err := r.Spend(r.page.Entries); err != nil {
		return nil, err
	}
	if *buffer, err = (&rle.Encoding{BitWidth: bits.Len8(highest)}).DecodeLevels(*buffer, runs); err != nil {
		return nil, err
	}
	levels = (*buffer)[:r.page.Entries]
	if len(levels) > 0 && slices.Max(levels) > highest {
		return nil, errors.New("a page has a level that its column does not")
	}
	return levels, nil
}
