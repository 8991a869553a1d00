package decode

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"example.com/fpm/fault"
)

var errPageSize = errors.New("a page does not have the size that its header gives")

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecodeAllCapLimit(true), zstd.WithDecoderConcurrency(0))
})

// decompress gives exactly size bytes, and makes no more whatever the data says. It may return data itself.
func decompress(codec format.CompressionCodec, buffer *[]byte, data []byte, size int) ([]byte, error) {
	if codec == format.Uncompressed || (size == 0 && len(data) == 0) {
		return data, nil
	}
	var expand func(into, data []byte) (int, error)
	switch codec {
	case format.Zstd:
		expand = expandZstd
	case format.Snappy:
		expand = expandSnappy
	case format.Lz4Raw:
		expand = expandLz4
	case format.Gzip:
		expand = expandGzip
	case format.Brotli:
		expand = expandBrotli
	default:
		return nil, fault.Refused.Errorf("it is compressed with %s, which fpm does not read", codec).
			Hintf("write the table again with zstd or snappy")
	}
	// One spare byte shows a page that is longer than its header says.
	*buffer = slices.Grow((*buffer)[:0], size+1)
	plain := (*buffer)[:size+1]
	got, err := expand(plain, data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", codec, err)
	}
	if got != size {
		return nil, errPageSize
	}
	return plain[:size], nil
}

// Each expand function fills into, which has one byte more than the page should, and returns the page's real size.

func expandZstd(into, data []byte) (int, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		return 0, err
	}
	plain, err := decoder.DecodeAll(data, into[:0])
	if len(plain) > 0 && &plain[0] != &into[0] {
		copy(into, plain) // the decoder chose another buffer
	}
	return len(plain), err
}

func expandSnappy(into, data []byte) (int, error) {
	size, err := snappy.DecodedLen(data)
	if err != nil || size != len(into)-1 {
		return size, err
	}
	_, err = snappy.Decode(into, data)
	return size, err
}

func expandLz4(into, data []byte) (int, error) { return lz4.UncompressBlock(data, into) }

func expandGzip(into, data []byte) (int, error) {
	stream, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return 0, err
	}
	return readAll(stream, into)
}

func expandBrotli(into, data []byte) (int, error) {
	return readAll(brotli.NewReader(bytes.NewReader(data)), into)
}

// readAll tells the end of a stream from a cut in it, which io.ReadFull does not.
func readAll(stream io.Reader, into []byte) (int, error) {
	all, err := io.ReadAll(io.LimitReader(stream, int64(len(into))))
	return copy(into, all), err
}
