package table

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/parquet-go/parquet-go"

	"example.com/fpm/internal/formats/document"
)

// Field is a column to write.
type Field struct {
	Name string
	Kind Kind
}

// Write makes a Parquet file of nullable columns in the encodings that the simulator reads.
// value returns what Column.Value does. The same values give the same bytes.
func Write(fields []Field, rows int, value func(row, field int) any) ([]byte, error) {
	var columns orderedGroup
	for _, field := range fields {
		columns.add(field.Name, parquet.Optional(columnNode(field.Kind)))
	}
	var file bytes.Buffer
	writer := parquet.NewWriter(&file, writerOptions(columns)...)
	batch := []parquet.Row{make(parquet.Row, len(fields))}
	for row := range rows {
		for i := range fields {
			if v := value(row, i); v == nil {
				batch[0][i] = parquet.NullValue().Level(0, 0, i)
			} else {
				batch[0][i] = parquet.ValueOf(v).Level(0, 1, i)
			}
		}
		if _, err := writer.WriteRows(batch); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return file.Bytes(), err
}

func writerOptions(columns orderedGroup) []parquet.WriterOption {
	return []parquet.WriterOption{
		parquet.NewSchema("schema", columns),
		parquet.Compression(&parquet.Zstd),
		parquet.CreatedBy("fpm", "1", "table"),
		parquet.DataPageVersion(1),
	}
}

func columnNode(kind Kind) parquet.Node {
	switch kind {
	case Number:
		return parquet.Leaf(parquet.DoubleType)
	case Boolean:
		return parquet.Leaf(parquet.BooleanType)
	case Integer:
		return parquet.Encoded(parquet.Leaf(parquet.Int64Type), &parquet.RLEDictionary)
	default:
		return parquet.Encoded(parquet.Leaf(parquet.String().Type()), &parquet.RLEDictionary)
	}
}

// orderedGroup keeps the columns in the given order, where parquet.Group would sort them.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func (g *orderedGroup) add(name string, node parquet.Node) {
	if g.Group == nil {
		g.Group = parquet.Group{}
	}
	g.Group[name] = node
	g.fields = append(g.fields, parquet.Group{name: node}.Fields()[0])
}

// FromObjects writes one row for each object, with a column for each name. A column takes the type of its values,
// or holds them as JSON text if they have no single flat type.
func FromObjects(names []string, rows []document.Object) ([]byte, error) {
	fields := make([]Field, len(names))
	for i, name := range names {
		fields[i] = Field{Name: name, Kind: commonKind(rows, name)}
	}
	return Write(fields, len(rows), func(row, i int) any {
		value := rows[row][names[i]]
		if fields[i].Kind == Other && value != nil {
			text, _ := json.Marshal(value, json.Deterministic(true))
			return string(text)
		}
		return value
	})
}

// commonKind is the one kind of a field's values, leaving nulls aside, or else Other.
func commonKind(rows []document.Object, name string) Kind {
	common := Null
	for _, row := range rows {
		kind := KindOf(row[name])
		if kind == Null {
			continue
		}
		if common != Null && kind != common {
			return Other
		}
		common = kind
	}
	return common
}

// KindOf returns the kind of column that holds a value.
func KindOf(value any) Kind {
	switch value.(type) {
	case nil:
		return Null
	case string:
		return Text
	case int64:
		return Integer
	case float64:
		return Number
	case bool:
		return Boolean
	}
	return Other
}
