package main

import (
	"fmt"
	"io"
	"reflect"
	"strings"
	"unicode"
)

// writeLine formats a line, and makes each argument that can hold another's text safe for a terminal.
func writeLine(w io.Writer, format string, args ...any) {
	for i, arg := range args {
		kind := reflect.ValueOf(arg).Kind()
		if kind == reflect.String || kind == reflect.Slice {
			args[i] = plain(fmt.Sprint(arg))
		}
	}
	_, _ = fmt.Fprintf(w, format+"\n", args...)
}

// isActive reports whether a terminal would act on the character instead of showing it.
func isActive(r rune) bool {
	return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// isActiveInJSON leaves out the characters below DEL. The encoder has escaped those in strings, and the rest are layout.
func isActiveInJSON(r rune) bool { return r >= unicode.MaxASCII && isActive(r) }

// plain makes text safe to show on one line of a terminal.
func plain(text string) string { return escape(strings.ToValidUTF8(text, "\uFFFD"), isActive) }

// plainCell also keeps a spreadsheet from taking the text as a formula.
func plainCell(text string) string {
	text = plain(text)
	if strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
		return "'" + text
	}
	return text
}

func escape(text string, needed func(rune) bool) string {
	if !strings.ContainsFunc(text, needed) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if needed(r) {
			fmt.Fprintf(&escaped, `\u%04x`, r)
		} else {
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// count writes a number with its noun.
func count[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func join[T ~string](values []T, separator string) string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = string(value)
	}
	return strings.Join(words, separator)
}

func withReason(text, reason string) string {
	if strings.TrimSpace(reason) == "" {
		return text
	}
	return text + ": " + reason
}
