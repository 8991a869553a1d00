package decode

import (
	"errors"

	"github.com/parquet-go/parquet-go/encoding/thrift"
)

// Real footers stay far below these.
const (
	maxListItems   = 1_000_000
	maxOpenStructs = 20_000
)

var errStructure = errors.New("a list or a nesting is too large")

// thriftDecoder stands between the library's decoder and its reader, and stops what would take the heap or the stack.
type thriftDecoder struct {
	thrift.BytesReader
	decoder *thrift.Decoder
	size    int // of the data
	items   int // in all lists so far
	open    int // the structs that have been announced and have not ended
}

func newThriftDecoder() *thriftDecoder {
	d := &thriftDecoder{BytesReader: new(thrift.CompactProtocol).NewReaderFromBytes(nil)}
	d.decoder = thrift.NewDecoder(d)
	return d
}

func (d *thriftDecoder) decode(data []byte, into any) (rest []byte, _ error) {
	d.ResetBytes(data)
	d.size, d.items, d.open = len(data), 0, 0
	err := d.decoder.Decode(into)
	if errors.Is(err, errStructure) {
		return nil, errStructure // the library would add the path to it, which is as large
	}
	return data[d.BytesRead():], err
}

func (d *thriftDecoder) ReadField() (thrift.Field, error) {
	field, err := d.BytesReader.ReadField()
	if field.Type == thrift.STOP {
		d.open--
	} else if err == nil && field.Type > thrift.LIST {
		err = d.expect(field.Type, 1)
	}
	return field, err
}

func (d *thriftDecoder) ReadList() (thrift.List, error) {
	list, err := d.BytesReader.ReadList()
	d.items += int(list.Size)
	if d.items > min(d.size, maxListItems) {
		return list, errStructure
	}
	if err == nil && list.Type >= thrift.LIST {
		err = d.expect(list.Type, int(list.Size))
	}
	return list, err
}

// expect admits structs. Parquet has no sets, maps or lists of lists.
func (d *thriftDecoder) expect(kind thrift.Type, count int) error {
	d.open += count
	if kind != thrift.STRUCT || d.open > maxOpenStructs {
		return errStructure
	}
	return nil
}
