package events

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/rangetable"
)

// Go's Unicode tables grow with each release, and a replay must give the same verdict under all of them. So the rules
// know only the characters of Unicode 15.0. Unicode promises not to make or break case pairs among those.
var knownCharacters = rangetable.Assigned("15.0.0")

// FoldCase gives the form in which names are compared: lower case, as Unicode 15.0 has it.
func FoldCase(name string) string { return strings.Map(foldRune, name) }

func foldRune(r rune) rune {
	lower := unicode.ToLower(r)
	if r < utf8.RuneSelf || (unicode.Is(knownCharacters, r) && unicode.Is(knownCharacters, lower)) {
		return lower
	}
	return r
}

func trimSpace(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return unicode.IsSpace(r) && unicode.Is(knownCharacters, r) })
}
