package expression

import (
	"math/bits"
	"strings"

	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// price is the steps that a call may take beyond its own one. It is paid before the call, since a single call can
// fill the memory or run for hours. CEL's own cost model counts afterwards, and only the top level of a list.
type price func(args []ref.Val) int64

const (
	bytesScanned  = 16  // by one step of counting or searching characters
	timeZoneSteps = 500 // a zone is read from its file at each use
	messageFactor = 16  // how much larger a value is as a protobuf message
)

// priceOf returns nil for a call that takes the same time whatever it is given.
func priceOf(function string, arity int) price {
	switch function {
	case operators.NotStrictlyFalse, operators.LogicalNot, operators.Negate, operators.Subtract, operators.Multiply,
		operators.Divide, operators.Modulo, overloads.TypeConvertDyn, overloads.TypeConvertType, "first", "last",
		"optional.of", "optional.ofNonZeroValue", "optional.none", "hasValue", "value", "or", "orValue":
		return nil
	case operators.Equals, operators.NotEquals:
		return priceEqual
	case operators.Less, operators.LessEquals, operators.Greater, operators.GreaterEquals,
		overloads.StartsWith, overloads.EndsWith:
		return priceOrder
	case operators.In:
		return priceIn
	case operators.Add:
		return priceAdd
	case overloads.Size:
		return func(args []ref.Val) int64 { return textLength(args[0]) / bytesScanned }
	case "slice", "reverse":
		return priceShallowCopy
	case "sets.contains", "sets.intersects", "sets.equivalent", "hasOnly", "hasAny", "hasAll", "hasExactly":
		return priceEachWithEach
	case "distinct":
		return priceDistinct
	case "sort", "@sortByAssociatedKeys":
		return func(args []ref.Val) int64 { return priceSort(args[len(args)-1]) }
	case "lists.range":
		return priceRange
	case "indexOf", "lastIndexOf":
		return priceSearch
	case "split":
		return priceSplit
	case "pick":
		return pricePick
	case mapInsert:
		return priceInsert
	}
	if strings.HasPrefix(function, "get") && arity == 2 { // getHours(zone) and its kin
		return func(args []ref.Val) int64 { return timeZoneSteps + priceCopy(args) }
	}
	// This also covers whatever a later CEL adds, and the functions whose errors quote their arguments.
	return priceCopy
}

func priceCopy(args []ref.Val) (steps int64) {
	for _, arg := range args {
		steps += weigh(arg).toCopy()
		if steps >= tooMany {
			break
		}
	}
	return steps
}

func priceShallowCopy(args []ref.Val) (steps int64) {
	for _, arg := range args {
		steps += length(arg)*stepsPerItem + textLength(arg)/bytesCopied
	}
	return steps
}

func priceOrder(args []ref.Val) int64 {
	return min(textLength(args[0]), textLength(args[len(args)-1])) / bytesCompared
}

func isScalar(value ref.Val) bool {
	switch value.(type) {
	case traits.Lister, traits.Mapper, *types.Optional:
		return false
	}
	return true
}

func priceEqual(args []ref.Val) int64 {
	if isScalar(args[0]) || isScalar(args[1]) || length(args[0]) != length(args[1]) {
		return priceOrder(args)
	}
	return weigh(args[0]).toCompare() + weigh(args[1]).toCompare()
}

func priceIn(args []ref.Val) int64 {
	sought, within := weigh(args[0]).toCompare(), args[1]
	if _, isList := within.(traits.Lister); !isList {
		return sought
	}
	steps := sought * (1 + length(within))
	if !isScalar(args[0]) {
		steps += weigh(within).toCompare()
	}
	return steps
}

func priceAdd(args []ref.Val) int64 {
	if _, inPlace := args[0].(traits.MutableLister); inPlace { // the result of a comprehension
		return priceShallowCopy(args[1:])
	}
	return priceShallowCopy(args)
}

func priceEachWithEach(args []ref.Val) int64 {
	a, b := args[0], args[len(args)-1]
	return max(1, length(a))*weigh(b).toCompare() + max(1, length(b))*weigh(a).toCompare()
}

// priceDistinct goes by the items that are kept, since each item is compared only with those.
func priceDistinct(args []ref.Val) int64 {
	list, isList := args[0].(traits.Lister)
	if !isList {
		return 0
	}
	onePass := weigh(list).toCompare()
	kept, seen := int64(0), map[ref.Val]bool{}
	for each := list.Iterator(); kept*onePass < tooMany && each.HasNext() == types.True; {
		item := each.Next()
		switch item.(type) {
		case types.String, types.Int, types.Uint, types.Double, types.Bool:
			if !seen[item] {
				kept++
			}
			seen[item] = true
		default:
			kept++
		}
	}
	return (stepsPerItem + kept) * onePass
}

func priceSort(keys ref.Val) int64 {
	rounds := int64(bits.Len64(uint64(length(keys))))
	return (1 + rounds) * weigh(keys).toCompare()
}

func priceRange(args []ref.Val) int64 {
	count, _ := args[0].(types.Int)
	return min(max(0, int64(count)), maxRange) * stepsPerItem
}

// priceSearch is for a search that tries the whole needle at every place.
func priceSearch(args []ref.Val) int64 {
	if len(args) < 2 {
		return 0
	}
	return priceCopy(args) + textLength(args[0])*textLength(args[1])/bytesScanned
}

func priceSplit(args []ref.Val) int64 {
	if len(args) < 2 {
		return 0
	}
	text, _ := args[0].(types.String)
	separator, _ := args[1].(types.String)
	return priceCopy(args) + int64(strings.Count(string(text), string(separator)))*stepsPerItem
}

// pricePick leaves out what is inside a document, which pick takes as it is. CEL lists its keys, to check their type.
func pricePick(args []ref.Val) int64 {
	if _, isDocument := args[0].Value().(map[string]any); isDocument {
		return length(args[0]) + priceCopy(args[1:])
	}
	return priceCopy(args)
}

// priceInsert is for a comprehension that builds a map, from a key and a value or from another map.
func priceInsert(args []ref.Val) int64 {
	steps := stepsPerEntry + priceCopy(args[1:2])
	if _, inPlace := args[0].(traits.MutableMapper); !inPlace {
		steps += length(args[0]) * stepsPerEntry
	}
	return steps
}
