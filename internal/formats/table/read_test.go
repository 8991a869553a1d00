package table

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"runtime/metrics"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"example.com/fpm/fault"
	"example.com/fpm/store/blob"
)

type sample struct {
	Same   string  `parquet:"same,dict"`
	Name   string  `parquet:"name,delta"`
	Count  int64   `parquet:"count,delta"`
	Some   *int32  `parquet:"some,dict"`
	Time   float64 `parquet:"time,split"`
	Flag   bool    `parquet:"flag"`
	Nested []int64 `parquet:"nested,list"`
}

func samples(t testing.TB, rows int, options ...parquet.WriterOption) ([]sample, []byte) {
	t.Helper()
	all := make([]sample, rows)
	for i := range all {
		all[i] = sample{Same: "same", Name: fmt.Sprint("name-", i*i), Count: int64(i * i * i), Time: float64(i) / 3, Flag: i%5 == 0, Nested: []int64{1, 2}}
		if i%3 > 0 {
			all[i].Some = new(int32(i % 7))
		}
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, all, options...); err != nil {
		t.Fatal(err)
	}
	return all, file.Bytes()
}

var codecs = []compress.Codec{&parquet.Uncompressed, &parquet.Snappy, &parquet.Zstd, &parquet.Lz4Raw, &parquet.Gzip, &parquet.Brotli}

func TestEveryCodecAndPageVersionGivesTheValues(t *testing.T) {
	for _, codec := range codecs {
		for version := 1; version <= 2; version++ {
			want, file := samples(t, 1000, parquet.Compression(codec), parquet.DataPageVersion(version), parquet.PageBufferSize(700), parquet.MaxRowsPerRowGroup(600))
			got, err := Read(blob.FromBytes(file))
			if err != nil {
				t.Fatalf("%s, version %d: %v", codec, version, err)
			}
			for i, row := range want {
				values := []any{row.Same, row.Name, row.Count, nil, row.Time, row.Flag}
				if row.Some != nil {
					values[3] = int64(*row.Some)
				}
				for column, value := range values {
					if got.Columns[column].Value(i) != value {
						t.Fatalf("%s, version %d, row %d: got %v, want %v", codec, version, i, got.Row(i), values)
					}
				}
			}
		}
	}
}

// cheaply fails the test if work on a small file takes far more memory than the file could hold.
func cheaply(t *testing.T, work func()) {
	t.Helper()
	allocated := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
	metrics.Read(allocated)
	before := allocated[0].Value.Uint64()
	work()
	metrics.Read(allocated)
	if took := allocated[0].Value.Uint64() - before; took > 600<<20 {
		t.Fatalf("it took %d bytes", took)
	}
}

func readCheaply(t *testing.T, file []byte) (err error) {
	t.Helper()
	cheaply(t, func() { _, err = Read(blob.FromBytes(file)) })
	if err != nil && !fault.Is(err, fault.Refused) {
		t.Fatal(err)
	}
	return err
}

func TestDamageAnywhereTakesLittleMemory(t *testing.T) {
	huge := []byte{0xfc, 0xfe, 0xff, 0xff, 0xff, 0x07} // as a list's head, or a run's or a page's length
	for _, codec := range codecs[:4] {
		_, file := samples(t, 20, parquet.Compression(codec), parquet.DataPageVersion(1))
		file = withoutChecksums(file)
		refused := 0
		for at := range len(file) - len(huge) {
			for _, patch := range [][]byte{huge, huge[1:], {file[at] ^ 0x40}} {
				damaged := slices.Clone(file)
				if copy(damaged[at:], patch); readCheaply(t, damaged) != nil {
					refused++
				}
			}
		}
		if refused < len(file) {
			t.Errorf("%s: only %d damaged files were refused", codec, refused)
		}
	}
}

// withoutChecksums lets damage reach the decoders, as it does in the files that Arrow writes.
func withoutChecksums(file []byte) []byte {
	opened, _ := parquet.OpenFile(bytes.NewReader(file), int64(len(file)))
	for _, chunk := range opened.Metadata().RowGroups[0].Columns {
		for _, start := range []int64{chunk.MetaData.DictionaryPageOffset, chunk.MetaData.DataPageOffset} {
			for field := 1; field <= 4 && start > 0; field++ { // the checksum is the fourth number of a page's header
				_, length := binary.Uvarint(file[start+1:])
				if field == 4 {
					copy(file[start+1:], append(bytes.Repeat([]byte{0x80}, length-1), 0))
				}
				start += 1 + int64(length)
			}
		}
	}
	return file
}

func TestADeepFooterIsRefused(t *testing.T) {
	for _, nesting := range []byte{0xfc, 0x19} { // structs, lists
		footer := append([]byte{0xf0 | nesting&0xf}, bytes.Repeat([]byte{nesting}, 15<<20)...)
		if readCheaply(t, slices.Concat([]byte("PAR1"), binary.LittleEndian.AppendUint32(footer, uint32(len(footer))), []byte("PAR1"))) == nil {
			t.Error("it was read")
		}
	}
}

func FuzzPages(f *testing.F) {
	for i, codec := range codecs {
		_, file := samples(f, 20, parquet.Compression(codec), parquet.DataPageVersion(1+i%2))
		f.Add(withoutChecksums(file))
	}
	f.Add(withoutChecksums(nestedFile(f, 8)))
	f.Fuzz(func(t *testing.T, file []byte) { _ = splitCheaply(t, file) })
}
