package table

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/bits"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"example.com/fpm/internal/formats/table/decode"
)

// A data page ends with the row that takes it to one of these sizes.
const (
	pageEntries = 1 << 16
	pageBytes   = 1 << 20
)

// partWriter is a Parquet file with one row group, which grows a chunk at a time. parquet-go's writer cannot do this job:
// it keeps buffers for every column of every open file, and takes its schema in a form that loses some types.
type partWriter struct {
	rows   []int32 // of the source
	body   []byte  // without the magic
	chunks []chunk
}

// chunk is what the footer needs to know of one. The footer's own form is ten times as large.
type chunk struct {
	start, dataStart, end int64 // the dictionary, if there is one, lies before dataStart
	uncompressed          int64
	entries, nulls        int32
}

func (w *partWriter) offset() int64 { return int64(len(Magic) + len(w.body)) }

// finish adds the footer, with the source's schema and metadata. Those hold the types that only Arrow knows.
func (w *partWriter) finish(source *format.FileMetaData, leaves []decode.Leaf) ([]byte, error) {
	group := format.RowGroup{NumRows: int64(len(w.rows)), Columns: make([]format.ColumnChunk, len(leaves))}
	for i, c := range w.chunks {
		column := format.ColumnMetaData{
			Type:                  leaves[i].Type.V,
			PathInSchema:          leaves[i].Path,
			Codec:                 format.Zstd,
			Encoding:              []format.Encoding{format.Plain, format.RLE},
			NumValues:             int64(c.entries),
			Statistics:            format.Statistics{NullCount: int64(c.nulls)},
			DataPageOffset:        c.dataStart,
			TotalCompressedSize:   c.end - c.start,
			TotalUncompressedSize: c.uncompressed,
		}
		if c.dataStart > c.start {
			column.DictionaryPageOffset = c.start
			column.Encoding = append(column.Encoding, format.RLEDictionary)
		}
		group.Columns[i].MetaData = column
		group.TotalByteSize += c.uncompressed
	}
	footer, err := thrift.Marshal(new(thrift.CompactProtocol), &format.FileMetaData{
		Version: source.Version, Schema: source.Schema, KeyValueMetadata: source.KeyValueMetadata,
		NumRows: group.NumRows, RowGroups: []format.RowGroup{group}, CreatedBy: "fpm version 1 (build table)",
	})
	length := binary.LittleEndian.AppendUint32(nil, uint32(len(footer)))
	return slices.Concat([]byte(Magic), w.body, footer, length, []byte(Magic)), err
}

// chunkEncoder writes pages of version 1 in zstd, plain or with a dictionary: what the simulator reads.
// It keeps its buffers from chunk to chunk.
type chunkEncoder struct {
	*leafData
	part  *partWriter
	chunk chunk

	// The chunk's distinct codes, and for each of the leaf's codes its place in the dictionary plus one, or else 0.
	distinct, places []int32
	hasDictionary    bool

	// The page at hand.
	entries                          int32
	pageDefinitions, pageRepetitions []byte
	pageCodes                        []int32

	page, encoded, compressed []byte
	header                    bytes.Buffer
	thrift                    *thrift.Encoder
}

// addChunk writes the entries of a part's rows.
func (e *chunkEncoder) addChunk(part *partWriter, data *leafData) error {
	e.leafData, e.part = data, part
	e.chunk = chunk{start: part.offset()}
	e.findDistinct()
	if e.hasDictionary {
		if err := e.writeDictionary(); err != nil {
			return err
		}
	}
	e.chunk.dataStart = part.offset()
	size := 0
	for i, row := range part.rows {
		size += e.addRow(row)
		if e.entries < pageEntries && size < pageBytes && i < len(part.rows)-1 {
			continue
		}
		if err := e.writeDataPage(); err != nil {
			return err
		}
		size = 0
	}
	e.chunk.end = part.offset()
	part.chunks = append(part.chunks, e.chunk)
	return nil
}

// findDistinct chooses a dictionary where that halves the values' bytes. So no chunk is much larger than its source.
func (e *chunkEncoder) findDistinct() {
	for _, code := range e.distinct {
		e.places[code] = 0
	}
	e.distinct = e.distinct[:0]
	if missing := int(e.valueCount()) - len(e.places); missing > 0 {
		e.places = append(e.places, make([]int32, missing)...)
	}
	var allBytes, distinctBytes int
	for _, row := range e.part.rows {
		from, to := e.entriesOf(row)
		for _, code := range e.codes[from:to] {
			if code == nullCode {
				continue
			}
			size := len(e.value(code)) + 1
			allBytes += size
			if e.places[code] == 0 {
				e.distinct = append(e.distinct, code)
				e.places[code] = int32(len(e.distinct))
				distinctBytes += size
			}
		}
	}
	e.hasDictionary = e.Type.V != format.Boolean && distinctBytes > 0 && 2*distinctBytes <= allBytes
}

