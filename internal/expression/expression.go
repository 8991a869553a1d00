// Package expression compiles and runs CEL, with limits, for filters and policies.
package expression

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/checker"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/decls"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/overloads"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/interpreter"
	"cel.dev/cel-go/parser"
)

// Limits of one expression.
const (
	MaxLength = 16 << 10
	MaxCost   = 5_000_000 // in CEL's units, about one for each operation
	maxRange  = 10_000
)

// dialect is CEL with the functions that fpm offers. Setting it up fails only if this code is wrong.
type dialect struct {
	env    *cel.Env
	parser *parser.Parser
}

var language = sync.OnceValue(func() dialect {
	env := must(cel.NewEnv(cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true),
		ext.Strings(), ext.Lists(ext.ListsMaxRangeSize(maxRange)), ext.Sets(), ext.Math(), ext.TwoVarComprehensions(), pickFunction(), sumFunction()))
	// The default parser takes longer to warm up than a whole command takes to run.
	return dialect{env, must(parser.NewParser(parser.EnablePrattParser(true), parser.Macros(env.Macros()...),
		parser.EnableOptionalSyntax(true), parser.ExpressionSizeCodePointLimit(MaxLength), parser.MaxRecursionDepth(64)))}
})

// Warm sets up the language ahead of its first use.
func Warm() { language() }

var declarations = sync.OnceValue(func() *checker.Env {
	env := language().env
	declared := must(checker.NewEnv(env.Container, env.CELTypeProvider(), checker.CrossTypeNumericComparisons(true)))
	functions := slices.Collect(maps.Values(env.Functions()))
	functions = slices.DeleteFunc(functions, (*decls.FunctionDecl).IsDeclarationDisabled)
	return must(declared, errors.Join(declared.AddIdents(env.Variables()...), declared.AddFunctions(functions...)))
})

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(source common.Source) (*ast.AST, error) {
	syntax, problems := language().parser.Parse(source)
	if len(problems.GetErrors()) > 0 {
		return nil, describe(problems.GetErrors())
	}
	for _, call := range ast.MatchDescendants(ast.NavigateAST(syntax), ast.KindMatcher(ast.CallKind)) {
		// A cost is known only after its call, and one call of these can fill the memory.
		if name := call.AsCall().FunctionName(); name == "replace" || name == "join" || name == "format" {
			return nil, fmt.Errorf("fpm does not offer the function %s", name)
		}
	}
	return syntax, nil
}

// sizeCosts charges a call by the sizes of its values. CEL's own costs go by types, which JSON does not have beforehand.
type sizeCosts struct{}

func (sizeCosts) CallCost(function, _ string, args []ref.Val, result ref.Val) *uint64 {
	size := func(value ref.Val) uint64 {
		switch value := value.(type) {
		case types.String:
			return uint64(len(value) / 10)
		case types.Bytes:
			return uint64(len(value) / 10)
		case traits.Lister:
			return uint64(value.Size().(types.Int))
		}
		return 0
	}
	cost := 1 + size(result)
	switch _, growing := result.(traits.MutableLister); {
	case function == operators.Add && growing: // a comprehension appends in place
		cost = 1 + size(args[1])
	case function == "distinct":
		cost += size(args[0]) * size(result)
	case strings.HasPrefix(function, "sets."):
		cost += size(args[0]) * size(args[1])
	case function != overloads.Size:
		for _, arg := range args {
			cost += size(arg)
		}
	}
	return &cost
}

// Scope is the variables that an expression may name, with their types.
type Scope map[string]*cel.Type

