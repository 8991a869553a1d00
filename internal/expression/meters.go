package expression

import (
	"cmp"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
)

// A meter is a call that is put into the syntax tree, to pay for work that is no call. It gives back its first argument.
const (
	meterRound    = "@round"    // one round of a loop; the second argument is its steps
	meterRange    = "@range"    // what a loop goes over
	meterKey      = "@key"      // a key is hashed, and an error may quote it
	meterOptional = "@optional" // an error quotes what should have been an optional value
	meterField    = "@field"    // a field of a protobuf message is converted
)

const (
	stepsPerEntry = 8 // to make one entry of a map
	// A name that no loop declares is looked for twice in each loop around it. One step buys this many looks.
	looksPerStep = 8
	deepestLoop  = 32 // past this, one look is over the limit anyway
)

var meters = map[string]price{
	meterRound: func(args []ref.Val) int64 { return int64(args[1].(types.Int)) },
	meterKey:   priceCopy,
	meterField: func(args []ref.Val) int64 { return messageFactor * priceCopy(args) },
	meterOptional: func(args []ref.Val) int64 {
		if _, isOptional := args[0].(*types.Optional); isOptional {
			return 0
		}
		return priceCopy(args)
	},
	meterRange: func(args []ref.Val) int64 {
		if entries, isMap := args[0].(traits.Mapper); isMap {
			return priceSort(listOf(keysOf(entries)))
		}
		return 0
	},
}

// addMeters returns the steps of one evaluation of e, inside the given number of loops, without what its meters add.
func (ed *editor) addMeters(e ast.Expr, loops int) (steps int64) {
	if e.Kind() == ast.ComprehensionKind {
		return ed.meterLoop(e.AsComprehension(), loops)
	}
	steps = 1
	for _, child := range children(e) {
		steps += ed.addMeters(child, loops)
	}
	switch e.Kind() {
	case ast.LiteralKind:
		steps += textLength(e.AsLiteral()) / bytesCompared
	case ast.IdentKind:
		steps += lookupSteps(e.AsIdent(), loops)
	case ast.SelectKind:
		steps += lookupSteps(pathOf(e)+e.AsSelect().FieldName(), loops)
	case ast.CallKind:
		name := e.AsCall().FunctionName()
		if name == operators.Index || name == operators.OptIndex {
			ed.meterKey(e.AsCall().Args()[1])
		}
	case ast.ListKind:
		items := e.AsList().Elements()
		steps += int64(len(items)) * stepsPerItem
		for _, i := range e.AsList().OptionalIndices() {
			ed.wrap(items[i], meterOptional)
		}
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			steps += stepsPerEntry
			ed.meterKey(entry.AsMapEntry().Key())
			if entry.AsMapEntry().IsOptional() {
				ed.wrap(entry.AsMapEntry().Value(), meterOptional)
			}
		}
	case ast.StructKind:
		steps += messageFactor
		for _, value := range children(e) {
			ed.wrap(value, meterField)
		}
	default:
	}
	return steps
}

func lookupSteps(name string, loops int) int64 {
	looks := int64(1) << min(loops, deepestLoop)
	return min(tooMany, looks/looksPerStep) + int64(len(name))/bytesCompared
}

func (ed *editor) meterKey(key ast.Expr) {
	if key.Kind() != ast.LiteralKind {
		ed.wrap(key, meterKey)
	}
}

func (ed *editor) meterLoop(loop ast.ComprehensionExpr, loops int) (steps int64) {
	steps = 1 + ed.addMeters(loop.IterRange(), loops) + ed.addMeters(loop.AccuInit(), loops)
	steps += ed.addMeters(loop.Result(), loops+1)
	round := ed.addMeters(loop.LoopCondition(), loops+1) + ed.addMeters(loop.LoopStep(), loops+1)
	ed.wrap(loop.LoopCondition(), meterRound, ed.NewLiteral(ed.newID(), types.Int(round)))
	ed.wrap(loop.IterRange(), meterRange)
	return steps
}

func listOf(items []ref.Val) traits.Lister {
	return types.NewRefValList(types.DefaultTypeAdapter, items)
}

func keysOf(entries traits.Mapper) []ref.Val {
	keys := make([]ref.Val, 0, length(entries))
	for each := entries.Iterator(); each.HasNext() == types.True; {
		keys = append(keys, each.Next())
	}
	return keys
}

// sortedMap is a map that a loop goes through by key. In Go's order, both the result and the cost would be chance.
type sortedMap struct {
	traits.Mapper
	keys []ref.Val
}

func (m sortedMap) Iterator() traits.Iterator { return listOf(m.keys).Iterator() }

// inOrder leaves all but a map as it is.
func inOrder(over ref.Val) ref.Val {
	entries, isMap := over.(traits.Mapper)
	if !isMap {
		return over
	}
	keys := keysOf(entries)
	for _, key := range keys {
		if _, hasOrder := key.(traits.Comparer); !hasOrder {
			return types.NewErr("a loop cannot go over a map whose keys have no order")
		}
	}
	slices.SortFunc(keys, func(a, b ref.Val) int {
		if a.Type() != b.Type() {
			return cmp.Compare(a.Type().TypeName(), b.Type().TypeName())
		}
		order, _ := a.(traits.Comparer).Compare(b).(types.Int)
		return int(order)
	})
	return sortedMap{Mapper: entries, keys: keys}
}
