package table

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

	"example.com/fpm/internal/formats/table/decode"
	"example.com/fpm/store/blob"
)

// EachText visits every text in the table that was read from file, at least once, under its column's name.
// It goes back to the file only for the texts inside lists, maps, structs and binary columns, which a Table does not keep.
func (t *Table) EachText(file *blob.Blob, visit func(column, text string)) error {
	for _, c := range t.Columns {
		for _, text := range c.texts {
			visit(c.Name, text)
		}
	}
	if !slices.ContainsFunc(t.Columns, func(c *Column) bool { return c.Kind == Other }) {
		return nil
	}
	return withLeaves(file, func(source *decode.File, leaves []decode.Leaf) error {
		for _, leaf := range leaves {
			if leaf.Type.V != format.ByteArray || t.Column(leaf.Path[0]).Kind != Other {
				continue
			}
			name := leafName(leaf)
			err := source.LeafPages(leaf, func(page *decode.Page) error {
				for i := 0; page.Indexes == nil && i < page.Count; i++ {
					if value := page.Value(i); utf8.Valid(value) {
						visit(name, string(value))
					}
				}
				return nil
			})
			if err != nil {
				return fmt.Errorf("column %q: %w", name, err)
			}
		}
		return nil
	})
}

// leafName leaves out the names that Parquet gives to the inside of every list and map.
func leafName(leaf decode.Leaf) string {
	name := []string{leaf.Path[0]}
	for _, part := range leaf.Path[1:] {
		if part != "list" && part != "element" && part != "item" && part != "key_value" {
			name = append(name, part)
		}
	}
	return strings.Join(name, ".")
}

// withLeaves opens a file that Read has accepted.
func withLeaves(file *blob.Blob, work func(*decode.File, []decode.Leaf) error) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	return surviving(func() error {
		source, err := decode.Open(content, file.Size)
		if err != nil {
			return err
		}
		var all []decode.Leaf
		for _, column := range source.Columns {
			leaves, err := column.Leaves()
			if err != nil {
				return fmt.Errorf("column %q: %w", column.Name, err)
			}
			all = append(all, leaves...)
		}
		return work(source, all)
	})
}
