package expression

import (
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// What one step buys.
const (
	bytesCompared = 128
	bytesCopied   = 4
	stepsPerItem  = 4 // to make one item of a list
)

// tooMany stands for any number of steps past the limit. A product of two such numbers does not overflow.
const tooMany = MaxSteps + 1

// weight is the size of a value as if it were written out: a list that it holds twice counts twice.
type weight struct{ items, bytes int64 }

func (w weight) toCompare() int64 { return min(tooMany, w.items+w.bytes/bytesCompared) }

func (w weight) toCopy() int64 { return min(tooMany, w.items*stepsPerItem+w.bytes/bytesCopied) }

// weigh gives up at tooMany items. Its result does not depend on the order of a map.
func weigh(value any) weight {
	var w weigher
	w.add(value)
	return w.weight
}

// weigher adds up a weight. It goes through a large collection once, however often that is shared.
type weigher struct {
	weight
	known map[collection]weight
}

const worthRemembering = 64 // items

func (w *weigher) isFull() bool { return w.items >= tooMany }

func (w *weigher) add(value any) {
	switch v := value.(type) {
	case string:
		w.addText(len(v))
	case types.String:
		w.addText(len(v))
	case types.Bytes:
		w.addText(len(v))
	case []any:
		addItems(w, v)
	case []ref.Val:
		addItems(w, v)
	case map[string]any:
		addEntries(w, v)
	case map[ref.Val]ref.Val:
		addEntries(w, v)
	case *types.Optional:
		w.items++
		if v.HasValue() {
			w.add(v.GetValue())
		}
	case traits.Lister:
		w.addCollection(v)
	case traits.Mapper:
		w.addCollection(v)
	default:
		w.items++
	}
}

func (w *weigher) addText(length int) {
	w.items++
	w.bytes += int64(length)
}

func addItems[T any](w *weigher, items []T) {
	w.items++
	for _, item := range items {
		if w.isFull() {
			return
		}
		w.add(item)
	}
}

func addEntries[K comparable, V any](w *weigher, entries map[K]V) {
	w.items++
	for key, value := range entries {
		if w.isFull() {
			return
		}
		w.add(key)
		w.add(value)
	}
}

type collection interface {
	ref.Val
	traits.Iterable
}

func (w *weigher) addCollection(c collection) {
	if own, known := w.known[c]; known {
		w.items += own.items
		w.bytes += own.bytes
		return
	}
	before := w.weight
	w.addContents(c)
	own := weight{items: w.items - before.items, bytes: w.bytes - before.bytes}
	if own.items < worthRemembering {
		return
	}
	if w.known == nil {
		w.known = map[collection]weight{}
	}
	w.known[c] = own
}

// addContents goes through the Go value where it knows its type, which is several times faster.
func (w *weigher) addContents(c collection) {
	switch inner := c.Value().(type) {
	case []any, []ref.Val, map[string]any, map[ref.Val]ref.Val:
		w.add(inner)
		return
	}
	w.items++
	entries, isMap := c.(traits.Mapper)
	for each := c.Iterator(); !w.isFull() && each.HasNext() == types.True; {
		item := each.Next()
		w.add(item)
		if isMap {
			w.add(entries.Get(item))
		}
	}
}

// length is the number of items of a list or a map, and otherwise 0.
func length(value ref.Val) int64 {
	switch v := value.(type) {
	case traits.Lister:
		return int64(v.Size().(types.Int))
	case traits.Mapper:
		return int64(v.Size().(types.Int))
	}
	return 0
}

// textLength is the number of bytes of a string or of bytes, and otherwise 0.
func textLength(value ref.Val) int64 {
	switch v := value.(type) {
	case types.String:
		return int64(len(v))
	case types.Bytes:
		return int64(len(v))
	}
	return 0
}
