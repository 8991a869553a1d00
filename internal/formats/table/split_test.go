package table

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"example.com/fpm/fault"
	"example.com/fpm/store/blob"
)

type nested struct {
	Row   int64             `parquet:"row"`
	Same  string            `parquet:"same,dict"`
	Flag  *bool             `parquet:"flag"`
	ID    [16]byte          `parquet:"id,uuid"`
	Price int64             `parquet:"price,decimal(2:12)"`
	Day   int32             `parquet:"day,date"`
	Old   deprecated.Int96  `parquet:"old"`
	Lists [][]string        `parquet:"lists,list"`
	Tags  map[string]string `parquet:"tags"`
	Inner *inner            `parquet:"inner"`
}

type inner struct {
	Times []float32 `parquet:"times,list"`
}

func nestedFile(t testing.TB, count int, options ...parquet.WriterOption) []byte {
	t.Helper()
	rows := make([]nested, count)
	for i := range rows {
		rows[i] = nested{Row: int64(i), Same: "same", ID: [16]byte{3: byte(i)}, Price: int64(-i), Day: int32(i), Old: deprecated.Int96{1, uint32(i), 3}}
		rows[i].Lists = slices.Repeat([][]string{{}, {"a", fmt.Sprint(i)}}, i%3)
		if i == 100 { // it ends a page
			rows[i].Lists = [][]string{{strings.Repeat("x", pageBytes)}}
		}
		if i%4 > 0 {
			rows[i].Flag, rows[i].Tags, rows[i].Inner = new(i%3 == 0), map[string]string{"k": fmt.Sprint(i)}, &inner{make([]float32, i%5)}
		}
	}
	var file bytes.Buffer
	if err := parquet.Write(&file, rows, options...); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func split(file []byte, parts int, partOf func(int) int) (contents [][]byte, err error) {
	err = Split(blob.FromBytes(file), parts, partOf, func(content []byte) error {
		contents = append(contents, content)
		return nil
	})
	return contents, err
}

func TestSplitKeepsTypesAndValues(t *testing.T) {
	read := func(file []byte) ([]nested, any) {
		rows, err := parquet.Read[nested](bytes.NewReader(file), int64(len(file)))
		if err != nil {
			t.Fatal(err)
		}
		opened, _ := parquet.OpenFile(bytes.NewReader(file), int64(len(file)))
		return rows, []any{opened.Metadata().Schema, opened.Metadata().KeyValueMetadata}
	}
	for version := 1; version <= 2; version++ {
		file := nestedFile(t, 900, parquet.DataPageVersion(version), parquet.PageBufferSize(700), parquet.MaxRowsPerRowGroup(400),
			parquet.KeyValueMetadata("made by", "a test"))
		all, wantSchema := read(file)
		partOf := func(row int) int { return min(row%7, 2) - 1 }
		contents, err := split(file, 2, partOf)
		if err != nil || len(contents) != 2 {
			t.Fatalf("%d parts, %v", len(contents), err)
		}
		for part, content := range contents {
			want := slices.DeleteFunc(slices.Clone(all), func(row nested) bool { return partOf(int(row.Row)) != part })
			got, schema := read(content)
			if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(schema, wantSchema) {
				t.Errorf("pages of version %d, part %d: the rows or the schema differ from the source's", version, part)
			}
		}
	}
}

func TestSplitHoldsLittleMoreThanItsParts(t *testing.T) {
	const parts, columns = 200, 200
	fields := make([]Field, columns)
	for i := range fields {
		fields[i] = Field{fmt.Sprint("c", i), Integer}
	}
	file, _ := Write(fields, parts, func(_, field int) any { return int64(field) })
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	contents, err := split(file, parts, func(row int) int { return row })
	runtime.ReadMemStats(&after)
	if err != nil {
		t.Fatal(err)
	}
	if took, wrote := after.TotalAlloc-before.TotalAlloc, uint64(parts*len(contents[0])); took > 40*wrote {
		t.Errorf("parts of %d bytes took %d", wrote, took)
	}
}

// Read does not decode lists, so damage in them reaches Split.
func TestSplitRefusesDamageCheaply(t *testing.T) {
	huge := []byte{0xfe, 0xff, 0xff, 0xff, 0x07}
	file := withoutChecksums(nestedFile(t, 8, parquet.DataPageVersion(1)))
	refused := 0
	footer := binary.LittleEndian.Uint32(file[len(file)-8:])
	for at := range len(file) - int(footer) {
		for _, patch := range [][]byte{huge, {file[at] ^ 0x01}} {
			damaged := slices.Clone(file)
			copy(damaged[at:], patch)
			if splitCheaply(t, damaged) != nil {
				refused++
			}
		}
	}
	if refused < 100 {
		t.Errorf("only %d files that Read accepts were refused", refused)
	}
}

// splitCheaply splits what Read accepts. It fails the test if that takes much memory, or gives a file that cannot be read.
func splitCheaply(t *testing.T, file []byte) (err error) {
	t.Helper()
	if readCheaply(t, file) != nil {
		return nil
	}
	var contents [][]byte
	cheaply(t, func() { contents, err = split(file, 2, func(row int) int { return row % 2 }) })
	if err != nil && !fault.Is(err, fault.Refused) {
		t.Fatal(err)
	}
	for _, content := range contents {
		if err := readCheaply(t, content); err != nil {
			t.Fatalf("a part cannot be read: %v", err)
		}
	}
	return err
}
