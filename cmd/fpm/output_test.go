package main

import (
	"errors"
	"os"
	"strings"
	"testing"

	"example.com/fpm/fault"
)

func printed(t *testing.T, o *output) string {
	t.Helper()
	var text strings.Builder
	if err := errors.Join(o.err, o.drain(&text)); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestOutputShowsWhatATerminalWouldActOn(t *testing.T) {
	const active = "a\x1b[2J\u202e\u0085\nb"
	for name, test := range map[string]struct {
		print func(*output)
		want  string
	}{
		"line":     {print: func(o *output) { o.line("%s", active) }, want: `a\u001b[2J\u202e\u0085\u000ab` + "\n"},
		"list":     {print: func(o *output) { o.line("%v", []string{"\x1b"}) }, want: `[\u001b]` + "\n"},
		"not UTF8": {print: func(o *output) { o.line("%s", "\xff") }, want: "\uFFFD\n"},
		"json":     {print: func(o *output) { o.jsonLine(active) }, want: `"a\u001b[2J\u202e\u0085\nb"` + "\n"},
		"document": {print: func(o *output) { o.document("a\r\n\tb\x1b") }, want: "a\n\tb" + `\u001b`},
		"csv":      {print: func(o *output) { o.csv([][]string{{" =1+1", "@x", "a-b", ""}}) }, want: "' =1+1,'@x,a-b,\n"},
		"columns": {
			print: func(o *output) {
				columns := o.columns()
				columns.row("a\tb", 1)
				columns.field("empty", "")
				columns.field("c", "d")
				columns.end()
			},
			want: `a\u0009b  1` + "\nc         d\n",
		},
	} {
		o := &output{}
		test.print(o)
		if got := printed(t, o); got != test.want {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestOutputOfAListingIsTheSameJSONAsOfTheWholeList(t *testing.T) {
	type item struct {
		Numbers []int `json:"numbers"`
	}
	for _, items := range [][]item{nil, {{}}, {{Numbers: []int{1, 2}}, {Numbers: []int{3}}}} {
		listed, whole := &output{json: true}, &output{json: true}
		if err := listing(listed, nil, itemsOf(items)); err != nil {
			t.Fatal(err)
		}
		whole.result(items, nil)
		if got, want := printed(t, listed), printed(t, whole); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOutputDropsAListingThatWasCutShort(t *testing.T) {
	failure := fault.Unavailable.Errorf("synthetic").Hintf("try again")
	cutShort := func(each func(int) error) error { return errors.Join(each(1), failure) }
	for asJSON, want := range map[bool]string{
		false: "",
		true:  "{\n  \"error\": \"synthetic\",\n  \"exit_code\": 3,\n  \"hint\": \"try again\"\n}\n",
	} {
		o := &output{json: asJSON}
		if err := listing(o, func(n int) { o.line("%d", n) }, cutShort); err == nil {
			t.Error("the listing has hidden its error")
		}
		o.failed(failure)
		if got := printed(t, o); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestOutputThatIsLongKeepsItsOrderAndLeavesNoFile(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	parts := []string{strings.Repeat("a", spillAt+1), strings.Repeat("b", spillAt+1), "c"}
	o := &output{}
	for _, part := range parts {
		o.text(part)
	}
	if o.held.Len() != 1 {
		t.Errorf("%d bytes are in memory, want the last one", o.held.Len())
	}
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("it has left %v", left)
	}
	if printed(t, o) != strings.Join(parts, "") {
		t.Error("the output is not what was written")
	}
}

func TestOutputThatCannotBeHeldIsAnError(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir()+"/absent")
	o := &output{}
	o.text(strings.Repeat("a", spillAt+1))
	if err := o.flush(); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v, want the folder's absence", err)
	}
}
