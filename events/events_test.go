package events_test

import (
	"bytes"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json/jsontext"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
)

func submission() *events.Event {
	event := admission.Check(synthetic.Table{Columns: map[string]any{"model_path": "é/\"\u2028<😀>\x01"}}.Files()).Event()
	event.Archive, event.Expires, event.Seen = digest.Of(nil), 1, events.Seen{Size: 1}
	event.Signer = events.Signer{Credential: events.Credential{Key: []byte("key")}, Member: "lab"}
	return event
}

// Marshalling gives RFC 8785 only while every struct declares its fields in order.
func TestFieldsAreDeclaredInCanonicalOrder(t *testing.T) {
	var check func(reflect.Type)
	check = func(kind reflect.Type) {
		if kind.Kind() == reflect.Pointer || kind.Kind() == reflect.Slice {
			check(kind.Elem())
		}
		if kind.Kind() != reflect.Struct {
			return
		}
		last := ""
		for field := range kind.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name == "-" || !field.IsExported() {
				continue
			}
			if field.Anonymous && name == "" { // its fields stand in its place, and it comes first
				check(field.Type)
				name = field.Type.Field(field.Type.NumField() - 1).Tag.Get("json")
			}
			if name <= last {
				t.Errorf("%s: %q stands after %q", kind, name, last)
			}
			last = name
			check(field.Type)
		}
	}
	check(reflect.TypeFor[events.Event]())
	statement := synthetic.Must(submission().Encode())
	if canonical := jsontext.Value(bytes.Clone(statement)); canonical.Canonicalize() != nil || !bytes.Equal(canonical, statement) {
		t.Errorf("not in RFC 8785 form:\n%s\n%s", statement, canonical)
	}
}

func TestThereIsOneEncoding(t *testing.T) {
	event := submission()
	statement := string(synthetic.Must(event.Encode()))
	if parsed, err := events.Parse([]byte(statement)); err != nil || parsed.ID != digest.Of([]byte(statement)) || parsed.ID != event.ID {
		t.Fatalf("the sound statement gives %v", err)
	}
	for name, edit := range map[string][2]string{
		"duplicate key":         {`"expires":1`, `"expires":1,"expires":2`},
		"folded key":            {`"archive"`, `"Archive"`},
		"unknown key":           {`"expires":1`, `"expires":1,"extra":1`},
		"white space":           {`"expires":1`, `"expires": 1`},
		"exponent":              {`"expires":1`, `"expires":1e0`},
		"inexact integer":       {`"expires":1`, `"expires":9007199254740993`},
		"escaped letter":        {`"lab"`, `"\u006cab"`},
		"bad UTF-8":             {`"lab"`, "\"l\xffb\""},
		"upper-case digest":     {`e3b0c442`, `E3B0C442`},
		"null body":             {`"expires":1`, `"expires":1,"review":null`},
		"second body":           {`"expires":1`, `"expires":1,"reinstate":{"reason":"x"}`},
		"wrong kind":            {`urn:fpm:submit:v1`, `urn:fpm:review:v1`},
		"later version":         {`urn:fpm:submit:v1`, `urn:fpm:submit:v2`},
		"unsorted identity":     {`"cp":1,"dp":1`, `"dp":1,"cp":1`},
		"file name that leaves": {`fpm_forward_perf.parquet`, `../fpm_forward_perf.parquet`},
		"absolute file name":    {`fpm_forward_perf.parquet`, `/fpm_forward_perf.parquet`},
		"one name in two cases": {`fpm_forward_perf.metadata.json`, `FPM_forward_perf.parquet`},
		"a file inside a file":  {`fpm_forward_perf.metadata.json`, `fpm_forward_perf.parquet/x`},
	} {
		if !strings.Contains(statement, edit[0]) {
			t.Fatalf("%s: the statement has no %s", name, edit[0])
		}
		if _, err := events.Parse([]byte(strings.Replace(statement, edit[0], edit[1], 1))); err == nil {
			t.Errorf("%s is accepted", name)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(synthetic.Must(submission().Encode()))
	f.Fuzz(func(t *testing.T, statement []byte) {
		if event, err := events.Parse(statement); err == nil && !bytes.Equal(synthetic.Must(event.Encode()), statement) {
			t.Error("a second encoding is accepted")
		}
	})
}
