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
	"cel.dev/cel-go/common/overloads"
)

var declarations = sync.OnceValue(func() *checker.Env {
	env := language().env
	declared := must(checker.NewEnv(env.Container, env.CELTypeProvider(), checker.CrossTypeNumericComparisons(true)))
	functions := slices.Collect(maps.Values(env.Functions()))
	functions = slices.DeleteFunc(functions, (*decls.FunctionDecl).IsDeclarationDisabled)
	return must(declared, errors.Join(declared.AddIdents(env.Variables()...), declared.AddFunctions(functions...)))
})

// Scope is the variables that an expression may name, with their types.
type Scope map[string]*cel.Type

// Vet finds unknown names and wrong types. With wantBool it also refuses an expression that cannot be true or false.
func (s Scope) Vet(source string, wantBool bool) error {
	syntax, err := parse(source)
	if err != nil {
		return err
	}
	newEditor(syntax).keepTypesSmall(syntax.Expr())
	env := language().env
	declared := must(checker.NewEnv(env.Container, env.CELTypeProvider(),
		checker.CrossTypeNumericComparisons(true), checker.ValidatedDeclarations(declarations())))
	for name, kind := range s.neededBy(syntax) {
		if declared.AddIdents(decls.NewVariable(name, kind)) != nil {
			return fmt.Errorf("%q is a name that CEL keeps for itself", name)
		}
	}
	checked, problems := checker.Check(syntax, common.NewTextSource(source), declared)
	if len(problems.GetErrors()) > 0 {
		return describe(problems.GetErrors())
	}
	result := checked.GetType(checked.Expr().ID())
	if wantBool && result != cel.BoolType && result != cel.DynType {
		return errors.New("it gives a " + result.String() + ", where true or false is needed")
	}
	return nil
}

// neededBy leaves the unused names out of a large scope, or vetting a policy of many definitions would be quadratic.
func (s Scope) neededBy(syntax *ast.AST) Scope {
	const smallScope = 100
	if len(s) <= smallScope {
		return s
	}
	needed := Scope{}
	ast.PostOrderVisit(syntax.Expr(), ast.NewExprVisitor(func(e ast.Expr) {
		name := strings.TrimPrefix(pathOf(e), ".")
		if kind, known := s[name]; known {
			needed[name] = kind
		}
	}))
	return needed
}

const (
	// maxTypedHeight is the height of the tallest list or map whose type is checked.
	maxTypedHeight = 6
	// bindingOnly is the variable of the loop by which a macro such as optMap gives a value a name.
	bindingOnly = "#unused"
)

// keepTypesSmall hides the types that would keep the checker busy for hours, and returns the height of e. Through a
// loop's variable, a type can double at every step of a chain such as .map(x, {x: x}). A mistake that this hides
// is found when the expression runs.
func (ed *editor) keepTypesSmall(e ast.Expr) (height int) {
	for _, child := range children(e) {
		height = max(height, 1+ed.keepTypesSmall(child))
	}
	if e.Kind() == ast.ComprehensionKind {
		source := e.AsComprehension().IterRange()
		if e.AsComprehension().IterVar() == bindingOnly {
			source = e.AsComprehension().AccuInit()
		}
		if !hasPlainType(source) {
			ed.wrap(source, overloads.TypeConvertDyn)
		}
	}
	if height > maxTypedHeight && nestsTypes(e) {
		ed.wrap(e, overloads.TypeConvertDyn)
	}
	return height
}

// nestsTypes reports whether the type of e holds the types of its parts.
func nestsTypes(e ast.Expr) bool {
	if e.Kind() == ast.CallKind {
		return slices.Contains([]string{"of", "ofNonZeroValue", overloads.TypeConvertType}, e.AsCall().FunctionName())
	}
	return e.Kind() == ast.ListKind || e.Kind() == ast.MapKind
}

// hasPlainType is true of a name, a literal and a list of literals.
func hasPlainType(e ast.Expr) bool {
	if e.Kind() != ast.ListKind {
		return e.Kind() == ast.IdentKind || e.Kind() == ast.LiteralKind
	}
	items := e.AsList().Elements()
	isComputed := func(item ast.Expr) bool { return item.Kind() != ast.LiteralKind }
	return len(items) > 0 && !slices.ContainsFunc(items, isComputed)
}
