package table

import (
	"fmt"
	"slices"
	"strings"

	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/table/decode"
	"example.com/fpm/store/blob"
)

// Split copies each row of a file that Read has accepted into one of several files, or into none where partOf is negative.
// The schema, the file's metadata and the bytes of every value stay as they are. It gives the files to use, in order.
//
// It takes one leaf at a time through the checked decoder, so it holds that leaf and the compressed parts, and no more.
func Split(file *blob.Blob, parts int, partOf func(row int) int, use func(content []byte) error) error {
	var source *decode.File
	var leaves []decode.Leaf
	writers := make([]partWriter, parts)
	err := withLeaves(file, func(opened *decode.File, all []decode.Leaf) error {
		source, leaves = opened, all
		for row := range source.Rows {
			if part := partOf(row); part >= 0 {
				writers[part].rows = append(writers[part].rows, int32(row))
			}
		}
		var data leafData
		var encoder chunkEncoder
		for _, leaf := range leaves {
			if err := copyLeaf(source, leaf, &data, &encoder, writers); err != nil {
				return fmt.Errorf("column %q: %w", strings.Join(leaf.Path, "."), err)
			}
		}
		return nil
	})
	if err != nil {
		return fault.Refused.Errorf("the table cannot be written again: %v", err).
			Hintf("take the rows apart with the collector's tools")
	}
	for i := range writers {
		content, err := writers[i].finish(&source.Footer, leaves)
		if err != nil {
			return err
		}
		writers[i] = partWriter{}
		if err := use(content); err != nil {
			return err
		}
	}
	return nil
}

// copyLeaf adds a chunk to each part. data and encoder only lend their buffers.
func copyLeaf(source *decode.File, leaf decode.Leaf, data *leafData, encoder *chunkEncoder, parts []partWriter) error {
	if err := data.load(source, leaf); err != nil {
		return err
	}
	for i := range parts {
		if err := encoder.addChunk(&parts[i], data); err != nil {
			return err
		}
	}
	return nil
}

// maxEntries bounds the memory of one leaf. Only lists can have more entries than a table has rows.
const maxEntries = 2 * decode.MaxRows

// leafData is one leaf in full. Its buffers serve the next one too.
type leafData struct {
	decode.Leaf
	// For each entry: its levels, which are left out where the leaf has none, and its value's code or nullCode.
	definitions, repetitions []byte
	codes                    []int32
	// rowStarts has each row's first entry and then their count. It is empty where each row has one entry.
	rowStarts []int32
	// The value with a code is pool[ends[code]:ends[code+1]].
	pool []byte
	ends []int
	// The last dictionary has the codes from dictionaryStart up to dictionaryEnd.
	dictionaryStart, dictionaryEnd int32
}

func (d *leafData) value(code int32) []byte { return d.pool[d.ends[code]:d.ends[code+1]] }

func (d *leafData) valueCount() int32 { return int32(len(d.ends) - 1) }

// entriesOf returns a row's first entry, and the one after its last.
func (d *leafData) entriesOf(row int32) (from, to int32) {
	if len(d.rowStarts) == 0 {
		return row, row + 1
	}
	return d.rowStarts[row], d.rowStarts[row+1]
}

func (d *leafData) load(source *decode.File, leaf decode.Leaf) error {
	*d = leafData{
		Leaf: leaf, definitions: d.definitions[:0], repetitions: d.repetitions[:0], codes: d.codes[:0],
		rowStarts: d.rowStarts[:0], pool: d.pool[:0], ends: append(d.ends[:0], 0),
	}
	if err := source.LeafPages(leaf, d.addPage); err != nil {
		return err
	}
	if leaf.MaxRepetition > 0 {
		for entry, level := range d.repetitions {
			if level == 0 {
				d.rowStarts = append(d.rowStarts, int32(entry))
			}
		}
		d.rowStarts = append(d.rowStarts, int32(len(d.codes)))
	}
	return nil
}

func (d *leafData) addPage(page *decode.Page) error {
	if len(d.codes)+page.Entries > maxEntries || (page.Indexes == nil && len(d.ends)+page.Count > maxEntries) {
		return fmt.Errorf("it has over %d values, which is the limit", maxEntries)
	}
	first := d.valueCount()
	for i := 0; page.Indexes == nil && i < page.Count; i++ {
		d.pool = append(d.pool, page.Value(i)...)
		d.ends = append(d.ends, len(d.pool))
	}
	if page.IsDictionary {
		d.dictionaryStart, d.dictionaryEnd = first, d.valueCount()
		return nil
	}
	for _, index := range page.Indexes {
		if index < 0 || index >= d.dictionaryEnd-d.dictionaryStart {
			return errNotInDictionary
		}
	}
	d.repetitions = append(d.repetitions, page.Repetitions...)
	d.codes = slices.Grow(d.codes, page.Entries)
	values := 0
	for entry := range page.Entries {
		level := d.MaxDefinition
		if page.Definitions != nil {
			level = page.Definitions[entry]
		}
		if d.MaxDefinition > 0 {
			d.definitions = append(d.definitions, level)
		}
		switch {
		case level < d.MaxDefinition:
			d.codes = append(d.codes, nullCode)
			continue
		case page.Indexes != nil:
			d.codes = append(d.codes, d.dictionaryStart+page.Indexes[min(values, len(page.Indexes)-1)])
		default:
			d.codes = append(d.codes, first+int32(values))
		}
		values++
	}
	return nil
}
