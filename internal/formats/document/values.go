package document

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// maxShown is the number of characters that Show gives of a value.
const maxShown = 200

// Show renders a value for a message, shortened if need be.
func Show(value any) string {
	var start shownStart
	err := json.MarshalWrite(&start, value, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	if err != nil && !errors.Is(err, errShownEnough) {
		return fmt.Sprint(value)
	}
	if runes := []rune(string(start)); len(runes) > maxShown {
		return string(runes[:maxShown]) + "…"
	}
	return string(start)
}

// shownStart stops the encoding of a large value once it has more than Show can use.
type shownStart []byte

var errShownEnough = errors.New("enough is shown")

func (s *shownStart) Write(text []byte) (int, error) {
	room := (maxShown+1)*utf8.UTFMax - len(*s)
	*s = append(*s, text[:min(len(text), room)]...)
	if len(text) > room {
		return room, errShownEnough
	}
	return len(text), nil
}

// Describe says what a field holds, for a message.
func Describe(object Object, field string) string {
	if value, present := object[field]; present {
		return Show(value)
	}
	for _, other := range slices.Sorted(maps.Keys(object)) {
		if strings.EqualFold(strings.TrimSpace(other), field) {
			return "missing (" + Show(other) + " is spelt differently)"
		}
	}
	return "missing"
}

// Lookup follows a chain of keys through nested objects, and returns nil where it ends early.
func Lookup(value any, keys ...string) any {
	for _, key := range keys {
		object, _ := value.(Object)
		value = object[key]
	}
	return value
}

// As returns the value at the end of a chain of keys, or the zero value if that is missing or of another type.
func As[T any](value any, keys ...string) T {
	typed, _ := Lookup(value, keys...).(T)
	return typed
}

// Equal compares two values as JSON does: 1 equals 1.0, and not true or "1".
func Equal(a, b any) bool {
	switch a := a.(type) {
	case Object:
		b, ok := b.(Object)
		return ok && maps.EqualFunc(a, b, Equal)
	case []any:
		b, ok := b.([]any)
		return ok && slices.EqualFunc(a, b, Equal)
	case int64:
		return a == b || float64(a) == b
	case float64:
		integer, ok := b.(int64)
		return a == b || (ok && a == float64(integer))
	}
	return a == b
}

// Difference is a field that lacks the value that it should have. Got and Want are for a message.
type Difference struct{ Field, Got, Want string }

// Differences compares each field of want with that of got, and names the innermost fields that differ, sorted.
// A null in want is met by a missing field. got may have more fields, but the objects inside it may not.
func Differences(got, want Object) (differences []Difference) {
	for field, value := range want {
		if Equal(got[field], value) {
			continue
		}
		inner := innerDifferences(As[Object](got[field]), As[Object](value))
		if inner == nil {
			differences = append(differences, Difference{Field: field, Got: Describe(got, field), Want: Show(value)})
		}
		for _, d := range inner {
			d.Field = field + "." + d.Field
			differences = append(differences, d)
		}
	}
	slices.SortFunc(differences, func(a, b Difference) int { return strings.Compare(a.Field, b.Field) })
	return differences
}

// innerDifferences also names the fields that only got has. It finds none unless both are objects.
func innerDifferences(got, want Object) []Difference {
	if got == nil || want == nil {
		return nil
	}
	differences := Differences(got, want)
	for field, value := range got {
		if _, wanted := want[field]; !wanted {
			differences = append(differences, Difference{Field: field, Got: Show(value), Want: "absent"})
		}
	}
	return differences
}

// Merge returns the fields of all the objects. A later one wins.
func Merge(objects ...Object) Object {
	merged := Object{}
	for _, object := range objects {
		maps.Copy(merged, object)
	}
	return merged
}

// Pick returns those of the fields that the object has.
func Pick(object Object, fields ...string) Object {
	picked := make(Object, len(fields))
	for _, field := range fields {
		if value, present := object[field]; present {
			picked[field] = value
		}
	}
	return picked
}

// List turns strings into a value of an Object.
func List(texts []string) []any {
	list := make([]any, len(texts))
	for i, text := range texts {
		list[i] = text
	}
	return list
}

// ObjectOf gives a struct as its JSON has it.
func ObjectOf(record any) Object {
	text, _ := json.Marshal(record, jsontext.AllowInvalidUTF8(true))
	object, _ := ParseObject(text)
	return object
}
