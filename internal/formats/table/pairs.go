package table

import (
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"example.com/fpm/internal/formats/table/decode"
	"example.com/fpm/store/blob"
)

// longestKey bounds the work for each entry of a map.
const longestKey = 200

// EachPair visits the texts in the table's maps, and in its structs of a name and a value, whose keys are wanted.
// The name that it gives is the column's, then the key.
func (t *Table) EachPair(file *blob.Blob, wanted func(key string) bool, visit func(name, text string)) error {
	if !slices.ContainsFunc(t.Columns, func(c *Column) bool { return c.Kind == Other }) {
		return nil
	}
	return withLeaves(file, func(source *decode.File, leaves []decode.Leaf) error {
		for i := 1; i < len(leaves); i++ {
			keys, values := leaves[i-1], leaves[i]
			if !arePaired(keys, values) {
				keys, values = values, keys
			}
			if !arePaired(keys, values) {
				continue
			}
			if err := eachPair(source, keys, values, wanted, visit); err != nil {
				return fmt.Errorf("column %q: %w", keys.Path[0], err)
			}
		}
		return nil
	})
}

// arePaired reports whether two leaves are the texts of one struct, and so have their entries in step.
func arePaired(keys, values decode.Leaf) bool {
	areTexts := keys.Type.V == format.ByteArray && values.Type.V == format.ByteArray
	areSiblings := len(keys.Path) > 1 && slices.Equal(keys.Path[:len(keys.Path)-1], values.Path[:len(values.Path)-1])
	isKey := strings.EqualFold(keys.Name, "key") || strings.EqualFold(keys.Name, "name")
	isValue := strings.EqualFold(values.Name, "value")
	return areTexts && areSiblings && keys.MaxRepetition == values.MaxRepetition && isKey && isValue
}

func eachPair(source *decode.File, keys, values decode.Leaf, wanted func(string) bool, visit func(name, text string)) error {
	isWanted := func(key string) bool { return len(key) <= longestKey && wanted(key) }
	// Most maps have no such key, and their dictionaries alone show it.
	hasWanted := false
	err := source.LeafPages(keys, func(page *decode.Page) error {
		for i := 0; page.Indexes == nil && i < page.Count && !hasWanted; i++ {
			hasWanted = isWanted(string(page.Value(i)))
		}
		return nil
	})
	if err != nil || !hasWanted {
		return err
	}

	var keysErr, valuesErr error
	nextKey, stop := iter.Pull(textEntries(source, keys, &keysErr))
	defer stop()
	type pair struct {
		key  string
		code int
	}
	visited := map[pair]bool{}
	for value := range textEntries(source, values, &valuesErr) {
		key, _ := nextKey()
		current := pair{key: key.text, code: value.code}
		if value.text == "" || !isWanted(key.text) || visited[current] {
			continue
		}
		if value.code != 0 {
			visited[current] = true
		}
		visit(keys.Path[0]+"."+key.text, value.text)
	}
	return errors.Join(keysErr, valuesErr)
}

// textEntry is empty for a null. Its code counts the texts of the leaf's dictionaries from 1, and is 0 for other texts.
type textEntry struct {
	text string
	code int
}

var errEnough = errors.New("no more entries are wanted")

// textEntries yields each entry of a leaf of texts, and leaves in failure what ended it early.
func textEntries(source *decode.File, leaf decode.Leaf, failure *error) iter.Seq[textEntry] {
	return func(yield func(textEntry) bool) {
		var dictionary []textEntry
		codes := 0
		err := source.LeafPages(leaf, func(page *decode.Page) error {
			if page.IsDictionary {
				dictionary = dictionary[:0]
				for i := range page.Count {
					codes++
					dictionary = append(dictionary, textEntry{text: string(page.Value(i)), code: codes})
				}
				return nil
			}
			taken := 0
			for i := range page.Entries {
				var entry textEntry
				switch {
				case page.Definitions != nil && page.Definitions[i] != leaf.MaxDefinition: // a null
				case page.Indexes == nil:
					entry.text = string(page.Value(taken))
					taken++
				default:
					entry = dictionary[page.Indexes[min(taken, len(page.Indexes)-1)]]
					taken++
				}
				if !yield(entry) {
					return errEnough
				}
			}
			return nil
		})
		if !errors.Is(err, errEnough) {
			*failure = err
		}
	}
}
