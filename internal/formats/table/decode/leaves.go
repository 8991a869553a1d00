package decode

import (
	"errors"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"
)

// maxDepth keeps every level within a byte.
const maxDepth = 100

// Leaf is what Parquet stores as one run of pages: a flat column, or an innermost field of a list, a map or a struct.
type Leaf struct {
	*format.SchemaElement
	Path []string // from its column's name down to its own
	// An entry has a value if its definition level is MaxDefinition. It starts a row if its repetition level is 0.
	MaxDefinition, MaxRepetition byte

	index int // among the chunks of a row group
}

// Leaves lists the leaves of a column.
func (c Column) Leaves() ([]Leaf, error) {
	var leaves []Leaf
	elements := c.elements
	var descend func(parent Leaf) error
	descend = func(parent Leaf) error {
		if len(parent.Path) == maxDepth {
			return tooLarge("levels of nesting", maxDepth)
		}
		node := parent.child(&elements[0])
		elements = elements[1:]
		if node.NumChildren.V <= 0 && node.Type.Valid {
			node.index = c.firstLeaf + len(leaves)
			leaves = append(leaves, node)
			return node.checkType()
		}
		for range node.NumChildren.V {
			if err := descend(node); err != nil {
				return err
			}
		}
		return nil
	}
	err := descend(Leaf{})
	return leaves, err
}

func (l Leaf) child(element *format.SchemaElement) Leaf {
	l.SchemaElement = element
	l.Path = append(slices.Clip(l.Path), element.Name)
	switch element.RepetitionType.V {
	case format.Repeated:
		l.MaxRepetition++
		l.MaxDefinition++
	case format.Optional:
		l.MaxDefinition++
	}
	return l
}

func (l Leaf) checkType() error {
	isKnown := l.Type.V >= format.Boolean && l.Type.V <= format.FixedLenByteArray
	if !isKnown || (l.Type.V != format.ByteArray && l.Width() <= 0) {
		return errors.New("its values are of no known type")
	}
	return nil
}

// Width is the number of bytes in each value that Page.Value gives, or 0 if that varies.
func (l Leaf) Width() int {
	const int96 = 12
	switch l.Type.V {
	case format.Boolean:
		return 1
	case format.Int96:
		return int96
	case format.FixedLenByteArray:
		return int(l.TypeLength.V)
	}
	return physical[l.Type.V].bits / 8
}

// Note is something that a file's footer says in words.
type Note struct{ Key, Value string }

// Notes lists the writer's name, and the keys and values of the file and of its chunks.
func (f *File) Notes() []Note {
	notes := []Note{{Key: "created_by", Value: strings.Clone(f.Footer.CreatedBy)}}
	add := func(pairs []format.KeyValue) {
		for _, pair := range pairs {
			notes = append(notes, Note{Key: strings.Clone(pair.Key), Value: strings.Clone(pair.Value)})
		}
	}
	add(f.Footer.KeyValueMetadata)
	for _, group := range f.Footer.RowGroups {
		for i := range group.Columns {
			add(group.Columns[i].MetaData.KeyValueMetadata)
		}
	}
	return notes
}