// Vet finds unknown names and wrong types. With wantBool it also refuses an expression that cannot be true or false.
func (s Scope) Vet(source string, wantBool bool) error {
	text, env := common.NewTextSource(source), language().env
	syntax, err := parse(text)
	if err != nil {
		return err
	}
	declared := must(checker.NewEnv(env.Container, env.CELTypeProvider(),
		checker.CrossTypeNumericComparisons(true), checker.ValidatedDeclarations(declarations())))
	for name, kind := range s {
		if declared.AddIdents(decls.NewVariable(name, kind)) != nil {
			return fmt.Errorf("%q is a name that CEL keeps for itself", name)
		}
	}
	checked, problems := checker.Check(syntax, text, declared)
	if len(problems.GetErrors()) > 0 {
		return describe(problems.GetErrors())
	}
	if result := checked.GetType(checked.Expr().ID()); wantBool && result != cel.BoolType && result != cel.DynType {
		return errors.New("it gives a " + result.String() + ", where true or false is needed")
	}
	return nil
}

// Program is a compiled expression. Many goroutines may run it at once.
type Program struct {
	syntax  *ast.AST
	program cel.Program
}

// Compile checks only the syntax.
func Compile(source string) (*Program, error) {
	syntax, err := parse(common.NewTextSource(source))
	if err != nil {
		return nil, err
	}
	program, err := language().env.PlanProgram(syntax, cel.CostTracking(sizeCosts{}), cel.CostLimit(MaxCost),
		cel.OptimizeRegex(interpreter.MatchesRegexOptimization))
	return &Program{syntax: syntax, program: program}, err
}

func describe(problems []*common.Error) error {
	first := problems[0]
	message, _, _ := strings.Cut(first.Message, " (in container")
	return fmt.Errorf("%s, at line %d column %d", message, first.Location.Line(), first.Location.Column()+1)
}

// Variables gives each variable's value when an expression first needs it.
type Variables func(name string) (any, bool)

// ResolveName implements cel.Activation.
func (v Variables) ResolveName(name string) (any, bool) { return v(name) }

// Parent implements cel.Activation.
func (Variables) Parent() cel.Activation { return nil }

// Eval runs the program, and also returns what that cost.
func (p *Program) Eval(variables Variables) (value ref.Val, cost int64, err error) {
	value, details, err := p.program.Eval(variables)
	if spent := details.ActualCost(); spent != nil {
		cost = int64(min(*spent, MaxCost))
	}
	return value, cost, err
}

// Truth takes a result that must be true or false.
func Truth(value ref.Val) (bool, error) {
	holds, isBool := value.Value().(bool)
	if !isBool {
		return false, errors.New("it gives a " + value.Type().TypeName() + ", where true or false is needed")
	}
	return holds, nil
}

// MissingKey returns the field that an expression failed to find, if that is why it failed.
func MissingKey(err error) (string, bool) {
	if err == nil {
		return "", false
	}
	return strings.CutPrefix(err.Error(), "no such key: ")
}

// Demands returns what the expression needs of single fields: each a.b == "text" and each bare name that "&&" joins at
// its top. whole says that it needs nothing else.
func (p *Program) Demands() (demands map[string]any, whole bool) {
	demands, whole = map[string]any{}, true
	var visit func(e ast.Expr)
	visit = func(e ast.Expr) {
		call, path, value := e.AsCall(), pathOf(e), any(true)
		if call.FunctionName() == operators.LogicalAnd {
			for _, arg := range call.Args() {
				visit(arg)
			}
			return
		} else if call.FunctionName() == operators.Equals {
			if text, isText := call.Args()[1].AsLiteral().(types.String); isText {
				path, value = pathOf(call.Args()[0]), string(text)
			}
		}
		if path == "" || demands[path] != nil {
			whole = false
		} else {
			demands[path] = value
		}
	}
	visit(p.syntax.Expr())
	return demands, whole
}

func pathOf(e ast.Expr) string {
	if e.Kind() != ast.SelectKind {
		return e.AsIdent()
	} else if within := pathOf(e.AsSelect().Operand()); within != "" && !e.AsSelect().IsTestOnly() {
		return within + "." + e.AsSelect().FieldName()
	}
	return ""
}
