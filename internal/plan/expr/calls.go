package expr

import (
	"fmt"
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"

	"countersign/internal/core"
)

// call rewrites a call or an operator. x.f(y) and f(x, y) are the same.
func (c *compiler) call(e ast.CallExpr, at place) ast.Expr {
	name, args := c.callee(e, at)
	switch name {
	case operators.LogicalAnd, operators.LogicalOr, operators.Conditional, operators.NotStrictlyFalse:
		return c.NewCall(c.id(), name, c.rewriteAll(args, at)...)
	case operators.Index, operators.OptIndex, operators.OptSelect:
		return c.index(name, args[0], args[1], at)
	case "or", "orValue":
		if len(args) != 2 {
			return c.fail(fmt.Errorf("%s() is written x.?field.%[1]s(fallback)", name))
		}
		return c.NewCall(c.id(), name, c.rewriteAll(args, at)...)
	case "optional.none":
		if len(args) == 0 {
			return c.NewLiteral(c.id(), types.OptionalNone)
		}
	case operators.Add:
		// The interpreter appends in place only if map and filter keep the shape that it knows.
		if args[0].AsIdent() == c.AccuIdentName() && args[1].Kind() == ast.ListKind {
			return c.NewCall(c.id(), name, c.rewriteAll(args, at)...)
		}
	}
	f, known := functions()[name]
	switch {
	case !known:
		return c.fail(fmt.Errorf("unknown function %.60q, or the wrong number of arguments for it", name))
	case len(args) < f.least || len(args) > f.most:
		return c.fail(fmt.Errorf("%s cannot take %s", spelling(name), core.Count(len(e.Args()), "argument")))
	case name == operators.In:
		return c.apply(name, f.do, c.rewrite(args[0], at), c.prepared(index, args[1], at, false))
	case name == "matches":
		return c.apply(name, f.do, c.rewrite(args[0], at), c.prepared(compilePattern, args[1], at, true))
	}
	return c.apply(name, f.do, c.rewriteAll(args, at)...)
}

// callee tells lists.range(n), a function with a dot in its name, from a call on a value.
func (c *compiler) callee(e ast.CallExpr, at place) (name string, args []ast.Expr) {
	if !e.IsMemberFunction() {
		return e.FunctionName(), e.Args()
	}
	qualified := e.Target().AsIdent() + "." + e.FunctionName()
	if _, known := functions()[qualified]; known && !slices.Contains(at.locals, e.Target().AsIdent()) {
		return qualified, e.Args()
	}
	return e.FunctionName(), append([]ast.Expr{e.Target()}, e.Args()...)
}

func (c *compiler) index(operator string, operand, key ast.Expr, at place) ast.Expr {
	if field, ok := key.AsLiteral().(types.String); ok {
		return c.NewCall(c.id(), operator, c.operand(operand, string(field), at), c.rewrite(key, at))
	}
	return c.NewCall(c.id(), operator, c.rewrite(operand, at), c.apply("", subscript, c.rewrite(key, at)))
}
