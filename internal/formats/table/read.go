package table

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
	"golang.org/x/sync/errgroup"

	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/table/decode"
	"example.com/fpm/store/blob"
)

// Magic starts and ends every Parquet file.
const Magic = "PAR1"

// parallelFrom is the number of rows from which reading columns side by side pays.
const parallelFrom = 20_000

// maxLoaders is how many columns are read side by side.
const maxLoaders = 4

// headSize is how much of a file's start shows what it is.
const headSize = 64

const copyAgain = "copy the file again from where it was written"

// Read decodes a Parquet file. Of a column of kind Other it checks only the pages' sizes, checksums and compression.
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
		err = fault.Refused.Errorf("the Parquet data is damaged: %v", err).Hintf(copyAgain)
	}
	return t, err
}

// surviving turns a decoder's panic on malformed input into an error.
func surviving(work func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	return work()
}

// IsLFSPointer reports whether content is the stub that Git leaves in place of a large file.
func IsLFSPointer(content []byte) bool {
	return bytes.Contains(content[:min(len(content), headSize)], []byte("version https://git-lfs"))
}

func checkFrame(content io.ReaderAt, size int64) error {
	const magicSize = int64(len(Magic))
	const smallest = 2*magicSize + 4 // with the footer's length
	head, tail := make([]byte, headSize), make([]byte, magicSize)
	_, _ = content.ReadAt(head, 0)
	_, _ = content.ReadAt(tail, max(0, size-magicSize))
	switch {
	case IsLFSPointer(head):
		return fault.Refused.Errorf("it is a Git LFS pointer, not the table").Hintf(`fetch the real file with "git lfs pull"`)
	case size == 0:
		return fault.Refused.Errorf("it is empty, not a Parquet file").Hintf(copyAgain)
	case !bytes.HasPrefix(head, []byte(Magic)):
		return fault.Refused.Errorf("it is not a Parquet file").Hintf("give the table that the collector wrote")
	case string(tail) != Magic || size < smallest:
		return fault.Refused.Errorf("the Parquet file is truncated: its footer is missing after %d bytes", size).
			Hintf(copyAgain)
	}
	return nil
}

func read(content io.ReaderAt, size int64) (*Table, error) {
	file, err := decode.Open(content, size)
	if err != nil {
		return nil, err
	}
	t := &Table{Rows: file.Rows, Codecs: file.Codecs, Metadata: file.Notes()}
	t.byName = make(map[string]*Column, len(file.Columns))
	var readers errgroup.Group
	readers.SetLimit(maxLoaders)
	for _, source := range file.Columns {
		c := &Column{Name: strings.Clone(source.Name), Kind: columnKind(source), first: nullCode}
		if t.byName[c.Name] != nil {
			_ = readers.Wait()
			return nil, fault.Refused.Errorf("two columns are named %q", c.Name).
				Hintf("write the table again with each column once")
		}
		t.Columns = append(t.Columns, c)
		t.byName[c.Name] = c
		load := func() error {
			if err := surviving(func() error { return c.load(file, source) }); err != nil {
				return fmt.Errorf("column %q: %w", c.Name, err)
			}
			return nil
		}
		if t.Rows >= parallelFrom {
			readers.Go(load)
			continue
		}
		if err := load(); err != nil {
			return nil, err
		}
	}
	return t, readers.Wait()
}

// plainKinds are the kinds of the types that need no annotation.
var plainKinds = map[format.Type]Kind{
	format.Int32:   Integer,
	format.Int64:   Integer,
	format.Float:   Number,
	format.Double:  Number,
	format.Boolean: Boolean,
}

var unsignedLegacy = []deprecated.ConvertedType{deprecated.Uint8, deprecated.Uint16, deprecated.Uint32, deprecated.Uint64}

// columnKind reads the annotation of the type, in its present form or its older one.
func columnKind(source decode.Column) Kind {
	var isText, isInteger bool
	switch source.LogicalType.Value.(type) {
	case *format.NullType:
		return Null
	case *format.StringType, *format.EnumType:
		isText = true
	case *format.IntType:
		isInteger = true
	case nil:
		legacy := source.ConvertedType
		if !legacy.Valid && source.IsFlat() {
			return cmp.Or(plainKinds[source.Type.V], Other)
		}
		isText = legacy.Valid && (legacy.V == deprecated.UTF8 || legacy.V == deprecated.Enum)
		isInteger = legacy.V >= deprecated.Uint8 && legacy.V <= deprecated.Int64
	}
	switch {
	case source.IsFlat() && isText && source.Type.V == format.ByteArray:
		return Text
	case source.IsFlat() && isInteger && plainKinds[source.Type.V] == Integer:
		return Integer
	}
	return Other
}

func isUnsigned(source decode.Column) bool {
	integer, annotated := source.LogicalType.Value.(*format.IntType)
	return (annotated && !integer.IsSigned) || slices.Contains(unsignedLegacy, source.ConvertedType.V)
}
