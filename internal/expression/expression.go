// Package expression compiles and runs CEL, with limits, for filters and policies.
package expression

import (
	"errors"
	"fmt"
	"strings"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/ext"
	"cel.dev/cel-go/parser"
)

// Limits of one expression.
const (
	MaxLength = 16 << 10
	MaxCost   = 5_000_000 // in CEL's units, about one for each operation
)

// Scope is the variables that expressions may name.
type Scope struct {
	env    *cel.Env
	parser *parser.Parser
}

// NewScope declares variables by name and type.
func NewScope(variables map[string]*cel.Type) (*Scope, error) {
	options := []cel.EnvOption{cel.OptionalTypes(), cel.CrossTypeNumericComparisons(true),
		ext.Strings(), ext.Lists(), ext.Sets(), ext.Math(), ext.TwoVarComprehensions(), ext.Regex()}
	for name, kind := range variables {
		options = append(options, cel.Variable(name, kind))
	}
	env, err := cel.NewEnv(options...)
	if err != nil {
		return nil, err
	}
	// The default parser takes longer to warm up than a whole command takes to run.
	fast, err := parser.NewParser(parser.EnablePrattParser(true), parser.Macros(env.Macros()...),
		parser.EnableOptionalSyntax(true), parser.ExpressionSizeCodePointLimit(MaxLength), parser.MaxRecursionDepth(64))
	return &Scope{env: env, parser: fast}, err
}

// Vet finds unknown names and wrong types. With wantBool it also refuses an expression that cannot be true or false.
func (s *Scope) Vet(source string, wantBool bool) error {
	checked, issues := s.env.Compile(source)
	if issues.Err() != nil {
		return describe(issues.Errors())
	}
	if result := checked.OutputType(); wantBool && result != cel.BoolType && result != cel.DynType {
		return errors.New("it gives a " + result.String() + ", where true or false is needed")
	}
	return nil
}

// Program is a compiled expression. Many goroutines may run it at once.
type Program struct {
	Syntax  *ast.AST
	program cel.Program
}

// Compile checks only the syntax.
func (s *Scope) Compile(source string) (*Program, error) {
	syntax, problems := s.parser.Parse(common.NewTextSource(source))
	if len(problems.GetErrors()) > 0 {
		return nil, describe(problems.GetErrors())
	}
	program, err := s.env.PlanProgram(syntax, cel.CostLimit(MaxCost))
	return &Program{Syntax: syntax, program: program}, err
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

// Eval runs the program.
func (p *Program) Eval(variables Variables) (ref.Val, error) {
	value, _, err := p.program.Eval(variables)
	return value, err
}

// Holds runs a program that must give true or false.
func (p *Program) Holds(variables Variables) (bool, error) {
	value, err := p.Eval(variables)
	if err != nil {
		return false, err
	}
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