// writeDictionary has each value once, as Arrow needs, though each of the source's row groups gave it a code of its own.
func (e *chunkEncoder) writeDictionary() error {
	var codes []int32
	placeOf := map[string]int32{}
	for _, code := range e.distinct {
		place, known := placeOf[string(e.value(code))]
		if !known {
			codes = append(codes, code)
			place = int32(len(codes))
			placeOf[string(e.value(code))] = place
		}
		e.places[code] = place
	}
	e.page = e.appendPlain(e.page[:0], codes)
	header := format.DictionaryPageHeader{NumValues: int32(len(codes)), Encoding: format.Plain}
	return e.writePage(format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)})
}

// addRow returns the bytes that the row's values take in the page.
func (e *chunkEncoder) addRow(row int32) (size int) {
	from, to := e.entriesOf(row)
	e.entries += to - from
	if e.MaxDefinition > 0 {
		e.pageDefinitions = append(e.pageDefinitions, e.definitions[from:to]...)
	}
	if e.MaxRepetition > 0 {
		e.pageRepetitions = append(e.pageRepetitions, e.repetitions[from:to]...)
	}
	for _, code := range e.codes[from:to] {
		switch {
		case code == nullCode:
		case e.hasDictionary:
			e.pageCodes = append(e.pageCodes, e.places[code]-1)
		default:
			e.pageCodes = append(e.pageCodes, code)
			size += len(e.value(code))
		}
	}
	return size
}

func (e *chunkEncoder) writeDataPage() (err error) {
	e.page = e.page[:0]
	if err := e.appendLevels(e.pageRepetitions, e.MaxRepetition); err != nil {
		return err
	}
	if err := e.appendLevels(e.pageDefinitions, e.MaxDefinition); err != nil {
		return err
	}
	nulls := e.entries - int32(len(e.pageCodes))
	header := format.DataPageHeader{
		NumValues:               e.entries,
		Encoding:                format.Plain,
		DefinitionLevelEncoding: format.RLE,
		RepetitionLevelEncoding: format.RLE,
		Statistics:              format.Statistics{NullCount: int64(nulls)},
	}
	if e.hasDictionary && len(e.pageCodes) > 0 {
		header.Encoding = format.RLEDictionary
		if e.encoded, err = parquet.RLEDictionary.EncodeInt32(e.encoded, e.pageCodes); err != nil {
			return err
		}
		e.page = append(e.page, e.encoded...)
	} else {
		e.page = e.appendPlain(e.page, e.pageCodes)
	}
	e.chunk.entries += e.entries
	e.chunk.nulls += nulls
	e.entries = 0
	e.pageDefinitions = e.pageDefinitions[:0]
	e.pageRepetitions = e.pageRepetitions[:0]
	e.pageCodes = e.pageCodes[:0]
	return e.writePage(format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)})
}

func (e *chunkEncoder) appendLevels(levels []byte, highest byte) (err error) {
	if highest == 0 {
		return nil
	}
	e.encoded, err = (&rle.Encoding{BitWidth: bits.Len8(highest)}).EncodeLevels(e.encoded, levels)
	e.page = binary.LittleEndian.AppendUint32(e.page, uint32(len(e.encoded)))
	e.page = append(e.page, e.encoded...)
	return err
}

func (e *chunkEncoder) appendPlain(page []byte, codes []int32) []byte {
	for i, code := range codes {
		value := e.value(code)
		switch e.Type.V {
		case format.Boolean:
			if i%8 == 0 {
				page = append(page, 0)
			}
			page[len(page)-1] |= value[0] << (i % 8)
		case format.ByteArray:
			page = binary.LittleEndian.AppendUint32(page, uint32(len(value)))
			page = append(page, value...)
		default:
			page = append(page, value...)
		}
	}
	return page
}

// writePage compresses the page at hand, and completes its header.
func (e *chunkEncoder) writePage(header format.PageHeader) (err error) {
	if len(e.page) > decode.MaxPage {
		return fmt.Errorf("it would have over %d bytes in one page, which is the limit", decode.MaxPage)
	}
	if e.compressed, err = parquet.Zstd.Encode(e.compressed[:0], e.page); err != nil {
		return err
	}
	header.UncompressedPageSize = int32(len(e.page))
	header.CompressedPageSize = int32(len(e.compressed))
	header.CRC = int32(crc32.ChecksumIEEE(e.compressed))
	if e.thrift == nil {
		e.thrift = thrift.NewEncoder(new(thrift.CompactProtocol).NewWriter(&e.header))
	}
	e.header.Reset()
	if err := e.thrift.Encode(&header); err != nil {
		return err
	}
	e.part.body = append(e.part.body, e.header.Bytes()...)
	e.part.body = append(e.part.body, e.compressed...)
	e.chunk.uncompressed += int64(e.header.Len() + len(e.page))
	return nil
}
