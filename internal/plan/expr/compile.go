package expr

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/interpreter"
)

// compiler rewrites CEL's syntax tree so that numbers are decimals and calls are metered, and
// leaves fields, logic and loops to cel-go's interpreter.
type compiler struct {
	ast.ExprFactory
	source    []rune
	positions *ast.SourceInfo
	variables []string

	lastID     int64
	references map[int64]*ast.ReferenceInfo
	nodes      map[int64]nodeMaker
	uses       map[string]*usage
	slots      int
	// weight is the cost of what has been rewritten and is not charged for as it runs.
	weight int
	err    error
}

// nodeMaker builds one of this package's nodes around its planned arguments.
type nodeMaker func(id int64, args []interpreter.InterpretableV2) interpreter.InterpretableV2

func compile(source string, variables []string) (*Expr, error) {
	switch {
	case len(source) > MaxLength:
		return nil, fmt.Errorf("the expression is longer than %d bytes", MaxLength)
	case strings.TrimSpace(source) == "":
		return nil, errors.New("the expression is empty")
	case !utf8.ValidString(source):
		return nil, errors.New("the expression is not valid UTF-8")
	}
	source = strings.Clone(source) // The cache must not keep alive a large text that this is part of.
	parsed, issues := base().Parse(maskNumerals(source))
	if issues.Err() != nil {
		return nil, syntaxError(source, issues.Errors()[0])
	}
	c := &compiler{
		ExprFactory: ast.NewExprFactory(), source: []rune(source), positions: parsed.NativeRep().SourceInfo(),
		variables: variables, references: map[int64]*ast.ReferenceInfo{}, nodes: map[int64]nodeMaker{}, uses: map[string]*usage{},
	}
	root := c.apply("", finish, c.rewrite(parsed.NativeRep().Expr(), place{}))
	if c.err != nil {
		return nil, c.err
	}
	// With references resolved, the interpreter does not try a.b as a name before it tries a.
	tree := ast.NewCheckedAST(ast.NewAST(root, nil), map[int64]*types.Type{}, c.references)
	program, err := base().PlanProgram(tree, cel.CustomDecoratorV2(c.substitute))
	if err != nil {
		return nil, reword(err)
	}
	return &Expr{source: source, program: program, uses: c.uses, slots: c.slots}, nil
}

func (c *compiler) id() int64 {
	c.lastID++
	c.weight++
	return c.lastID
}

// fail keeps the first error, and returns a node to stand for the faulty one.
func (c *compiler) fail(err error) ast.Expr {
	if c.err == nil {
		c.err = err
	}
	return c.NewUnspecifiedExpr(c.id())
}

// placeholder is a call that substitute will replace.
func (c *compiler) placeholder(maker nodeMaker, args ...ast.Expr) ast.Expr {
	id := c.id()
	c.nodes[id] = maker
	return c.NewCall(id, "@node", args...)
}

func (c *compiler) substitute(planned interpreter.InterpretableV2) (interpreter.InterpretableV2, error) {
	if node, ok := planned.(interpreter.InterpretableCall); ok && c.nodes[node.ID()] != nil {
		return c.nodes[node.ID()](node.ID(), node.Args()), nil
	}
	return planned, nil
}

func (c *compiler) apply(name string, do operation, args ...ast.Expr) ast.Expr {
	return c.placeholder(func(id int64, args []interpreter.InterpretableV2) interpreter.InterpretableV2 {
		return &call{id: id, name: name, do: do, args: args}
	}, args...)
}
