package document

import (
	"bytes"
)

// Piece is a stretch of what a tool has printed: a JSON value, or the lines between two.
type Piece struct {
	Value any // an Object or a list of them; nil for other text
	Text  []byte
	Line  int // where it starts, counted from 1
}

const blanks = " \t\r\n"

// ParsePieces reads the JSON that a tool has printed: one or more objects or lists of them, each starting on a new
// line, perhaps among log lines. Python's bare Infinity and NaN become text.
func ParsePieces(saved []byte) (pieces []Piece, _ error) {
	text, err := boundedText(saved)
	if err != nil {
		return nil, err
	}
	var spent budget
	line := 1
	add := func(value any, length int) {
		pieces = append(pieces, Piece{Value: value, Text: text[:length], Line: line})
		line += bytes.Count(text[:length], []byte("\n"))
		text = text[length:]
	}
	if nextRecord(text) < len(text) {
		text = quoteNonNumbers(text)
	}
	for len(text) > 0 {
		if start := nextRecord(text); start > 0 {
			add(nil, start)
			continue
		}
		p, err := newParser(text, &spent)
		if err != nil {
			return nil, err
		}
		value, err := p.value()
		if err != nil {
			return nil, explain(err, text, p.InputOffset(), line-1)
		}
		add(value, int(p.InputOffset()))
	}
	return pieces, nil
}

// ParseStream returns the records among the pieces of a file.
func ParseStream(saved []byte) ([]any, error) {
	pieces, err := ParsePieces(saved)
	return Records(pieces), err
}

// Records returns the JSON values among pieces. The objects of a list come one by one.
func Records(pieces []Piece) (records []any) {
	for _, piece := range pieces {
		if list, isList := piece.Value.([]any); isList {
			records = append(records, list...)
		} else if piece.Value != nil {
			records = append(records, piece.Value)
		}
	}
	return records
}

// nextRecord returns where the first line starts that opens an object or a list of them, or else the text's length.
func nextRecord(text []byte) int {
	rest := bytes.TrimLeft(text, blanks)
	for len(rest) > 0 {
		inner := bytes.TrimLeft(bytes.TrimPrefix(rest, []byte("[")), blanks)
		if bytes.HasPrefix(inner, []byte("{")) {
			break
		}
		_, rest, _ = bytes.Cut(rest, []byte("\n"))
		rest = bytes.TrimLeft(rest, blanks)
	}
	return len(text) - len(rest)
}

var nonNumbers = [][]byte{[]byte("NaN"), []byte("Infinity"), []byte("-Infinity")}

// beforeValue has the bytes after which a JSON value can start.
const beforeValue = ":,[" + blanks

// quoteNonNumbers puts quotes around each bare NaN or Infinity. It copies the text only if there is one.
func quoteNonNumbers(text []byte) []byte {
	var quoted []byte
	copied := 0
	for at := 1; at < len(text); at++ {
		switch text[at] {
		case '"':
			at = closingQuote(text, at)
		case 'N', 'I', '-':
			for _, word := range nonNumbers {
				if bytes.HasPrefix(text[at:], word) && bytes.IndexByte([]byte(beforeValue), text[at-1]) >= 0 {
					quoted = append(quoted, text[copied:at]...)
					quoted = append(quoted, '"')
					quoted = append(quoted, word...)
					quoted = append(quoted, '"')
					copied = at + len(word)
				}
			}
		}
	}
	if quoted == nil {
		return text
	}
	return append(quoted, text[copied:]...)
}

// closingQuote returns where a string ends. One that is not closed ends with its line.
func closingQuote(text []byte, opening int) int {
	at := opening + 1
	for at < len(text) && text[at] != '"' && text[at] != '\n' {
		if text[at] == '\\' && at+1 < len(text) && text[at+1] != '\n' {
			at++
		}
		at++
	}
	return at
}
