package document

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
)

func allocated(work func()) int {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc)
}

func TestTooManySmallValuesAreRefusedBeforeTheyAreMade(t *testing.T) {
	for _, item := range []string{`0`, `{}`, `[]`, `""`, `{"":0}`, `[[[[[[]]]]]]`} {
		saved := []byte(`{"a": [` + strings.Repeat(item+",", 20<<20/(len(item)+1)) + "0]}")
		var asObject, asStream error
		took := allocated(func() {
			_, asObject = ParseObject(saved)
			_, asStream = ParseStream(saved)
		})
		if !errors.Is(asObject, errTooManyValues) || !errors.Is(asStream, errTooManyValues) || took > 1<<20 {
			t.Errorf("a list of %s took %d bytes, and gives %v and %v", item, took, asObject, asStream)
		}
	}
}

func TestTheBudgetIsOfTheWholeFileAndOnlyOfItsJSON(t *testing.T) {
	if _, err := ParseStream([]byte(strings.Repeat("{}\n", 600_000))); !errors.Is(err, errTooManyValues) {
		t.Errorf("many records give %v", err)
	}
	marks := strings.Repeat(",:{", 1<<20)
	records, err := ParseStream([]byte(`{"a": "\"` + marks + "\"}\nlog " + marks))
	if err != nil || len(records) != 1 {
		t.Errorf("marks in a text and a log line give %d records and %v", len(records), err)
	}
}

func TestPiecesAreTheWholeFile(t *testing.T) {
	pieces, err := ParsePieces([]byte("[INFO] it's \"on\n[\n {\"a\": -Infinity, \"NaN\": \"a NaN\"}] done\n{\"b\": [NaN]}\n"))
	var got []string
	for _, piece := range pieces {
		got = append(got, fmt.Sprint(piece.Line, " ", Show(piece.Value)))
	}
	const want = `1 null; 2 [{"NaN":"a NaN","a":"-Infinity"}]; 3 null; 4 {"b":["NaN"]}; 4 null`
	if err != nil || strings.Join(got, "; ") != want {
		t.Errorf("got %q and %v, want %s", got, err, want)
	}
}

func TestShowEncodesOnlyTheStartOfALargeValue(t *testing.T) {
	large := make([]any, 1<<20)
	var shown string
	if took := allocated(func() { shown = Show(large) }); took > 1<<20 || shown != "["+strings.Repeat("null,", 40)[:199]+"…" {
		t.Errorf("%s took %d bytes", shown, took)
	}
}

func TestCostlyYAMLIsRefused(t *testing.T) {
	var wide, aliases strings.Builder
	for i := range maxYAMLKeys + 1 {
		fmt.Fprintf(&wide, "k%d: 0\n", i)
	}
	aliases.WriteString("a0: &a0 x\n")
	for i := range 30 {
		fmt.Fprintf(&aliases, "a%d: &a%d [*a%d, *a%d]\n", i+1, i+1, i, i)
	}
	for text, want := range map[string]string{
		"[" + strings.Repeat("0,", 500_000) + "]": "over 150000 values",
		aliases.String():                                      "over 150000 values",
		wide.String():                                         "line 1: the mapping has over 10000 keys",
		strings.Repeat("a: 0\n", 5000):                        `line 2: "a" is given twice, and already defined at line 1`,
		"a: 0\n---\n" + strings.Repeat("a: 0\n", 5000):        `line 4: "a" is given twice`,
		strings.Repeat("[", 5000) + strings.Repeat("]", 5000): "nest deeper",
		"&a [*a]": "nest deeper",
	} {
		var err error
		took := allocated(func() { err = DecodeYAML([]byte(text), new(any)) })
		if err == nil || !strings.Contains(err.Error(), want) || took > 20<<20 {
			t.Errorf("%.20q took %d bytes and gives %.200v, want %q", text, took, err, want)
		}
	}
}
