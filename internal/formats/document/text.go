// Package document reads the text files that people and their tools save.
package document

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text returns a file's content as UTF-8 without a byte order mark. It makes no copy of content that has no mark.
func Text(saved []byte) ([]byte, error) {
	const leastMarkByte = 0xef
	if len(saved) == 0 || saved[0] < leastMarkByte {
		return saved, nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), saved)
	return text, err
}

// TextReader is Text for a stream.
func TextReader(saved io.Reader) io.Reader {
	return transform.NewReader(saved, unicode.BOMOverride(transform.Nop))
}
