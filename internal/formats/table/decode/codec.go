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
func decompress(codec format.CompressionCodec, buffer *[]byte, data []byte, size int) (plain []byte, err error) {
	if codec == format.Uncompressed || (size == 0 && len(data) == 0) {
		return data, nil
	}
	*buffer = slices.Grow((*buffer)[:0], size+1)
	plain, got := (*buffer)[:size+1], 0
	switch codec {
	case format.Zstd:
		var decoder *zstd.Decoder
		if decoder, err = zstdDecoder(); err == nil {
			plain, err = decoder.DecodeAll(data, plain[:0])
			got = len(plain)
		}
	case format.Snappy:
		if got, err = snappy.DecodedLen(data); got == size {
			plain, err = snappy.Decode(plain, data)
		}
	case format.Lz4Raw:
		got, err = lz4.UncompressBlock(data, plain)
	case format.Gzip:
		var stream io.Reader
		if stream, err = gzip.NewReader(bytes.NewReader(data)); err == nil {
			got, err = readAll(stream, plain)
		}
	case format.Brotli:
		got, err = readAll(brotli.NewReader(bytes.NewReader(data)), plain)
	default:
		return nil, fault.Refused.Errorf("it is compressed with %s, which fpm does not read", codec).Hintf("write the table again with zstd or snappy")
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", codec, err)
	} else if got != size {
		return nil, errPageSize
	}
	return plain[:size], nil
}

// readAll tells the end of a stream from a cut in it, which io.ReadFull does not.
func readAll(stream io.Reader, into []byte) (int, error) {
	all, err := io.ReadAll(io.LimitReader(stream, int64(len(into))))
	return copy(into, all), err
}
