// Package decode walks the columns and pages of a Parquet file that nobody vouches for.
//
// It is built from parquet-go's formats and decoders. That library's own reader allocates whatever a file declares, so one
// wrong byte can exhaust the memory. Here each length is checked before a decoder sees it.
package decode

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/format"

	"example.com/fpm/fault"
)

// Limits of one file.
const (
	MaxRows    = 20_000_000
	MaxColumns = 1000
	MaxDecoded = 8 << 30
	maxFooter  = 16 << 20
	MaxPage    = 512 << 20
)

// A file ends with its footer, the footer's length and the magic.
const (
	lengthSize  = 4
	trailerSize = lengthSize + 4
)

// File is an open Parquet file. Its columns may be read side by side.
type File struct {
	Rows    int
	Columns []Column
	Codecs  []string
	Footer  format.FileMetaData

	content io.ReaderAt
	size    int64
	spent   atomic.Int64
}

// Column is one at the top of the schema.
type Column struct {
	*format.SchemaElement
	elements           []format.SchemaElement // itself, then all that is inside it
	firstLeaf, endLeaf int
}

// IsFlat reports whether each row has at most one value, which is not a group.
func (c Column) IsFlat() bool {
	return c.Type.Valid && c.NumChildren.V == 0 && c.RepetitionType.V != format.Repeated
}

func tooLarge(what string, limit int64) error {
	return fault.Refused.Errorf("it has over %d %s, which is the limit", limit, what).
		Hintf("submit one configuration's measurements at a time")
}

// Spend counts bytes against the limit of the whole file.
func (f *File) Spend(bytes int) error {
	if f.spent.Add(int64(bytes)) > MaxDecoded {
		return tooLarge("bytes once decoded", MaxDecoded)
	}
	return nil
}

func (f *File) read(into []byte, offset, length int64) ([]byte, error) {
	if offset < 0 || length < 0 || length > f.size-offset {
		return nil, fmt.Errorf("%d bytes at %d are outside the file", length, offset)
	}
	if err := f.Spend(int(length)); err != nil {
		return nil, err
	}
	into = slices.Grow(into[:0], int(length))[:length]
	_, err := f.content.ReadAt(into, offset)
	return into, err
}

// Open reads the footer.
func Open(content io.ReaderAt, size int64) (*File, error) {
	f := &File{content: content, size: size}
	if err := f.readFooter(); err != nil {
		return nil, err
	}
	leaves, err := f.findColumns(f.Footer.Schema)
	if err != nil {
		return nil, err
	}
	return f, f.addGroups(leaves)
}

func (f *File) readFooter() error {
	trailer, err := f.read(nil, f.size-trailerSize, lengthSize)
	if err != nil {
		return err
	}
	length := int64(binary.LittleEndian.Uint32(trailer))
	if length > maxFooter && length < f.size {
		return tooLarge("bytes of metadata", maxFooter)
	}
	footer, err := f.read(nil, f.size-trailerSize-length, length)
	if err != nil {
		return err
	}
	rest, err := newThriftDecoder().decode(footer, &f.Footer)
	if err != nil {
		return fmt.Errorf("its footer: %w", err)
	}
	if len(rest) > 0 {
		return fmt.Errorf("its footer has %d stray bytes", len(rest))
	}
	return nil
}

// findColumns cuts the schema into columns. The schema lists each element before its children, starting with the root.
func (f *File) findColumns(schema []format.SchemaElement) (leaves int, _ error) {
	if len(schema) == 0 {
		return 0, errors.New("it has no schema")
	}
	next := 1
	for range schema[0].NumChildren.V {
		first, firstLeaf := next, leaves
		for left := 1; left > 0; next++ {
			if next == len(schema) {
				return 0, errors.New("its schema is cut short")
			}
			children := int(max(schema[next].NumChildren.V, 0))
			left += children - 1
			if children == 0 && schema[next].Type.Valid {
				leaves++
			}
		}
		f.Columns = append(f.Columns, Column{
			SchemaElement: &schema[first], elements: schema[first:next], firstLeaf: firstLeaf, endLeaf: leaves,
		})
		if len(f.Columns) > MaxColumns {
			return 0, tooLarge("columns", MaxColumns)
		}
	}
	return leaves, nil
}

// addGroups adds up the row groups. Each figure is capped before it is added, so that no sum overflows.
func (f *File) addGroups(leaves int) error {
	var declared int64
	for _, group := range f.Footer.RowGroups {
		if group.NumRows < 0 || len(group.Columns) != leaves {
			return errors.New("a row group does not fit the schema")
		}
		f.Rows += int(min(group.NumRows, MaxRows+1))
		if f.Rows > MaxRows {
			return tooLarge("rows", MaxRows)
		}
		for i := range group.Columns {
			chunk := &group.Columns[i].MetaData
			declared += min(max(chunk.TotalUncompressedSize, 0), MaxDecoded+1)
			if declared > MaxDecoded {
				return tooLarge("bytes once decoded", MaxDecoded)
			}
			if codec := chunk.Codec.String(); !slices.Contains(f.Codecs, codec) {
				f.Codecs = append(f.Codecs, codec)
			}
		}
	}
	if int64(f.Rows) != f.Footer.NumRows {
		return fmt.Errorf("the footer says %d rows, and its row groups have %d", f.Footer.NumRows, f.Rows)
	}
	return nil
}
