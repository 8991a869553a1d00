package decode

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"example.com/fpm/fault"
)

// syntheticRow has a column in each encoding.
type syntheticRow struct {
	Same   string    `parquet:"same,dict"`
	Some   *int32    `parquet:"some,dict"`
	Name   string    `parquet:"name,delta"`
	Note   string    `parquet:"note"`
	Count  int64     `parquet:"count,delta"`
	Time   float64   `parquet:"time,split"`
	Flag   bool      `parquet:"flag"`
	ID     [4]byte   `parquet:"id"`
	Prefix [4]byte   `parquet:"prefix,delta"`
	Lists  [][]int64 `parquet:"lists,list"`
}

var codecs = []compress.Codec{
	&parquet.Uncompressed, &parquet.Snappy, &parquet.Zstd, &parquet.Lz4Raw, &parquet.Gzip, &parquet.Brotli,
}

func syntheticFile(t *testing.T, count int, options ...parquet.WriterOption) []byte {
	t.Helper()
	rows := make([]syntheticRow, count)
	for i := range rows {
		rows[i] = syntheticRow{
			Same: "same", Name: fmt.Sprint("name-", i*i), Note: fmt.Sprint(i), Count: int64(i * i * i), Time: float64(i) / 3,
			Flag: i%5 == 0, ID: [4]byte{byte(i), 7}, Prefix: [4]byte{3: byte(i)}, Lists: slices.Repeat([][]int64{{}, {1, int64(i)}}, i%3),
		}
		if i%3 > 0 {
			rows[i].Some = new(int32(i % 7))
		}
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, rows, options...); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func open(file []byte) (*File, error) { return Open(bytes.NewReader(file), int64(len(file))) }

func mustOpen(t *testing.T, file []byte) *File {
	t.Helper()
	opened, err := open(file)
	if err != nil {
		t.Fatal(err)
	}
	return opened
}

// walk returns the values of each leaf that are not null.
func walk(file []byte) (all [][]string, _ error) {
	opened, err := open(file)
	if err != nil {
		return nil, err
	}
	for _, column := range opened.Columns {
		leaves, err := column.Leaves()
		if err != nil {
			return nil, err
		}
		for _, leaf := range leaves {
			values, err := valuesOf(opened, leaf)
			if err != nil {
				return nil, err
			}
			all = append(all, values)
		}
	}
	return all, nil
}

func valuesOf(file *File, leaf Leaf) ([]string, error) {
	var values, dictionary []string
	err := file.LeafPages(leaf, func(page *Page) error {
		if page.IsDictionary {
			dictionary = nil
		}
		for i := range page.Count {
			switch {
			case page.IsDictionary:
				dictionary = append(dictionary, string(page.Value(i)))
			case page.Indexes != nil:
				values = append(values, dictionary[page.Indexes[min(i, len(page.Indexes)-1)]])
			default:
				values = append(values, string(page.Value(i)))
			}
		}
		return nil
	})
	return values, err
}

// libraryValues is walk by parquet-go's own reader.
func libraryValues(t *testing.T, file []byte) [][]string {
	t.Helper()
	reader := parquet.NewReader(bytes.NewReader(file))
	defer reader.Close()
	all := make([][]string, len(reader.Schema().Columns()))
	row := make([]parquet.Row, 1)
	for range reader.NumRows() {
		if n, err := reader.ReadRows(row); n != 1 {
			t.Fatal(err)
		}
		for _, value := range row[0] {
			if !value.IsNull() {
				all[value.Column()] = append(all[value.Column()], string(value.Bytes()))
			}
		}
	}
	return all
}

func TestEveryLeafHasTheValuesThatTheLibraryReads(t *testing.T) {
	for _, codec := range codecs {
		for _, version := range []int{1, 2} {
			file := syntheticFile(t, 300, parquet.Compression(codec), parquet.DataPageVersion(version),
				parquet.PageBufferSize(500), parquet.MaxRowsPerRowGroup(200))
			got, err := walk(file)
			if err != nil || !slices.EqualFunc(got, libraryValues(t, file), slices.Equal) {
				t.Errorf("%s, pages of version %d: the values differ; %v", codec, version, err)
			}
		}
	}
}

func withFooter(t *testing.T, file []byte, change func(*format.FileMetaData)) []byte {
	t.Helper()
	footer := mustOpen(t, file).Footer
	change(&footer)
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &footer)
	if err != nil {
		t.Fatal(err)
	}
	return framed(file, encoded)
}

