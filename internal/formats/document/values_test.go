package document

import (
	"io"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestAnObjectSurvivesFormatAndEveryByteOrderMark(t *testing.T) {
	want := Object{"whole": int64(7), "part": 0.5, "list": []any{nil, true, "é"}, "inner": Object{}}
	text := string(Format(want))
	utf16 := []byte{0xff, 0xfe}
	for _, r := range text {
		utf16 = append(utf16, byte(r), byte(r>>8))
	}
	for _, saved := range []string{text, "\ufeff" + text, string(utf16), strings.Replace(text, "7", "7.0", 1)} {
		if got, err := ParseObject([]byte(saved)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gives %v and %v", saved, got, err)
		}
	}
	if streamed, err := io.ReadAll(TextReader(strings.NewReader(string(utf16)))); err != nil || string(streamed) != text {
		t.Errorf("the stream gives %q and %v", streamed, err)
	}
}

func TestBadJSONIsRefusedWithItsLine(t *testing.T) {
	for text, want := range map[string]string{
		" ":                           "it is empty",
		"[]":                          "must hold a JSON object",
		"{}\n{}":                      "line 2: more text follows",
		"{\"a\": 1,\n\"a\": 1}":       `line 2: duplicate key "a"`,
		"{\n\n\"a\": [1,]}":           "line 3",
		`{"a": 1e999}`:                "too large",
		strings.Repeat(`{"a":[`, 100): "nest deeper",
	} {
		if _, err := ParseObject([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q gives %v, want %q", text, err, want)
		}
	}
}

func TestBadYAMLIsRefusedInTheFilesOwnTerms(t *testing.T) {
	for text, want := range map[string]string{
		"":                      "it is empty",
		"Name: a":               `unknown key "Name"`,
		"name: [a]":             "a seq does not belong here",
		"\tname: a":             "indent with spaces",
		"name: a\n---\nname: b": "a second YAML document",
		"name: a\n---\n[":       "not valid YAML",
	} {
		var target struct{ Name string }
		if err := DecodeYAML([]byte(text), &target); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", text, err, want)
		}
	}
}

func TestYAMLBecomesTheValuesOfAnObject(t *testing.T) {
	var decoded any
	if err := DecodeYAML([]byte("a: [1, 0.5, .inf, 2027-01-31, 18446744073709551615]\nb: {2: x}\n---\n"), &decoded); err != nil {
		t.Fatal(err)
	}
	want := Object{"a": []any{int64(1), 0.5, "+Inf", "2027-01-31", float64(1 << 64)}, "b": Object{"2": "x"}}
	if got := FromYAML(decoded); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestDifferencesNameTheInnermostFields(t *testing.T) {
	got := Object{"same": []any{1.0}, "more": true, "one": true, " Spelt": "x", "inner": Object{"a": "x", "extra": "y"}}
	want := Object{"same": []any{int64(1)}, "null": nil, "one": int64(1), "spelt": "x", "inner": Object{"a": "z"}}
	expected := []Difference{
		{Field: "inner.a", Got: `"x"`, Want: `"z"`},
		{Field: "inner.extra", Got: `"y"`, Want: "absent"},
		{Field: "one", Got: "true", Want: "1"},
		{Field: "spelt", Got: `missing (" Spelt" is spelt differently)`, Want: `"x"`},
	}
	if differences := Differences(got, want); !slices.Equal(differences, expected) {
		t.Errorf("got %v, want %v", differences, expected)
	}
}

func TestMergeAndPickLeaveTheirArgumentsAlone(t *testing.T) {
	first := Object{"a": "old", "b": nil}
	picked := Pick(Merge(first, Object{"a": "new"}), "a", "b", "absent")
	if want := (Object{"a": "new", "b": nil}); !reflect.DeepEqual(picked, want) || first["a"] != "old" {
		t.Errorf("got %v from %v, want %v", picked, first, want)
	}
	if As[int64](first, "a") != 0 || Lookup(first, "a", "deeper") != nil {
		t.Error("a value of another type is not taken as missing")
	}
}
