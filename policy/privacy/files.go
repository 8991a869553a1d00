package privacy

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"example.com/fpm/internal/formats/document"
)

const (
	// maxParsed is the size up to which a file's JSON is read by field. A larger file is searched as text.
	maxParsed = 1 << 20
	// A stream is searched in windows. Each overlaps its neighbours by margin, so no find is cut in two.
	windowSize = 256 << 10
	margin     = longestValue
	// A compressed file is searched up to this many times its size, and at least up to minInflated bytes.
	maxInflation = 200
	minInflated  = 64 << 20
)

// ErrInflates says that a compressed file was not searched to its end.
var ErrInflates = fmt.Errorf("it unpacks to over %d times its size, which is the limit", maxInflation)

// File looks through a file of any size and format, in little memory. It unpacks gzip. Of binary data it sees the
// stretches of text, and notes only secrets in them.
func (s *Scanner) File(content io.ReaderAt, size int64) error {
	whole := func() io.Reader { return io.NewSectionReader(content, 0, size) }
	head := make([]byte, min(size, maxParsed))
	if size > maxParsed {
		head = head[:len(gzipMagic)]
	}
	if _, err := io.ReadFull(whole(), head); err != nil {
		return err
	}
	if bytes.HasPrefix(head, gzipMagic) {
		if err := s.packed(whole(), max(minInflated, maxInflation*size)); err != nil {
			return err
		}
	}
	if size > maxParsed {
		return s.stream(whole(), 1)
	}
	s.Pieces(piecesOf(head))
	return nil
}

var gzipMagic = []byte{0x1f, 0x8b, 0x08}

// packed searches a damaged file as far as it can be unpacked, which is as far as anyone can read it.
func (s *Scanner) packed(file io.Reader, limit int64) error {
	unpacked, err := gzip.NewReader(bufio.NewReader(file))
	if err != nil {
		return nil //nolint:nilerr // it only starts as gzip does
	}
	limited := &io.LimitedReader{R: unpacked, N: limit + 1}
	_ = s.stream(limited, 1)
	if limited.N == 0 {
		return ErrInflates
	}
	return nil
}

// piecesOf takes a file that is not sound JSON as one piece of text.
func piecesOf(saved []byte) []document.Piece {
	if pieces, err := document.ParsePieces(saved); err == nil {
		return pieces
	}
	text, _ := document.Text(saved)
	return []document.Piece{{Text: text, Line: 1}}
}

// Pieces looks through a file that has been parsed already.
func (s *Scanner) Pieces(pieces []document.Piece) {
	for _, piece := range pieces {
		switch {
		case piece.Value != nil:
			s.Value(piece.Value)
		case len(piece.Text) <= windowSize:
			s.window(piece.Text, 0, len(piece.Text), piece.Line)
		default:
			_ = s.stream(bytes.NewReader(piece.Text), piece.Line) // memory can be read
		}
	}
}

func (s *Scanner) stream(saved io.Reader, line int) error {
	text := document.TextReader(saved)
	window := make([]byte, windowSize)
	kept, from := 0, 0
	for {
		n, err := io.ReadFull(text, window[kept:])
		if err != nil {
			s.window(window[:kept+n], from, kept+n, line)
			if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
				return nil
			}
			return err
		}
		s.window(window, from, windowSize-margin, line)
		line += bytes.Count(window[:windowSize-2*margin], []byte("\n"))
		kept = copy(window, window[windowSize-2*margin:])
		from = margin
	}
}

// window notes what starts between from and to. line is that of the window's first byte.
func (s *Scanner) window(window []byte, from, to, line int) {
	if isBinary(window) {
		s.binary(window)
		return
	}
	text := plainSlashes(string(window))
	if len(text) < len(window) {
		from = len(plainSlashes(string(window[:from])))
		to = len(plainSlashes(string(window[:to])))
	}
	if from == 0 {
		s.columns = columnsOf(text)
	}
	counted := 0
	for _, one := range searchText(text, s.columns, s.InRun) {
		if one.start >= from && one.start < to {
			line += strings.Count(text[counted:one.start], "\n")
			counted = one.start
			s.note(Leak{Kind: one.kind, Line: line})
		}
	}
}

// plainSlashes undoes the escape that some writers of JSON give to a slash.
func plainSlashes(text string) string { return strings.ReplaceAll(text, `\/`, "/") }

// isBinary goes by control bytes at the start and the end. Zeros do not count, since they pad the texts in a tar file.
func isBinary(data []byte) bool {
	const sample, tolerated, escape = 512, 8, 0x1b
	controls := 0
	for _, part := range [][]byte{data[:min(len(data), sample)], data[max(0, len(data)-sample):]} {
		for _, b := range part {
			if b < ' ' && b != 0 && b != escape && (b < '\b' || b > '\r') {
				controls++
			}
		}
	}
	return controls > tolerated
}

// binary searches each stretch of printable bytes that is long enough to hold a secret. It looks at the last byte that
// such a stretch would need first, and so skips most of the data.
func (s *Scanner) binary(data []byte) {
	isPrintable := func(b byte) bool { return b >= ' ' && b <= '~' }
	for start := 0; start+shortestToken <= len(data); {
		first := start + shortestToken
		for first > start && isPrintable(data[first-1]) {
			first--
		}
		if first > start {
			start = first
			continue
		}
		end := start + shortestToken
		for end < len(data) && isPrintable(data[end]) {
			end++
		}
		for _, one := range search(string(data[start:end]), plain, false) {
			// Chance gives "sig=" and the like in gigabytes of noise, and never with so long a value.
			if one.kind.IsSecret() && one.end-one.start >= shortestToken {
				s.note(Leak{Kind: one.kind})
			}
		}
		start = end
	}
}
