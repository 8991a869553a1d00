package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/fpm/fault"
)

// spillAt is how much output is held in memory before it goes to a temporary file.
const spillAt = 4 << 20

// output holds a command's result until flush.
type output struct {
	json    bool
	held    bytes.Buffer
	spilled *os.File
	items   int  // in the JSON array being written
	partial bool // a listing has begun and not ended
	err     error
}

func (o *output) Write(p []byte) (int, error) {
	o.held.Write(p)
	if o.held.Len() > spillAt && o.err == nil {
		if o.spilled == nil {
			if o.spilled, o.err = os.CreateTemp("", "fpm-output-"); o.err == nil {
				o.err = os.Remove(o.spilled.Name())
			}
		}
		if o.err == nil {
			_, o.err = o.held.WriteTo(o.spilled)
		}
	}
	return len(p), nil
}

func (o *output) flush() error {
	if o.spilled != nil && o.err == nil {
		if _, o.err = o.spilled.Seek(0, io.SeekStart); o.err == nil {
			_, o.err = io.Copy(os.Stdout, o.spilled)
		}
		o.spilled = nil
	}
	if o.err == nil {
		_, o.err = o.held.WriteTo(os.Stdout)
	}
	return o.err
}

// failed drops a listing that was cut short, and gives a script that asked for JSON some JSON.
func (o *output) failed(failure *fault.Error) {
	if o.partial {
		*o = output{json: o.json}
	}
	if o.json && o.held.Len() == 0 && o.spilled == nil {
		o.writeJSON(map[string]any{"error": failure.Message, "hint": failure.Hint, "exit_code": failure.Kind}, "")
		o.line("")
	}
}

// result prints the value as JSON, or else has text print it.
func (o *output) result(value any, text func()) {
	if !o.json {
		text()
		return
	}
	o.writeJSON(value, "")
	o.line("")
}

// listing prints the items that produce gives to item, as a JSON array or one by one with text.
func listing[T any](o *output, text func(T), produce func(item func(T) error) error) error {
	o.partial = true
	err := produce(func(value T) error {
		if !o.json {
			text(value)
			return nil
		}
		separator := ",\n  "
		if o.items++; o.items == 1 {
			separator = "[\n  "
		}
		_, _ = io.WriteString(o, separator)
		o.writeJSON(value, "  ")
		return nil
	})
	if o.json && o.items == 0 {
		o.line("[]")
	} else if o.json {
		o.line("\n]")
	}
	o.partial = err != nil
	return err
}

func (o *output) writeJSON(value any, prefix string) {
	o.encode(value, jsontext.WithIndentPrefix(prefix), jsontext.WithIndent("  "))
}

func (o *output) jsonLine(value any) {
	o.encode(value)
	o.line("")
}

func (o *output) encode(value any, layout ...json.Options) {
	text, err := json.Marshal(value, append(layout, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))...)
	o.err = errors.Join(o.err, err)
	if bytes.ContainsFunc(text, func(r rune) bool { return r >= 0x7f }) {
		text = []byte(escape(string(text), func(r rune) bool { return r >= 0x7f && isActive(r) }))
	}
	_, _ = o.Write(text)
}

// line prints a line. Whatever the arguments hold stays text.
func (o *output) line(format string, args ...any) { writeLine(o, format, args...) }

// document prints a text file as it is, but for characters that a terminal would act on.
func (o *output) document(text string) {
	_, _ = io.WriteString(o, escape(strings.ReplaceAll(text, "\r\n", "\n"), func(r rune) bool { return r != '\n' && r != '\t' && isActive(r) }))
}

// count writes a number with its noun.
func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func writeLine(w io.Writer, format string, args ...any) {
	for i, arg := range args {
		if value := reflect.ValueOf(arg); value.Kind() == reflect.String || value.Kind() == reflect.Slice {
			args[i] = plain(fmt.Sprint(arg))
		}
	}
	_, _ = fmt.Fprintf(w, format+"\n", args...)
}

// columns aligns the tab-separated lines that fill writes.
func (o *output) columns(fill func(line func(format string, args ...any))) {
	w := tabwriter.NewWriter(o, 0, 0, 2, ' ', 0)
	fill(func(format string, args ...any) { writeLine(w, format, args...) })
	_ = w.Flush()
}

// cells writes one line of columns.
func cells(line func(string, ...any), first any, rest ...any) {
	line("%v"+strings.Repeat("\t%v", len(rest)), append([]any{first}, rest...)...)
}

// csv writes records that a spreadsheet shows as they are, and never runs as formulas.
func (o *output) csv(records [][]string) {
	for _, record := range records {
		for i, cell := range record {
			if record[i] = plain(cell); strings.IndexAny(strings.TrimSpace(record[i]), "=+-@") == 0 {
				record[i] = "'" + record[i]
			}
		}
	}
	_ = csv.NewWriter(o).WriteAll(records) // an output never fails
}

// isActive reports whether a terminal would act on the character instead of showing it.
func isActive(r rune) bool {
	return unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// plain makes text safe to show on one line of a terminal.
func plain(text string) string { return escape(strings.ToValidUTF8(text, "\uFFFD"), isActive) }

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
