package expression

import "cel.dev/cel-go/common/ast"

// editor changes a syntax tree in place.
type editor struct {
	ast.ExprFactory
	positions *ast.SourceInfo
	lastID    int64
}

func newEditor(syntax *ast.AST) *editor {
	return &editor{ExprFactory: ast.NewExprFactory(), positions: syntax.SourceInfo(), lastID: ast.MaxID(syntax)}
}

func (ed *editor) newID() int64 {
	ed.lastID++
	return ed.lastID
}

// wrap turns e into function(e, more...).
func (ed *editor) wrap(e ast.Expr, function string, more ...ast.Expr) {
	inner := ed.NewUnspecifiedExpr(ed.newID())
	inner.SetKindCase(e)
	if position, known := ed.positions.GetOffsetRange(e.ID()); known {
		ed.positions.SetOffsetRange(inner.ID(), position)
	}
	e.SetKindCase(ed.NewCall(e.ID(), function, append([]ast.Expr{inner}, more...)...))
}

// children lists the expressions directly inside e.
func children(e ast.Expr) (inside []ast.Expr) {
	switch e.Kind() {
	case ast.CallKind:
		if e.AsCall().IsMemberFunction() {
			inside = append(inside, e.AsCall().Target())
		}
		inside = append(inside, e.AsCall().Args()...)
	case ast.SelectKind:
		inside = append(inside, e.AsSelect().Operand())
	case ast.ListKind:
		inside = e.AsList().Elements()
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			inside = append(inside, entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		}
	case ast.StructKind:
		for _, field := range e.AsStruct().Fields() {
			inside = append(inside, field.AsStructField().Value())
		}
	case ast.ComprehensionKind:
		loop := e.AsComprehension()
		inside = append(inside, loop.IterRange(), loop.AccuInit(), loop.LoopCondition(), loop.LoopStep(), loop.Result())
	default:
	}
	return inside
}
