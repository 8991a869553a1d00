package client_test

import (
	"bytes"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/fxamacker/cbor/v2"

	"example.com/fpm/fault"
)

// damaged yields a reply spoilt in every way that the tests know: as a whole, and in each of its parts.
func damaged(honest []byte) iter.Seq2[string, []byte] {
	failure := func(kind fault.Kind) []byte {
		return must(cbor.Marshal([]any{nil, fault.Error{Kind: kind, Message: "synthetic"}}))
	}
	whole := map[string][]byte{
		"empty":             {},
		"cut short":         honest[:len(honest)/2],
		"with more":         append(slices.Clone(honest), 0),
		"text":              []byte("synthetic"),
		"an endless list":   {0x82, 0x9b, 0x7f, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff},
		"nested deeply":     bytes.Repeat([]byte{0x81}, 1<<20),
		"error of kind 0":   failure(0),
		"error of kind 256": failure(256),
	}
	return func(yield func(string, []byte) bool) {
		for _, name := range slices.Sorted(maps.Keys(whole)) {
			if !yield(name, whole[name]) {
				return
			}
		}
		var answer []any
		if err := cbor.Unmarshal(honest, &answer); err != nil {
			panic(err)
		}
		for name, reply := range variants("reply", answer[0]) {
			if !yield(name, must(cbor.Marshal([]any{reply, nil}))) {
				return
			}
		}
	}
}

// variants returns copies of a decoded CBOR value that each differ from it in one place.
func variants(path string, value any) map[string]any {
	all := map[string]any{path + " is nil": nil}
	switch value := value.(type) {
	case bool:
		all[path+" is turned"] = !value
	case uint64:
		all[path+" is one more"], all[path+" is -1"], all[path+" is the largest"] = value+1, -1, math.MaxInt64
	case string:
		all[path+" is other text"] = "x"
	case []byte:
		if len(value) > 0 {
			flipped := slices.Clone(value)
			flipped[len(flipped)/2] ^= 1
			all[path+" is flipped"], all[path+" is short"] = flipped, value[:len(value)/2]
			all[path+" is doubled"] = slices.Concat(value, value)
		}
	case []any:
		if len(value) > 0 {
			all[path+" is short"], all[path+" is doubled"] = value[1:], slices.Concat(value, value)
		}
		for i, item := range value {
			if i > 0 && isLike(item, value[0]) {
				continue
			}
			for name, variant := range variants(fmt.Sprint(path, "[", i, "]"), item) {
				changed := slices.Clone(value)
				changed[i] = variant
				all[name] = changed
			}
		}
	case map[any]any:
		for key, item := range value {
			for name, variant := range variants(fmt.Sprint(path, ".", key), item) {
				changed := maps.Clone(value)
				changed[key] = variant
				all[name] = changed
			}
		}
	}
	return all
}

// isLike reports whether two items of a list are records of one form, so that spoiling the first is enough.
func isLike(a, b any) bool {
	_, aIsRecord := a.(map[any]any)
	_, bIsRecord := b.(map[any]any)
	return aIsRecord && bIsRecord
}
