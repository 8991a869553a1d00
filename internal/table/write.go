package table

import (
	"bytes"
	"fmt"

	"github.com/parquet-go/parquet-go"
)

// Field is a column to write.
type Field struct {
	Name string
	Kind Kind
}

// Write makes a Parquet file of nullable columns in the encodings that the simulator reads.
// value returns what Column.Value does. The same values give the same bytes.
func Write(fields []Field, rows int, value func(row, field int) any, metadata map[string]string) ([]byte, error) {
	columns := orderedGroup{Group: parquet.Group{}}
	for _, field := range fields {
		var node parquet.Node
		switch field.Kind {
		case Text, Null:
			node = parquet.Encoded(parquet.String(), &parquet.RLEDictionary)
		case Integer:
			node = parquet.Encoded(parquet.Leaf(parquet.Int64Type), &parquet.RLEDictionary)
		case Number:
			node = parquet.Leaf(parquet.DoubleType)
		case Boolean:
			node = parquet.Leaf(parquet.BooleanType)
		case Other:
			return nil, fmt.Errorf("column %q is nested or of a type that fpm cannot write", field.Name)
		}
		columns.Group[field.Name] = parquet.Optional(node)
		columns.fields = append(columns.fields, parquet.Group{field.Name: columns.Group[field.Name]}.Fields()[0])
	}
	options := []parquet.WriterOption{parquet.NewSchema("schema", columns), parquet.Compression(&parquet.Zstd),
		parquet.CreatedBy("fpm", "1", "table"), parquet.DataPageVersion(1)}
	for key, text := range metadata {
		options = append(options, parquet.KeyValueMetadata(key, text)) // the writer sorts them
	}
	var file bytes.Buffer
	writer := parquet.NewWriter(&file, options...)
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

// orderedGroup keeps the columns in the given order, where parquet.Group would sort them.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }
