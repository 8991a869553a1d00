package events

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/rangetable"

	"example.com/fpm/fault"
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

// isHidden uses fixed ranges, not Unicode tables, so that a replay under a later Go gives the same verdict.
func isHidden(r rune) bool {
	return unicode.IsControl(r) ||
		(r >= 0x200b && r <= 0x200f) || // characters of no width, and marks of direction
		(r >= 0x2028 && r <= 0x202e) || // line breaks, and overrides of direction
		(r >= 0x2060 && r <= 0x2069) || // invisible operators, and isolates
		r == 0xfeff // the byte order mark
}

func checkName(what, name string) error {
	if name == "" || len(name) > MaxName || !utf8.ValidString(name) || trimSpace(name) != name ||
		strings.ContainsFunc(name, isHidden) {
		return fault.Refused.Errorf("%s %.120q is not usable", what, name).
			Hintf("use 1 to %d bytes of visible text, with no space at either end", MaxName)
	}
	return nil
}

func checkReason(reason string, required bool) error {
	switch {
	case required && trimSpace(reason) == "":
		return fault.Refused.Errorf("a reason is required").WithCode(CodeNoReason)
	case len(reason) > MaxReason:
		return fault.Refused.Errorf("the reason has %d bytes, and the limit is %d", len(reason), MaxReason).
			Hintf("shorten it; a reason stays in the log for ever")
	case !utf8.ValidString(reason):
		return fault.Refused.Errorf("the reason is not UTF-8 text").Hintf("retype it, or convert it to UTF-8")
	}
	return nil
}
