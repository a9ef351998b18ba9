package expr

import (
	"slices"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/interpreter"
)

// place is where a node stands in the expression.
type place struct {
	// locals are the loop variables in scope.
	locals []string
	// covered is set inside a reused part that runs this node once, and reads is what that part reads.
	covered bool
	reads   []string
}

func (p place) within(locals ...string) place {
	return place{locals: slices.Concat(p.locals, locals)}
}

// rewrite rewrites any node, and has a loop or a call that reads no loop variable computed once.
func (c *compiler) rewrite(e ast.Expr, at place) ast.Expr {
	if worthReusing(e) {
		reads, invariant := c.reads(e, at)
		if invariant && (!at.covered || !slices.Equal(reads, at.reads)) {
			return c.reuse(reads, at, func(at place) ast.Expr { return c.rewriteKind(e, at) })
		}
	}
	return c.rewriteKind(e, at)
}

// prepared applies an operation that pays off when its result is used many times. One that is not
// needed is left out where that cannot happen.
func (c *compiler) prepared(do operation, e ast.Expr, at place, needed bool) ast.Expr {
	build := func(at place) ast.Expr { return c.apply("", do, c.rewrite(e, at)) }
	switch reads, invariant := c.reads(e, at); {
	case invariant:
		return c.reuse(reads, at, build)
	case needed:
		return build(at)
	}
	return c.rewrite(e, at)
}

func (c *compiler) reuse(reads []string, at place, build func(place) ast.Expr) ast.Expr {
	slot, weight := c.slots, c.weight
	c.slots++
	inner := build(place{locals: at.locals, covered: true, reads: reads})
	c.weight = weight
	return c.placeholder(func(id int64, args []interpreter.InterpretableV2) interpreter.InterpretableV2 {
		return &reused{id: id, slot: slot, reads: reads, inner: args[0]}
	}, inner)
}

// worthReusing picks out what may take time: loops, named functions, and + (of lists).
func worthReusing(e ast.Expr) bool {
	if e.Kind() != ast.CallKind {
		return e.Kind() == ast.ComprehensionKind
	}
	name := e.AsCall().FunctionName()
	_, isOperator := operators.FindReverse(name)
	return !isOperator || name == operators.Add
}

// reads returns the variables that e reads, and whether it reads none of the loop variables around it.
func (c *compiler) reads(e ast.Expr, at place) (variables []string, invariant bool) {
	free := map[string]bool{}
	collectFree(e, nil, free)
	for _, name := range c.variables {
		if free[name] {
			variables = append(variables, name)
		}
	}
	return variables, !slices.ContainsFunc(at.locals, func(name string) bool { return free[name] })
}

// collectFree gathers the names in e that no loop within e declares.
func collectFree(e ast.Expr, declared []string, free map[string]bool) {
	var children []ast.Expr
	switch e.Kind() {
	case ast.IdentKind:
		if !slices.Contains(declared, e.AsIdent()) {
			free[e.AsIdent()] = true
		}
	case ast.SelectKind:
		children = []ast.Expr{e.AsSelect().Operand()}
	case ast.CallKind:
		children = append([]ast.Expr{e.AsCall().Target()}, e.AsCall().Args()...)
	case ast.ListKind:
		children = e.AsList().Elements()
	case ast.MapKind:
		for _, entry := range e.AsMap().Entries() {
			children = append(children, entry.AsMapEntry().Key(), entry.AsMapEntry().Value())
		}
	case ast.ComprehensionKind:
		loop := e.AsComprehension()
		children = []ast.Expr{loop.IterRange(), loop.AccuInit()}
		inResult := append(slices.Clip(declared), loop.AccuVar())
		inTurn := append(slices.Clip(inResult), loop.IterVar())
		collectFree(loop.Result(), inResult, free)
		collectFree(loop.LoopCondition(), inTurn, free)
		collectFree(loop.LoopStep(), inTurn, free)
	}
	for _, child := range children {
		collectFree(child, declared, free)
	}
}