func framed(body, footer []byte) []byte {
	return slices.Concat(body, footer, binary.LittleEndian.AppendUint32(nil, uint32(len(footer))), []byte("PAR1"))
}

func TestAFooterThatLiesIsRefused(t *testing.T) {
	type footer = format.FileMetaData
	firstChunk := func(f *footer) *format.ColumnMetaData { return &f.RowGroups[0].Columns[0].MetaData }
	rows := func(n int64) func(*footer) { return func(f *footer) { f.NumRows, f.RowGroups[0].NumRows = n, n } }
	file := syntheticFile(t, 10, parquet.Compression(&parquet.Zstd))
	for want, change := range map[string]func(*footer){
		"over 20000000 rows":      rows(1 << 62),
		"more values than":        rows(9),
		"fewer values than":       rows(11),
		"does not fit the schema": rows(-1),
		"the footer says 5 rows":  func(f *footer) { f.NumRows = 5 },
		"it has no schema":        func(f *footer) { f.Schema = f.Schema[:0] },
		"schema is cut short":     func(f *footer) { f.Schema = f.Schema[:3] },
		"of no known type":        func(f *footer) { f.Schema[1].Type.V = 99 },
		"bytes once decoded":      func(f *footer) { firstChunk(f).TotalUncompressedSize = 1 << 62 },
		"outside the file":        func(f *footer) { firstChunk(f).TotalCompressedSize = 1 << 40 },
		"fpm does not read":       func(f *footer) { firstChunk(f).Codec = format.LZO },
		"dictionary is missing": func(f *footer) {
			chunk := firstChunk(f)
			chunk.TotalCompressedSize -= chunk.DataPageOffset - chunk.DictionaryPageOffset
			chunk.DictionaryPageOffset = 0
		},
		"over 1000 columns": func(f *footer) {
			f.Schema = append(f.Schema[:1], slices.Repeat(f.Schema[1:2], MaxColumns+1)...)
			f.Schema[0].NumChildren.V = MaxColumns + 1
		},
		"levels of nesting": func(f *footer) {
			groups := slices.Repeat([]format.SchemaElement{{Name: "group", NumChildren: thrift.New(int32(1))}}, maxDepth)
			f.Schema = slices.Insert(f.Schema, 1, groups...)
		},
	} {
		if _, err := walk(withFooter(t, file, change)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestThriftCannotTakeTheHeapOrTheStack(t *testing.T) {
	for name, footer := range map[string][]byte{
		"a list of 2^31 structs": {0x29, 0xfc, 0xff, 0xff, 0xff, 0xff, 0x07},
		"nested structs":         bytes.Repeat([]byte{0xfc}, 2*maxOpenStructs),
		"a list of lists":        {0xf9, 0x19, 0x19, 0, 0},
	} {
		if _, err := open(framed([]byte("PAR1"), footer)); !errors.Is(err, errStructure) {
			t.Errorf("%s gives %v, want %v", name, err, errStructure)
		}
	}
}

func TestAChangedPageFailsItsChecksumEvenIfItIsNotDecoded(t *testing.T) {
	file := syntheticFile(t, 10)
	file[bytes.Index(file, []byte("same"))] ^= 1
	opened := mustOpen(t, file)
	if err := opened.Pages(opened.Columns[0], nil); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Errorf("got %v, want a failed checksum", err)
	}
	if err := opened.Pages(opened.Columns[1], nil); err != nil {
		t.Errorf("the next column gives %v", err)
	}
}

func TestAPageMustHaveExactlyItsDeclaredSize(t *testing.T) {
	plain := bytes.Repeat([]byte("synthetic "), 100)
	for _, codec := range codecs[1:] {
		packed, err := codec.Encode(nil, plain)
		if err != nil {
			t.Fatal(err)
		}
		for _, size := range []int{len(plain), len(plain) - 1, len(plain) + 1, 1} {
			got, err := decompress(codec.CompressionCodec(), new([]byte), packed, size)
			if isRight := size == len(plain); isRight != (err == nil) || (isRight && !bytes.Equal(got, plain)) {
				t.Errorf("%s: %d bytes declared as %d give %d and %v", codec, len(plain), size, len(got), err)
			}
		}
		if _, err := decompress(codec.CompressionCodec(), new([]byte), packed[:len(packed)/2], len(plain)); err == nil {
			t.Errorf("%s: half of a page is accepted", codec)
		}
	}
}

func TestRunsAreMeasuredBeforeTheyAreExpanded(t *testing.T) {
	const refused = -2
	for name, c := range map[string]struct {
		data   []byte
		length int
		only   int64
	}{
		"one value":               {data: []byte{16, 3, 0xff}, length: 2, only: 3},
		"one value in two runs":   {data: []byte{8, 3, 8, 3}, length: 4, only: 3},
		"two values":              {data: []byte{8, 3, 8, 1}, length: 4, only: varied},
		"packed values":           {data: []byte{3, 0, 0}, length: 3, only: varied},
		"too few":                 {data: []byte{8, 3}, only: refused},
		"a run without its value": {data: []byte{16}, only: refused},
		"a run of a billion":      {data: []byte{0xfe, 0xff, 0xff, 0xff, 0x07, 3}, only: refused},
	} {
		runs, only, err := measureRuns(c.data, 2, 8)
		if err != nil {
			only = refused
		}
		if len(runs) != c.length || only != c.only {
			t.Errorf("%s: got %d bytes and %d, want %d and %d", name, len(runs), only, c.length, c.only)
		}
	}
}

func TestDeltasAreSkippedOnlyIfTheyHaveThePagesCount(t *testing.T) {
	values := make([]int32, 200)
	for i := range values {
		values[i] = int32(i * i)
	}
	encoded, err := parquet.DeltaBinaryPacked.EncodeInt32(nil, values)
	if err != nil {
		t.Fatal(err)
	}
	if rest, err := skipDeltas(slices.Concat(encoded, []byte("rest")), len(values)); err != nil || string(rest) != "rest" {
		t.Errorf("got %q and %v, want what follows the values", rest, err)
	}
	for name, data := range map[string][]byte{
		"another count":    {0x80, 1, 4, 3, 0},
		"no parts":         {0x80, 1, 0, 2, 0},
		"a cut header":     {0x80},
		"no widths":        {0x80, 1, 4, 2, 0, 0},
		"65 bits to a one": {0x80, 1, 4, 2, 0, 0, 65, 0, 0, 0},
	} {
		if _, err := skipDeltas(data, 2); !errors.Is(err, errValueCount) {
			t.Errorf("%s gives %v", name, err)
		}
	}
}

func TestAllColumnsShareOneBudget(t *testing.T) {
	opened := mustOpen(t, syntheticFile(t, 10))
	if err := opened.Spend(MaxDecoded - int(opened.spent.Load())); err != nil {
		t.Fatal(err)
	}
	if err := opened.Pages(opened.Columns[0], nil); !fault.Is(err, fault.Refused) {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestColumnsAndNotes(t *testing.T) {
	opened := mustOpen(t, syntheticFile(t, 10, parquet.KeyValueMetadata("made by", "a test")))
	if notes := opened.Notes(); !slices.Contains(notes, Note{Key: "made by", Value: "a test"}) {
		t.Errorf("the notes are %v", notes)
	}
	for _, column := range opened.Columns {
		if want := column.Name != "lists"; column.IsFlat() != want {
			t.Errorf("IsFlat of %s is not %v", column.Name, want)
		}
	}
}
