package decode

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"sync"

	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"
)

// Page is valid until the next one.
type Page struct {
	IsDictionary bool
	Rows         int
	Defined      []byte // for each row, 0 if it is null; nil if none is
	Count        int    // of the values, which leaves out the nulls

	// The values are either here, or Indexes into the last dictionary. A single index stands for all of them.
	Values  encoding.Values
	Indexes []int32
}

// reader keeps its buffers from page to page and from file to file.
type reader struct {
	*File
	column Column
	thrift *thriftDecoder
	header format.PageHeader
	page   Page

	chunk, plain, levels, values []byte
	offsets                      []uint32
	indexes                      []int32
}

var readers = sync.Pool{New: func() any { return &reader{thrift: newThriftDecoder()} }}

// Pages decodes a flat column. With no use for the pages, it checks any column's as far as their compression.
func (f *File) Pages(column Column, use func(*Page) error) error {
	r := readers.Get().(*reader)
	r.File, r.column = f, column
	defer func() {
		r.File, r.column = nil, Column{}
		readers.Put(r)
	}()
	for _, group := range f.groups {
		for i := column.firstLeaf; i < column.endLeaf; i++ {
			if err := r.readChunk(&group.Columns[i].MetaData, int(group.NumRows), use); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *reader) readChunk(chunk *format.ColumnMetaData, rows int, use func(*Page) error) (err error) {
	if r.chunk, err = r.read(r.chunk, cmp.Or(chunk.DictionaryPageOffset, chunk.DataPageOffset), chunk.TotalCompressedSize); err != nil {
		return err
	}
	for rest, hasDictionary := r.chunk, false; len(rest) > 0; rest = rest[r.header.CompressedPageSize:] {
		r.header = format.PageHeader{}
		if rest, err = r.thrift.decode(rest, &r.header); err != nil {
			return fmt.Errorf("a page's header: %w", err)
		}
		levels, data, err := r.unpack(chunk.Codec, rest)
		if err == nil && use != nil {
			err = r.decodePage(levels, data, rows)
			if hasDictionary = hasDictionary || r.page.IsDictionary; err == nil && r.page.Indexes != nil && !hasDictionary {
				err = errors.New("its dictionary is missing")
			}
			if rows -= r.page.Rows; err == nil {
				err = use(&r.page)
			}
		}
		if err != nil {
			return err
		}
	}
	if use != nil && rows > 0 {
		return errors.New("it has fewer values than the table has rows")
	}
	return nil
}

// unpack returns levels for a page of version 2, which keeps them outside its compressed part.
func (r *reader) unpack(codec format.CompressionCodec, rest []byte) (levels, data []byte, err error) {
	stored, size, v2 := int(r.header.CompressedPageSize), int(r.header.UncompressedPageSize), &r.header.DataPageHeaderV2.V
	start, end := int(v2.RepetitionLevelsByteLength), int(v2.RepetitionLevelsByteLength)+int(v2.DefinitionLevelsByteLength)
	switch {
	case start < 0 || end < start || min(stored, size) < end || stored > len(rest):
		return nil, nil, errPageSize
	case size > maxPage:
		return nil, nil, tooLarge("bytes in one page", maxPage)
	case r.header.CRC != 0 && crc32.ChecksumIEEE(rest[:stored]) != uint32(r.header.CRC):
		return nil, nil, errors.New("a page does not match its checksum")
	case v2.IsCompressed.Valid && !v2.IsCompressed.V:
		codec = format.Uncompressed
	}
	if err = r.Spend(size); err == nil {
		data, err = decompress(codec, &r.plain, rest[end:stored], size-end)
	}
	return rest[start:end], data, err
}

func (r *reader) decodePage(levels, data []byte, rowsLeft int) (err error) {
	var count int32
	var scheme format.Encoding
	optional := r.column.RepetitionType.V == format.Optional
	r.page = Page{}
	switch h := &r.header; {
	case h.Type == format.DictionaryPage && h.DictionaryPageHeader.Valid:
		if r.page.IsDictionary, r.page.Count = true, int(h.DictionaryPageHeader.V.NumValues); r.page.Count < 0 {
			return errValueCount
		}
		return r.decodeValues(format.Plain, data)
	case h.Type == format.DataPageV2 && h.DataPageHeaderV2.Valid:
		count, scheme = h.DataPageHeaderV2.V.NumValues, h.DataPageHeaderV2.V.Encoding
		optional = optional && (len(levels) > 0 || h.DataPageHeaderV2.V.NumNulls != 0)
	case h.Type == format.DataPage && h.DataPageHeader.Valid && (!optional || h.DataPageHeader.V.DefinitionLevelEncoding == format.RLE):
		if count, scheme = h.DataPageHeader.V.NumValues, h.DataPageHeader.V.Encoding; optional {
			levels, data, err = cutPrefixed(data)
		}
	default:
		return errors.New("a page is of no known kind")
	}
	if count < 0 || int(count) > rowsLeft {
		return errors.New("it has more values than the table has rows")
	}
	if r.page.Rows, r.page.Count = int(count), int(count); optional && err == nil {
		err = r.findNulls(levels)
	}
	if err != nil || r.page.Count == 0 {
		return err
	}
	return r.decodeValues(scheme, data)
}

func cutPrefixed(data []byte) (part, rest []byte, _ error) {
	if len(data) < 4 || int(binary.LittleEndian.Uint32(data)) > len(data)-4 {
		return nil, nil, errValueCount
	}
	end := 4 + int(binary.LittleEndian.Uint32(data))
	return data[4:end], data[end:], nil
}

func (r *reader) findNulls(levels []byte) error {
	levels, only, err := measureRuns(levels, 1, r.page.Rows)
	if err != nil || only == 1 {
		return err
	}
	if r.levels, err = (&rle.Encoding{BitWidth: 1}).DecodeLevels(r.levels, levels); err != nil {
		return err
	}
	r.page.Defined = r.levels[:r.page.Rows]
	r.page.Count -= bytes.Count(r.page.Defined, []byte{0})
	return r.Spend(r.page.Rows)
}
