package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"os"
	"strings"
	"text/tabwriter"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/fpm/fault"
)

// spillAt is how much output is held in memory before it goes to a temporary file.
const spillAt = 4 << 20

// jsonIndent is one level of indentation.
const jsonIndent = "  "

// output holds a command's result until flush.
type output struct {
	json    bool
	held    bytes.Buffer
	spilled *os.File // what came before held, if that was much
	partial bool     // a listing has begun and not ended
	err     error    // flush returns it
}

// Write never fails: flush reports what went wrong.
func (o *output) Write(p []byte) (int, error) {
	o.held.Write(p)
	if o.held.Len() > spillAt && o.err == nil {
		o.err = o.spill()
	}
	return len(p), nil
}

// spill moves what is held to a file with no name, which therefore ends with the process.
func (o *output) spill() error {
	if o.spilled == nil {
		file, err := os.CreateTemp("", "fpm-output-")
		if err != nil {
			return err
		}
		o.spilled = file
		if err := os.Remove(file.Name()); err != nil {
			return err
		}
	}
	_, err := o.held.WriteTo(o.spilled)
	return err
}

// flush prints all that has been written. After one failure it prints nothing more.
func (o *output) flush() error {
	if o.err == nil {
		o.err = o.drain(os.Stdout)
	}
	return o.err
}

func (o *output) drain(w io.Writer) error {
	if o.spilled != nil {
		file := o.spilled
		o.spilled = nil
		defer file.Close()
		if _, err := file.Seek(0, io.SeekStart); err != nil {
			return err
		}
		if _, err := io.Copy(w, file); err != nil {
			return err
		}
	}
	_, err := o.held.WriteTo(w)
	return err
}

// failed drops a listing that was cut short, and gives a script that asked for JSON some JSON.
func (o *output) failed(failure *fault.Error) {
	if o.partial {
		*o = output{json: o.json}
	}
	if o.held.Len() == 0 && o.spilled == nil {
		o.resultIfJSON(map[string]any{"error": failure.Message, "hint": failure.Hint, "exit_code": failure.Kind})
	}
}

// result prints the value as JSON, or else has text print it.
func (o *output) result(value any, text func()) {
	if o.json {
		o.jsonValue(value)
	} else {
		text()
	}
}

// resultLine is result for a text of one line.
func (o *output) resultLine(value any, format string, args ...any) {
	o.result(value, func() { o.line(format, args...) })
}

// resultIfJSON is result for a value that has no text.
func (o *output) resultIfJSON(value any) {
	if o.json {
		o.jsonValue(value)
	}
}

// producer gives each item to a function, and stops at the first error.
type producer[T any] func(each func(T) error) error

func itemsOf[T any](items []T) producer[T] {
	return func(each func(T) error) error {
		for _, item := range items {
			if err := each(item); err != nil {
				return err
			}
		}
		return nil
	}
}

// listing prints items as they are produced: as a JSON array, or one by one with text.
func listing[T any](o *output, text func(T), produce producer[T]) error {
	o.partial = true
	var err error
	if o.json {
		err = jsonArray(o, produce)
	} else {
		err = produce(func(item T) error {
			text(item)
			return nil
		})
	}
	o.partial = err != nil
	return err
}

func jsonArray[T any](o *output, produce producer[T]) error {
	o.text("[")
	separator, end := "\n"+jsonIndent, "]\n"
	err := produce(func(item T) error {
		o.text(separator)
		o.encode(item, jsontext.WithIndentPrefix(jsonIndent), jsontext.WithIndent(jsonIndent))
		separator, end = ",\n"+jsonIndent, "\n]\n"
		return nil
	})
	o.text(end)
	return err
}

// jsonValue prints indented JSON, with or without --json.
func (o *output) jsonValue(value any) {
	o.encode(value, jsontext.WithIndent(jsonIndent))
	o.text("\n")
}

func (o *output) jsonLine(value any) {
	o.encode(value)
	o.text("\n")
}

func (o *output) encode(value any, layout ...json.Options) {
	encoded, err := json.Marshal(value, append(layout, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))...)
	o.err = errors.Join(o.err, err)
	if bytes.ContainsFunc(encoded, isActiveInJSON) {
		encoded = []byte(escape(string(encoded), isActiveInJSON))
	}
	_, _ = o.Write(encoded)
}

// text prints what is known to be safe.
func (o *output) text(safe string) { _, _ = io.WriteString(o, safe) }

// line prints a line. Whatever the arguments hold stays text.
func (o *output) line(format string, args ...any) { writeLine(o, format, args...) }

// document prints a text file as it is, but for characters that a terminal would act on.
func (o *output) document(text string) {
	text = strings.ReplaceAll(text, "\r\n", "\n")
	o.text(escape(text, func(r rune) bool { return r != '\n' && r != '\t' && isActive(r) }))
}

// csv writes records that a spreadsheet shows as they are, and never runs as formulas.
func (o *output) csv(records [][]string) {
	for _, record := range records {
		for i, cell := range record {
			record[i] = plainCell(cell)
		}
	}
	_ = csv.NewWriter(o).WriteAll(records) // an output never fails
}

// columnGap is the least number of spaces between two columns.
const columnGap = 2

// columns aligns lines at their tabs. They are printed by end.
type columns struct{ w *tabwriter.Writer }

func (o *output) columns() columns {
	return columns{w: tabwriter.NewWriter(o, 0, 0, columnGap, ' ', 0)}
}

func (c columns) line(format string, args ...any) { writeLine(c.w, format, args...) }

// row writes a line of one or more cells.
func (c columns) row(cells ...any) { c.line("%v"+strings.Repeat("\t%v", len(cells)-1), cells...) }

// field writes a name and its value, unless that is empty.
func (c columns) field(name, value string) {
	if value != "" {
		c.row(name, value)
	}
}

func (c columns) end() { _ = c.w.Flush() }
