package privacy

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/fpm/internal/formats/document"
)

// Removed stands where private data was.
const Removed = "[removed]"

// maxRounds bounds the cleaning of what earlier cleaning has laid bare.
const maxRounds = 8

// Cleaner takes private data out of the files of one run. Its zero value is ready to use.
type Cleaner struct {
	cards map[string]string
	// known has credentials and hosts that were found once. They go wherever else they stand, even with no name.
	known map[string]bool
}

// Learn notes the credentials and hosts in a file. Call it for every file before the first is cleaned.
func (c *Cleaner) Learn(saved []byte) {
	const shortest = 6
	if c.known == nil {
		c.known = map[string]bool{}
	}
	w := walker{inRun: true, edit: func(text string, found []span) string {
		for _, one := range found {
			// A host may be named after its engine or its card, and those words must stay.
			value := text[one.start:one.end]
			isDistinct := one.kind == Credential && strings.ContainsAny(value, digits) ||
				one.kind == Host && (strings.Contains(value, ".") || isNumberedHost(value))
			if isDistinct && len(value) >= shortest {
				c.known[value] = true
			}
		}
		return text
	}}
	for _, piece := range piecesOf(saved) {
		if piece.Value != nil {
			w.walk(piece.Value, plain)
		} else {
			w.text(string(piece.Text), plain)
		}
	}
}

// edit gives each card a number in place of its UUID, so that equal cards stay equal.
func (c *Cleaner) edit(text string, found []span) string {
	text = replace(text, found, func(one span) string {
		if one.kind != CardUUID {
			return Removed
		}
		uuid := text[one.start:one.end]
		if c.cards == nil {
			c.cards = map[string]string{}
		}
		if c.cards[uuid] == "" {
			c.cards[uuid] = fmt.Sprint("card-", len(c.cards))
		}
		return c.cards[uuid]
	})
	var repeats []span
	for start := 0; start < len(text) && len(c.known) > 0; start++ {
		end := wordEnd(text, start)
		if word := strings.TrimRight(text[start:end], "."); c.known[word] {
			repeats = append(repeats, span{start: start, end: start + len(word)})
		}
		start = end
	}
	return replace(text, repeats, func(span) string { return Removed })
}

// Value cleans an object or a list in place.
func (c *Cleaner) Value(value any) {
	changed := true
	w := walker{inRun: true, edit: func(text string, found []span) string {
		edited := c.edit(text, found)
		changed = changed || edited != text
		return edited
	}}
	for round := 0; changed && round < maxRounds; round++ {
		changed = false
		w.walk(value, plain)
	}
}

// Text returns a text without its private data.
func (c *Cleaner) Text(text string) string {
	for range maxRounds {
		edited := c.edit(text, searchText(text, columnsOf(text), true))
		if edited == text {
			break
		}
		text = edited
	}
	return text
}

// File returns a file without its private data, and the very same bytes if it has none. It reports false for a file
// that it cannot clean, such as a binary or compressed one with a secret in it.
func (c *Cleaner) File(saved []byte) (clean []byte, ok bool) {
	text, _ := document.Text(saved)
	if bytes.HasPrefix(saved, gzipMagic) || isBinary(text) {
		return saved, passes(saved)
	}
	changed := false
	for _, piece := range piecesOf(saved) {
		edited := c.piece(piece)
		changed = changed || !bytes.Equal(edited, piece.Text)
		clean = append(clean, edited...)
	}
	if !changed && passes(saved) {
		return saved, true
	}
	if len(clean) > maxParsed { // a Scanner will search it as text
		clean = []byte(c.Text(plainSlashes(string(clean))))
	}
	return clean, passes(clean)
}

func (c *Cleaner) piece(piece document.Piece) []byte {
	if piece.Value == nil {
		text := plainSlashes(string(piece.Text))
		if clean := c.Text(text); clean != text {
			return []byte(clean)
		}
		return piece.Text
	}
	options := []json.Options{json.Deterministic(true), jsontext.AllowInvalidUTF8(true)}
	if bytes.Contains(piece.Text, []byte("\n")) {
		options = append(options, jsontext.WithIndent("  "))
	}
	before, _ := json.Marshal(piece.Value, options...)
	c.Value(piece.Value)
	after, _ := json.Marshal(piece.Value, options...)
	if bytes.Equal(before, after) {
		return piece.Text
	}
	return after
}

func passes(saved []byte) bool {
	s := Scanner{InRun: true}
	return s.File(bytes.NewReader(saved), int64(len(saved))) == nil && len(s.Leaks) == 0
}

// replace takes spans in order. Those that overlap become one.
func replace(text string, found []span, with func(span) string) string {
	if len(found) == 0 {
		return text
	}
	var edited strings.Builder
	done := 0
	for _, one := range found {
		if one.start >= done {
			edited.WriteString(text[done:one.start])
			edited.WriteString(with(one))
		}
		done = max(done, one.end)
	}
	edited.WriteString(text[done:])
	return edited.String()
}
