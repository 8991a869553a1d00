package expression

import (
	"fmt"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
)

// Demands returns what the expression needs of single fields: each a.b == "text" and each bare name that "&&" joins at
// its top. whole says that it needs nothing else.
func (p *Program) Demands() (demands map[string]any, whole bool) {
	demands, whole = map[string]any{}, true
	for _, term := range conjuncts(p.syntax.Expr()) {
		path, value := demandOf(term)
		if path == "" || demands[path] != nil {
			whole = false
			continue
		}
		demands[path] = value
	}
	return demands, whole
}

// conjuncts lists the terms that "&&" joins at the top of e.
func conjuncts(e ast.Expr) (terms []ast.Expr) {
	if e.AsCall().FunctionName() != operators.LogicalAnd {
		return []ast.Expr{e}
	}
	for _, arg := range e.AsCall().Args() {
		terms = append(terms, conjuncts(arg)...)
	}
	return terms
}

// demandOf returns an empty path for a term that is neither a field nor its comparison with a text.
func demandOf(term ast.Expr) (path string, value any) {
	call := term.AsCall()
	if call.FunctionName() != operators.Equals {
		return pathOf(term), true
	}
	text, isText := call.Args()[1].AsLiteral().(types.String)
	if !isText {
		return "", nil
	}
	return pathOf(call.Args()[0]), string(text)
}

// pathOf spells a name or a chain of fields, such as a.b.c. It is empty for any other expression.
func pathOf(e ast.Expr) string {
	if e.Kind() != ast.SelectKind {
		return e.AsIdent()
	}
	selection := e.AsSelect()
	within := pathOf(selection.Operand())
	if within == "" || selection.IsTestOnly() {
		return ""
	}
	return within + "." + selection.FieldName()
}

// Fields returns the fields of a variable that the program names. all is true if it uses the variable in any other way.
func (p *Program) Fields(variable string) (fields []string, all bool) {
	for _, use := range ast.MatchDescendants(ast.NavigateAST(p.syntax), ast.KindMatcher(ast.IdentKind)) {
		if use.AsIdent() != variable {
			continue
		}
		parent, inside := use.Parent()
		switch {
		case inside && parent.Kind() == ast.SelectKind:
			fields = append(fields, parent.AsSelect().FieldName())
		case inside && parent.Kind() == ast.CallKind && parent.AsCall().FunctionName() == operators.OptSelect:
			fields = append(fields, fmt.Sprint(parent.AsCall().Args()[1].AsLiteral().Value()))
		default:
			all = true
		}
	}
	return fields, all
}
