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

// Fields returns the fields of a variable that the program names. all is true if it uses the variable in any other way.
func (p *Program) Fields(variable string) (fields []string, all bool) {
	for _, use := range ast.MatchDescendants(ast.NavigateAST(p.syntax), ast.KindMatcher(ast.IdentKind)) {
		if use.AsIdent() != variable {
			continue
		}
		switch parent, inside := use.Parent(); {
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
