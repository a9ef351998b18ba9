package expr

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"cel.dev/cel-go/common/ast"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
)

// Costs of what the interpreter does by itself, charged for each turn of a loop.
const (
	nodesPerUnit = 4
	listCost     = 2
	objectCost   = 16
)

var typeNames = map[string]ref.Val{
	"decimal": numberType, "double": numberType, "string": types.StringType, "bool": types.BoolType,
	"list": types.ListType, "map": types.MapType, "null_type": types.NullType,
}

// rewriteKind rewrites a node that is not to be reused.
func (c *compiler) rewriteKind(e ast.Expr, at place) ast.Expr {
	switch e.Kind() {
	case ast.LiteralKind:
		return c.literal(e)
	case ast.IdentKind:
		return c.name(e.AsIdent(), "", at)
	case ast.SelectKind:
		field := e.AsSelect().FieldName()
		operand := c.operand(e.AsSelect().Operand(), field, at)
		if e.AsSelect().IsTestOnly() {
			return c.NewPresenceTest(c.id(), operand, field)
		}
		return c.NewSelect(c.id(), operand, field)
	case ast.ListKind:
		return c.list(e.AsList(), at)
	case ast.MapKind:
		return c.object(e.AsMap(), at)
	case ast.CallKind:
		return c.call(e.AsCall(), at)
	case ast.ComprehensionKind:
		return c.loop(e.AsComprehension(), at)
	}
	return c.fail(errors.New(`an object is written {"key": value}, with no name before it`))
}

func (c *compiler) rewriteAll(list []ast.Expr, at place) []ast.Expr {
	rewritten := make([]ast.Expr, len(list))
	for i, e := range list {
		rewritten[i] = c.rewrite(e, at)
	}
	return rewritten
}

func (c *compiler) literal(e ast.Expr) ast.Expr {
	var text string
	switch value := e.AsLiteral().(type) {
	case types.Int:
		text = strconv.FormatInt(int64(value), 10)
	case types.Uint:
		text = strconv.FormatUint(uint64(value), 10)
	case types.Double:
		span, _ := c.positions.GetOffsetRange(e.ID())
		found := signedNumeral.FindStringSubmatch(string(c.source[span.Start:]))
		if found == nil {
			return c.fail(errors.New("a minus sign must stand next to its number"))
		}
		text = found[1] + found[2]
	default:
		return c.NewLiteral(c.id(), value)
	}
	value, err := ParseDecimal(text)
	if err != nil {
		return c.fail(err)
	}
	if !json.Valid([]byte(text)) { // Such as .5
		text = ""
	}
	return c.NewLiteral(c.id(), &number{text: json.Number(text), value: value, parsed: true})
}

// operand rewrites the x of x.field.
func (c *compiler) operand(e ast.Expr, field string, at place) ast.Expr {
	if e.Kind() == ast.IdentKind {
		return c.name(e.AsIdent(), field, at)
	}
	return c.rewrite(e, at)
}

// name resolves an identifier, and notes which field of a variable is read, if one is named.
func (c *compiler) name(name, field string, at place) ast.Expr {
	switch {
	case slices.Contains(at.locals, name):
	case slices.Contains(c.variables, name):
		if c.uses[name] == nil {
			c.uses[name] = &usage{}
		}
		if used := c.uses[name]; field == "" {
			used.whole = true
		} else if !slices.Contains(used.fields, field) {
			used.fields = append(used.fields, field)
		}
	case typeNames[name] != nil:
		return c.NewLiteral(c.id(), typeNames[name])
	case len(c.variables) == 0:
		return c.fail(fmt.Errorf("unknown name %.60q", name))
	default:
		return c.fail(fmt.Errorf("unknown name %.60q; the variables are %s, and text goes in quotes", name, strings.Join(c.variables, ", ")))
	}
	id := c.id()
	c.references[id] = ast.NewIdentReference(name, nil)
	return c.NewIdent(id, name)
}

func (c *compiler) list(literal ast.ListExpr, at place) ast.Expr {
	c.weight += (listCost + literal.Size()) * nodesPerUnit
	items := c.rewriteAll(literal.Elements(), at)
	for _, i := range literal.OptionalIndices() {
		items[i] = c.apply("", optionalEntry, items[i])
	}
	return c.NewList(c.id(), items, literal.OptionalIndices())
}

func (c *compiler) object(literal ast.MapExpr, at place) ast.Expr {
	c.weight += (objectCost + literal.Size()) * nodesPerUnit
	entries := make([]ast.EntryExpr, literal.Size())
	for i, e := range literal.Entries() {
		entry := e.AsMapEntry()
		key, value := c.apply("", fieldName, c.rewrite(entry.Key(), at)), c.rewrite(entry.Value(), at)
		if entry.IsOptional() {
			value = c.apply("", optionalEntry, value)
		}
		entries[i] = c.NewMapEntry(c.id(), key, value, entry.IsOptional())
	}
	return c.NewMap(c.id(), entries)
}

func (c *compiler) loop(loop ast.ComprehensionExpr, at place) ast.Expr {
	over := c.apply("", loopRange, c.rewrite(loop.IterRange(), at))
	initial := c.rewrite(loop.AccuInit(), at)
	result := c.rewrite(loop.Result(), at.within(loop.AccuVar()))

	outside := c.weight
	inside := at.within(loop.AccuVar(), loop.IterVar())
	step, proceed := c.rewrite(loop.LoopStep(), inside), c.rewrite(loop.LoopCondition(), inside)
	turnCost := (c.weight - outside) / nodesPerUnit
	c.weight = outside

	metered := c.apply("", func(r *run, args []ref.Val) ref.Val {
		r.charge(turnCost)
		return args[0]
	}, proceed)
	return c.NewComprehension(c.id(), over, loop.IterVar(), loop.AccuVar(), initial, metered, step, result)
}
