package table

import (
	"bytes"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/fault"
)

// parallelFrom is the number of rows from which reading columns side by side pays.
const parallelFrom = 20_000

// Read decodes every page of a Parquet file, so damage anywhere in it is found.
func Read(file *blob.Blob) (t *Table, err error) {
	content, err := file.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	if err := checkFrame(content, file.Size); err != nil {
		return nil, err
	}
	err = surviving(func() (err error) {
		t, err = read(content, file.Size)
		return err
	})
	if err != nil && !fault.Is(err, fault.Refused) {
		err = fault.Refused.Errorf("the Parquet data is damaged: %v", err).Hintf("copy the file again from where it was written")
	}
	return t, err
}

// surviving turns a decoder's panic on malformed input into an error.
func surviving(decode func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return decode()
}

// IsLFSPointer reports whether content is the stub that Git leaves in place of a large file.
func IsLFSPointer(content []byte) bool {
	return bytes.Contains(content[:min(len(content), 64)], []byte("version https://git-lfs"))
}

func checkFrame(content io.ReaderAt, size int64) error {
	head, tail := make([]byte, 64), make([]byte, 4)
	_, _ = content.ReadAt(head, 0)
	_, _ = content.ReadAt(tail, max(0, size-4))
	switch {
	case IsLFSPointer(head):
		return fault.Refused.Errorf("it is a Git LFS pointer, not the table").Hintf(`fetch the real file with "git lfs pull"`)
	case size == 0:
		return fault.Refused.Errorf("it is empty, not a Parquet file").Hintf("copy the file again from where it was written")
	case !bytes.HasPrefix(head, []byte("PAR1")):
		return fault.Refused.Errorf("it is not a Parquet file").Hintf("give the table that the collector wrote")
	case string(tail) != "PAR1" || size < 12:
		return fault.Refused.Errorf("the Parquet file is truncated: its footer is missing after %d bytes", size).
			Hintf("copy the file again from where it was written")
	}
	return nil
}

func read(content io.ReaderAt, size int64) (*Table, error) {
	file, err := parquet.OpenFile(content, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	t := &Table{Rows: int(file.NumRows()), byName: map[string]*Column{}}
	if err := t.checkMetadata(file); err != nil {
		return nil, err
	}
	var readers errgroup.Group
	readers.SetLimit(4)
	for _, source := range file.Root().Columns() {
		c := &Column{Name: source.Name(), Kind: columnKind(source), first: nullCode}
		if t.byName[c.Name] != nil {
			_ = readers.Wait()
			return nil, fault.Refused.Errorf("two columns are named %q", c.Name).Hintf("write the table again with each column once")
		}
		t.Columns, t.byName[c.Name] = append(t.Columns, c), c
		load := func() error {
			if err := surviving(func() error { return c.load(file, source, t.Rows) }); err != nil {
				return fmt.Errorf("column %q: %w", c.Name, err)
			}
			return nil
		}
		if t.Rows >= parallelFrom {
			readers.Go(load)
		} else if err := load(); err != nil {
			return nil, err
		}
	}
	return t, readers.Wait()
}

func (t *Table) checkMetadata(file *parquet.File) error {
	var rows, uncompressed int64
	for _, group := range file.Metadata().RowGroups {
		rows += group.NumRows
		for i := range group.Columns {
			chunk := &group.Columns[i].MetaData
			uncompressed += min(max(chunk.TotalUncompressedSize, 0), MaxUncompressed+1)
			if codec := chunk.Codec.String(); !slices.Contains(t.Codecs, codec) {
				t.Codecs = append(t.Codecs, codec)
			}
		}
	}
	switch columns := len(file.Root().Columns()); {
	case rows != file.NumRows() || rows < 0:
		return fmt.Errorf("the footer says %d rows, and its row groups have %d", file.NumRows(), rows)
	case rows > MaxRows || columns > MaxColumns || uncompressed > MaxUncompressed:
		return fault.Refused.Errorf("it has %d rows, %d columns and %d bytes uncompressed; the limits are %d, %d and %d",
			rows, columns, uncompressed, MaxRows, MaxColumns, int64(MaxUncompressed)).Hintf("submit one configuration's measurements at a time")
	}
	return nil
}

func columnKind(source *parquet.Column) Kind {
	if !source.Leaf() || source.Repeated() {
		return Other
	}
	var annotation any
	if logical := source.Type().LogicalType(); logical != nil {
		annotation = logical.Value
	}
	switch annotation.(type) {
	case *format.NullType:
		return Null
	case *format.StringType, *format.EnumType:
		return Text
	case *format.IntType:
		return Integer
	case nil:
		switch source.Type().Kind() {
		case parquet.Int32, parquet.Int64:
			return Integer
		case parquet.Float, parquet.Double:
			return Number
		case parquet.Boolean:
			return Boolean
		default:
		}
	}
	return Other
}
