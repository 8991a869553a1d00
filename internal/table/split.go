package table

import (
	"bytes"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"

	"example.com/fpm/internal/blob"
)

// Split copies each row of a file that Read has accepted into one of several files, with every column as it is.
func Split(source *blob.Blob, parts int, partOf func(row int) int) ([][]byte, error) {
	content, err := source.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	buffers, files := make([]bytes.Buffer, parts), make([][]byte, parts)
	return files, surviving(func() error {
		file, err := parquet.OpenFile(content, source.Size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
		if err != nil {
			return err
		}
		writers := make([]*parquet.GenericWriter[any], parts)
		for i := range writers {
			writers[i] = parquet.NewGenericWriter[any](&buffers[i], writerOptions(recoded(file.Schema()))...)
		}
		reader, batch := parquet.NewReader(file), make([]parquet.Row, 256)
		for row := 0; err == nil; {
			var n int
			n, err = reader.ReadRows(batch)
			for i := range n {
				if _, err := writers[partOf(row)].WriteRows(batch[i : i+1]); err != nil {
					return err
				}
				row++
			}
		}
		if !errors.Is(err, io.EOF) {
			return err
		}
		for i, writer := range writers {
			if err := writer.Close(); err != nil {
				return err
			}
			files[i] = buffers[i].Bytes()
		}
		return nil
	})
}

// recoded keeps a schema's names and types, and gives its flat columns the encoding that Write would.
func recoded(schema *parquet.Schema) (columns orderedGroup) {
	for _, field := range schema.Fields() {
		var node parquet.Node = field
		if field.Leaf() && !field.Repeated() {
			node = columnNode(field.Type())
			if field.Optional() {
				node = parquet.Optional(node)
			}
		}
		columns.add(field.Name(), node)
	}
	return columns
}
