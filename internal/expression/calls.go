package expression

import (
	"fmt"
	"sync"

	"cel.dev/cel-go/common/functions"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/interpreter"
)

// paidCall takes the place of a call in a planned program. CEL has no hook between a call's arguments and the call.
type paidCall struct {
	id   int64
	args []interpreter.InterpretableV2
	call func(frame *interpreter.ExecutionFrame, args []ref.Val) ref.Val
}

func (c *paidCall) ID() int64 { return c.id }

func (c *paidCall) Eval(variables interpreter.Activation) ref.Val {
	return interpreter.EvalActivation(variables, c.Exec)
}

func (c *paidCall) Exec(frame *interpreter.ExecutionFrame) ref.Val {
	args := make([]ref.Val, len(c.args))
	for i, arg := range c.args {
		args[i] = arg.Exec(frame)
		if types.IsError(args[i]) {
			return args[i]
		}
	}
	return c.call(frame, args)
}

// meterCalls makes each call of one program pay first.
func meterCalls() interpreter.InterpretableDecoratorV2 {
	compiling := &Budget{Left: MaxSteps, ownLeft: MaxSteps}
	return func(node interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
		call, isCall := node.(interpreter.InterpretableCall)
		if !isCall || len(call.Args()) == 0 {
			return node, nil
		}
		name, arity := call.Function(), len(call.Args())
		if name == overloads.Matches && arity == 2 {
			return paidMatch(call, compiling)
		}
		price, isMeter := meters[name]
		if !isMeter {
			price = priceOf(name, arity)
		}
		apply := implementation(name)
		if price == nil || apply == nil {
			return node, nil
		}
		payAndApply := func(frame *interpreter.ExecutionFrame, args []ref.Val) ref.Val {
			if steps := price(args); steps > 0 {
				run := evaluationOf(frame)
				run.stopOn(run.budget.spend(steps))
			}
			return apply(args)
		}
		return &paidCall{id: call.ID(), args: call.Args(), call: payAndApply}, nil
	}
}

// paidMatch compiles a pattern that is spelt out at once, so that a mistake in it shows before any evaluation.
func paidMatch(call interpreter.InterpretableCall, compiling *Budget) (interpreter.InterpretableV2, error) {
	var known *pattern
	if literal, isLiteral := call.Args()[1].(interpreter.InterpretableConst); isLiteral {
		source, _ := literal.Value().(types.String)
		compiled, err := compiling.compilePattern(string(source))
		if err != nil {
			return nil, fmt.Errorf("the pattern %.40q: %w", string(source), err)
		}
		known = compiled
	}
	match := func(frame *interpreter.ExecutionFrame, args []ref.Val) ref.Val {
		return evaluationOf(frame).matches(args, known)
	}
	return &paidCall{id: call.ID(), args: call.Args(), call: match}, nil
}

var bindings = sync.OnceValue(func() map[string]*functions.Overload {
	byName := map[string]*functions.Overload{}
	for _, function := range language().env.Functions() {
		for _, binding := range must(function.Bindings()) {
			byName[binding.Operator] = binding
		}
	}
	return byName
})

// implementation returns nil for a function that does not exist.
func implementation(name string) func(args []ref.Val) ref.Val {
	switch {
	case name == meterRange:
		return func(args []ref.Val) ref.Val { return inOrder(args[0]) }
	case meters[name] != nil:
		return func(args []ref.Val) ref.Val { return args[0] }
	case name == mapInsert:
		return insert
	case name == operators.Equals:
		return func(args []ref.Val) ref.Val { return types.Equal(args[0], args[1]) }
	case name == operators.NotEquals:
		return func(args []ref.Val) ref.Val { return types.Bool(types.Equal(args[0], args[1]) != types.True) }
	}
	binding := bindings()[name]
	switch {
	case binding == nil:
		return nil
	case name == operators.Add:
		return func(args []ref.Val) ref.Val { return joined(dispatch(binding, args)) }
	default:
		return func(args []ref.Val) ref.Val { return dispatch(binding, args) }
	}
}

// dispatch calls a function as CEL's interpreter does.
func dispatch(binding *functions.Overload, args []ref.Val) ref.Val {
	switch {
	case binding.OperandTrait != 0 && !args[0].Type().HasTrait(binding.OperandTrait):
		return types.NewErr("no such overload: %s", binding.Operator)
	case len(args) == 1 && binding.Unary != nil:
		return binding.Unary(args[0])
	case len(args) == 2 && binding.Binary != nil:
		return binding.Binary(args[0], args[1])
	default:
		return binding.Function(args...)
	}
}

// mapInsert is the step of a comprehension that builds a map.
const mapInsert = "cel.@mapInsert"

// insert adds a key and a value to a map, or the entries of another map. CEL's own lists all the keys at each call,
// to check their type, and so takes minutes over 100,000 entries.
func insert(args []ref.Val) ref.Val {
	built := args[0].(traits.Mapper)
	if len(args) == 3 {
		return types.InsertMapKeyValue(built, args[1], args[2])
	}
	more, isMap := inOrder(args[1]).(traits.Mapper)
	if !isMap {
		return types.NewErr("no such overload: %s", mapInsert)
	}
	for _, key := range keysOf(more) {
		result := types.InsertMapKeyValue(built, key, more.Get(key))
		if types.IsError(result) {
			return result
		}
		built = result.(traits.Mapper)
	}
	return built
}

// joined makes one list of a sum of lists. CEL would keep the two, and each later lookup would go down the chain.
func joined(sum ref.Val) ref.Val {
	if _, inPlace := sum.(traits.MutableLister); inPlace {
		return sum
	}
	if list, isList := sum.(traits.Lister); isList {
		if items, hasItems := list.Value().([]ref.Val); hasItems {
			return listOf(items)
		}
	}
	return sum
}
