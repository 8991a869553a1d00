// Package table reads and writes flat Parquet files by column, and identifies the measurements in an FPM table.
package table

import (
	"fmt"
	"slices"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/table/decode"
)

// Kind is the type of a column's values.
type Kind string

// The kinds of column.
const (
	Text    Kind = "text"
	Integer Kind = "integer"
	Number  Kind = "number"
	Boolean Kind = "boolean"
	Null    Kind = "null"  // no row has a value
	Other   Kind = "other" // lists, structs, dates and the like; the values are not kept
)

// Table is a whole file.
type Table struct {
	Rows    int
	Columns []*Column
	Codecs  []string
	// Metadata is what the footer says in words, such as the keys and values that a writer adds.
	Metadata []decode.Note
	byName   map[string]*Column
}

// Column returns nil if there is none of that name.
func (t *Table) Column(name string) *Column { return t.byName[name] }

// Column holds each row as a code into a list of values. Most columns of an FPM table have one value
// throughout, and then take no memory per row.
type Column struct {
	Name   string
	Kind   Kind
	Narrow bool // stored in 32 bits

	rows    int
	first   int32   // the code of every row, while codes is nil
	codes   []int32 // equal codes mean equal values; for all kinds but Number the reverse holds too
	texts   []string
	ints    []int64 // also booleans
	numbers []float64
}

const nullCode = -1

// Code is the same for two rows only if their values are.
func (c *Column) Code(row int) int32 {
	if c.codes == nil {
		return c.first
	}
	return c.codes[row]
}

// IsUniform reports whether every row has the same code.
func (c *Column) IsUniform() bool { return c.codes == nil }

// IsNull reports whether the row has no value.
func (c *Column) IsNull(row int) bool { return c.Code(row) == nullCode }

// Text returns a value of a Text column that is not null.
func (c *Column) Text(row int) string { return c.texts[c.Code(row)] }

// Int returns a value of an Integer column that is not null.
func (c *Column) Int(row int) int64 { return c.ints[c.Code(row)] }

// Float returns a value of a Number or Integer column that is not null.
func (c *Column) Float(row int) float64 {
	if c.Kind == Integer {
		return float64(c.Int(row))
	}
	return c.numbers[c.Code(row)]
}

// Value returns nil, a string, an int64, a float64 or a bool.
func (c *Column) Value(row int) any {
	switch {
	case c.IsNull(row):
		return nil
	case c.Kind == Text:
		return c.Text(row)
	case c.Kind == Integer:
		return c.Int(row)
	case c.Kind == Boolean:
		return c.Int(row) != 0
	}
	return c.Float(row)
}

// Group is the rows that agree in some columns.
type Group struct {
	First int // the first of them, from 0
	Count int
}

// Groups sorts the rows by their values in the columns, in order of first appearance. It also returns each row's
// group, or nil if there is only one. Work on a group's first row stands for work on all of its rows.
func (t *Table) Groups(columns ...*Column) (groups []Group, ofRow []int32) {
	columns = slices.DeleteFunc(slices.Clone(columns), func(c *Column) bool { return c == nil || c.IsUniform() })
	if len(columns) == 0 {
		return []Group{{Count: t.Rows}}, nil
	}
	ofRow = make([]int32, t.Rows)
	for _, c := range columns {
		groups = groups[:0]
		// A row's new group follows from its group so far and its code. Neighbours often share both, and skip the map.
		type key struct{ group, code int32 }
		numbers := map[key]int32{}
		last, number := key{group: -1}, int32(0)
		for row := range ofRow {
			current := key{group: ofRow[row], code: c.codes[row]}
			if current != last {
				var known bool
				number, known = numbers[current]
				if !known {
					number = int32(len(groups))
					numbers[current] = number
					groups = append(groups, Group{First: row})
				}
				last = current
			}
			ofRow[row] = number
			groups[number].Count++
		}
	}
	return groups, ofRow
}

// Row returns the values of a row, without those of kind Other.
func (t *Table) Row(row int) document.Object {
	values := make(document.Object, len(t.Columns))
	for _, c := range t.Columns {
		if c.Kind != Other {
			values[c.Name] = c.Value(row)
		}
	}
	return values
}

// Distinct returns the values in a column, in order of first appearance. A missing column has none.
func (t *Table) Distinct(name string) []any {
	values := []any{}
	if c := t.Column(name); c != nil {
		groups, _ := t.Groups(c)
		for _, group := range groups {
			values = append(values, c.Value(group.First))
		}
	}
	return values
}

// Place puts a finding at the first of the rows that share a fault.
func (g Group) Place(finding events.Finding) events.Finding {
	finding.Row = int64(g.First) + 1
	if g.Count > 1 {
		finding.Message += fmt.Sprintf(" (and in %d more rows)", g.Count-1)
	}
	return finding
}
