package table

import (
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"
)

// loader fills one column.
type loader struct {
	*Column
	total    int
	unsigned bool
	textCode map[string]int32
	intCode  map[int64]int32
	scratch  []int32
}

func (c *Column) load(file *parquet.File, source *parquet.Column, rows int) error {
	if c.Kind == Other {
		c.rows = rows
		return skim(file, source)
	}
	l := &loader{Column: c, total: rows}
	if c.Kind != Null {
		kind := source.Type().Kind()
		c.Narrow = kind == parquet.Int32 || kind == parquet.Float
	}
	if logical := source.Type().LogicalType(); logical != nil {
		integer, ok := logical.Value.(*format.IntType)
		l.unsigned = ok && !integer.IsSigned
	}
	for _, group := range file.RowGroups() {
		var dictionary []int32
		end := c.rows + int(group.NumRows())
		err := eachPage(group.ColumnChunks()[source.Index()], func(page parquet.Page) error {
			if page.NumValues() > int64(min(end, rows)-c.rows) {
				return errors.New("it has more values than the table has rows")
			}
			if dictionary == nil && page.Dictionary() != nil && c.Kind != Null {
				dictionary = l.intern(page.Dictionary().Page(), nil)
			}
			l.addPage(page, dictionary)
			return nil
		})
		if err != nil {
			return err
		}
		if c.rows != end {
			return errors.New("it has fewer values than the table has rows")
		}
	}
	if c.IsUniform() && c.first == nullCode {
		c.Kind = Null
	}
	return nil
}

// skim decodes a column whose values fpm has no use for.
func skim(file *parquet.File, source *parquet.Column) (err error) {
	for _, child := range source.Columns() {
		err = errors.Join(err, skim(file, child))
	}
	if source.Leaf() {
		for _, group := range file.RowGroups() {
			err = errors.Join(err, eachPage(group.ColumnChunks()[source.Index()], func(parquet.Page) error { return nil }))
		}
	}
	return err
}

func eachPage(chunk parquet.ColumnChunk, use func(parquet.Page) error) error {
	pages := chunk.Pages()
	defer pages.Close()
	for {
		page, err := pages.ReadPage()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil {
			err = use(page)
			parquet.Release(page)
		}
		if err != nil {
			return err
		}
	}
}

func (l *loader) addPage(page parquet.Page, dictionary []int32) {
	codes := l.scratch[:0]
	switch {
	case l.Kind == Null:
		l.rows += int(page.NumValues())
		return
	case page.Dictionary() == nil:
		codes = l.intern(page, codes)
	default:
		data := page.Data()
		indexes := data.Int32()
		if len(dictionary) == 1 && page.NumNulls() == 0 && l.IsUniform() && (l.rows == 0 || l.first == dictionary[0]) &&
			!slices.ContainsFunc(indexes, func(index int32) bool { return index != 0 }) {
			l.first, l.rows = dictionary[0], l.rows+len(indexes)
			return
		}
		codes = slices.Grow(codes, len(indexes))
		for _, index := range indexes {
			codes = append(codes, dictionary[index])
		}
	}
	l.scratch = codes
	if page.NumNulls() == 0 {
		for _, code := range codes {
			l.addRow(code)
		}
		return
	}
	for _, defined := range page.DefinitionLevels() {
		if defined == 0 {
			l.addRow(nullCode)
		} else {
			l.addRow(codes[0])
			codes = codes[1:]
		}
	}
}

func (l *loader) addRow(code int32) {
	if l.rows == 0 {
		l.first = code
	}
	if l.codes == nil && code != l.first {
		l.codes = make([]int32, l.rows, l.total)
		for row := range l.codes {
			l.codes[row] = l.first
		}
	}
	if l.codes != nil {
		l.codes = append(l.codes, code)
	}
	l.rows++
}

// intern appends a code for each value on a page that is not null.
func (l *loader) intern(page parquet.Page, codes []int32) []int32 {
	data := page.Data()
	count := int(page.NumValues() - page.NumNulls())
	codes = slices.Grow(codes, count)
	switch data.Kind() {
	case encoding.ByteArray:
		text, offsets := data.ByteArray()
		for i := range count {
			codes = append(codes, l.internText(text[offsets[i]:offsets[i+1]]))
		}
	case encoding.Boolean:
		l.ints = []int64{0, 1}
		for i, bits := 0, data.Boolean(); i < count; i++ {
			codes = append(codes, int32(bits[i/8]>>(i%8)&1))
		}
	case encoding.Int32:
		for _, v := range data.Int32() {
			if l.unsigned {
				codes = append(codes, l.internInt(int64(uint32(v))))
			} else {
				codes = append(codes, l.internInt(int64(v)))
			}
		}
	case encoding.Int64:
		for _, v := range data.Int64() {
			codes = append(codes, l.internInt(v))
		}
	case encoding.Float:
		for _, v := range data.Float() {
			codes, l.numbers = append(codes, int32(len(l.numbers))), append(l.numbers, float64(v))
		}
	default:
		for i := range data.Double() {
			codes = append(codes, int32(len(l.numbers)+i))
		}
		l.numbers = append(l.numbers, data.Double()...)
	}
	return codes
}

func (l *loader) internText(text []byte) int32 {
	if last := len(l.texts) - 1; last >= 0 && l.texts[last] == string(text) {
		return int32(last)
	}
	if code, known := l.textCode[string(text)]; known {
		return code
	}
	return addValue(&l.texts, &l.textCode, string(text))
}

func (l *loader) internInt(value int64) int32 {
	if last := len(l.ints) - 1; last >= 0 && l.ints[last] == value {
		return int32(last)
	}
	if code, known := l.intCode[value]; known {
		return code
	}
	return addValue(&l.ints, &l.intCode, value)
}

// addValue makes no map for a column that has a single value.
func addValue[T comparable](values *[]T, codes *map[T]int32, value T) int32 {
	code := int32(len(*values))
	if code == 1 {
		*codes = map[T]int32{(*values)[0]: 0}
	}
	if code >= 1 {
		(*codes)[value] = code
	}
	*values = append(*values, value)
	return code
}
