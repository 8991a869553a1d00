package table

import (
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/format"

	"example.com/fpm/internal/formats/table/decode"
)

var errNotInDictionary = errors.New("a value is not in its dictionary")

// loader fills one column.
type loader struct {
	*Column
	file       *decode.File
	unsigned   bool
	textCode   map[string]int32
	intCode    map[int64]int32
	dictionary []int32 // the codes of the last dictionary's values
	scratch    []int32 // the codes of the page at hand
	paid       int     // the bytes that have been counted against the file's limit
}

func (c *Column) load(file *decode.File, source decode.Column) error {
	if c.Kind == Other || c.Kind == Null {
		return file.Pages(source, nil)
	}
	l := &loader{Column: c, file: file, unsigned: isUnsigned(source)}
	c.Narrow = source.Type.V == format.Int32 || source.Type.V == format.Float
	err := file.Pages(source, func(page *decode.Page) error { return errors.Join(l.addPage(page), l.pay()) })
	if c.IsUniform() && c.first == nullCode {
		c.Kind = Null
	}
	return err
}

// pay counts what the column holds against the file's limit, since a few bytes can describe many rows.
func (l *loader) pay() error {
	const perCode, perNumber, perMapEntry = 4, 8, 48
	before := l.paid
	l.paid = perCode*cap(l.codes) + perNumber*len(l.numbers) + perMapEntry*(len(l.texts)+len(l.ints))
	return l.file.Spend(l.paid - before)
}

func (l *loader) addPage(page *decode.Page) error {
	codes := l.scratch[:0]
	switch {
	case page.IsDictionary:
		l.dictionary = l.intern(page, l.dictionary[:0])
		return nil
	case page.Indexes != nil:
		codes = slices.Grow(codes, len(page.Indexes))
		for _, index := range page.Indexes {
			if uint(index) >= uint(len(l.dictionary)) {
				return errNotInDictionary
			}
			codes = append(codes, l.dictionary[index])
		}
	case page.Count > 0:
		codes = l.intern(page, codes)
	}
	l.scratch = codes
	pageIsUniform := len(codes) == 1 && page.Count == page.Entries
	if pageIsUniform && l.IsUniform() && (l.rows == 0 || l.first == codes[0]) {
		l.first = codes[0]
		l.rows += page.Entries
		return nil
	}
	next := 0
	for row := range page.Entries {
		if page.Definitions != nil && page.Definitions[row] == 0 {
			l.addRow(nullCode)
		} else {
			l.addRow(codes[min(next, len(codes)-1)])
			next++
		}
	}
	return nil
}

// addRow gives the column a code for each row only once two rows differ.
func (l *loader) addRow(code int32) {
	if l.rows == 0 {
		l.first = code
	}
	if l.codes == nil && code != l.first {
		l.codes = make([]int32, l.rows, l.file.Rows)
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
func (l *loader) intern(page *decode.Page, codes []int32) []int32 {
	data, count := &page.Values, page.Count
	codes = slices.Grow(codes, count)
	switch data.Kind() {
	case encoding.ByteArray:
		text, offsets := data.ByteArray()
		for i := range count {
			codes = append(codes, l.internText(text[offsets[i]:offsets[i+1]]))
		}
	case encoding.Boolean:
		l.ints = []int64{0, 1}
		bits := data.Boolean()
		for i := range count {
			codes = append(codes, int32(bits[i/8]>>(i%8)&1))
		}
	case encoding.Int32:
		for _, v := range data.Int32()[:count] {
			if l.unsigned {
				codes = append(codes, l.internInt(int64(uint32(v))))
			} else {
				codes = append(codes, l.internInt(int64(v)))
			}
		}
	case encoding.Int64:
		for _, v := range data.Int64()[:count] {
			codes = append(codes, l.internInt(v))
		}
	case encoding.Float:
		for _, v := range data.Float()[:count] {
			codes = append(codes, int32(len(l.numbers)))
			l.numbers = append(l.numbers, float64(v))
		}
	default:
		for i := range count {
			codes = append(codes, int32(len(l.numbers)+i))
		}
		l.numbers = append(l.numbers, data.Double()[:count]...)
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
