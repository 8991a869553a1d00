// Package expression compiles and runs CEL, with limits, for filters and policies.
package expression

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/parser"
)

// Limits of one expression.
const (
	MaxLength = 16 << 10 // in characters
	maxNodes  = 100_000  // once its macros are expanded
	maxDepth  = 64
	maxRange  = 10_000 // of lists.range
)

// dialect is CEL with the functions that fpm offers. Setting it up fails only if this code is wrong.
type dialect struct {
	env    *cel.Env
	parser *parser.Parser
}

var language = sync.OnceValue(func() dialect {
	env := must(cel.NewEnv(
		cel.OptionalTypes(),
		cel.CrossTypeNumericComparisons(true),
		ext.Strings(),
		ext.Lists(ext.ListsMaxRangeSize(maxRange)),
		ext.Sets(),
		ext.Math(),
		ext.TwoVarComprehensions(),
		pickFunction(),
		sumFunction(),
	))
	syntax := must(parser.NewParser(
		parser.EnablePrattParser(true), // the default takes longer to warm up than a whole command takes to run
		parser.Macros(env.Macros()...),
		parser.EnableOptionalSyntax(true),
		parser.ExpressionSizeCodePointLimit(MaxLength),
		parser.MaxRecursionDepth(maxDepth),
		parser.MaxExpressionNodeCount(maxNodes),
	))
	return dialect{env: env, parser: syntax}
})

// withheld are the functions of which one call can fill the memory.
var withheld = []string{"replace", "join", "format"}

// Warm sets up the language ahead of its first use.
func Warm() { language() }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(source string) (*ast.AST, error) {
	if length := utf8.RuneCountInString(source); length > MaxLength {
		return nil, fmt.Errorf("it has %d characters, and the limit is %d", length, MaxLength)
	}
	syntax, problems := language().parser.Parse(common.NewTextSource(source))
	if len(problems.GetErrors()) > 0 {
		return nil, describe(problems.GetErrors())
	}
	for _, call := range ast.MatchDescendants(ast.NavigateAST(syntax), ast.KindMatcher(ast.CallKind)) {
		name := call.AsCall().FunctionName()
		if slices.Contains(withheld, name) {
			return nil, fmt.Errorf("fpm does not offer the function %s", name)
		}
	}
	return syntax, nil
}

// Program is a compiled expression. Many goroutines may run it at once.
type Program struct {
	syntax  *ast.AST
	program cel.Program
	steps   int64 // of one evaluation, without what its calls and loops add
}

// Compile checks only the syntax.
func Compile(source string) (*Program, error) {
	syntax, err := parse(source)
	if err != nil {
		return nil, err
	}
	metered := ast.Copy(syntax)
	steps := newEditor(metered).addMeters(metered.Expr(), 0)
	program, err := language().env.PlanProgram(metered, cel.CustomDecoratorV2(meterCalls()))
	if err != nil {
		return nil, err
	}
	return &Program{syntax: syntax, program: program, steps: steps}, nil
}

func describe(problems []*common.Error) error {
	first := problems[0]
	message, _, _ := strings.Cut(first.Message, " (in container")
	return fmt.Errorf("%s, at line %d column %d", message, first.Location.Line(), first.Location.Column()+1)
}

// Truth takes a result that must be true or false.
func Truth(value ref.Val) (bool, error) {
	holds, isBool := value.(types.Bool)
	if !isBool {
		return false, errors.New("it gives a " + value.Type().TypeName() + ", where true or false is needed")
	}
	return bool(holds), nil
}

// MissingKey returns the field that an expression failed to find, if that is why it failed.
//
// It has to read the error's text. CEL's type for this error is unexported and has no accessor, its own Is method
// compares texts, and its maps give the same words in a plain error. TestMissingKey fails if a later CEL changes them.
func MissingKey(err error) (string, bool) {
	if err == nil {
		return "", false
	}
	return strings.CutPrefix(err.Error(), "no such key: ")
}
