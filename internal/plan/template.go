package plan

import (
	"fmt"
	"strings"

	"countersign/internal/plan/expr"
)

// template is a JSON value that may hold expressions.
type template interface {
	fill(x *expansion) (any, error)
	// known is the value with unknown{} wherever an expression has a part in it.
	known() any
}

// unknown stands for a value that only running the plan will give.
type unknown struct{}

// constant holds no expression. Every call shares its value.
type constant struct{ value any }

func (c constant) known() any                     { return c.value }
func (c constant) fill(x *expansion) (any, error) { return c.value, x.count(c.value) }

func varies(t template) bool {
	_, fixed := t.(constant)
	return !fixed
}

// hole is one {{ }}.
type hole struct {
	expression *expr.Expr
	location   string
}

func (h hole) known() any { return unknown{} }

func (h hole) fill(x *expansion) (any, error) {
	value, err := x.evaluate(h.expression)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", h.location, err)
	}
	return value, x.count(value)
}

// text is a string of several parts.
type text []template

func (t text) known() any { return unknown{} }

func (t text) fill(x *expansion) (any, error) {
	var out strings.Builder
	for _, part := range t {
		value, err := part.fill(x)
		if err != nil {
			return nil, err
		}
		written, err := expr.Text(value)
		if err != nil {
			return nil, err
		}
		out.WriteString(written)
	}
	return out.String(), nil
}

type list []template

func (l list) known() any {
	items := make([]any, len(l))
	for i, item := range l {
		items[i] = item.known()
	}
	return items
}

func (l list) fill(x *expansion) (_ any, err error) {
	items := make([]any, len(l))
	for i, item := range l {
		if items[i], err = item.fill(x); err != nil {
			return nil, err
		}
	}
	return items, x.count(nil)
}

// object keeps its fields in order, so that the first error is always the same one.
type object []field

type field struct {
	name  string
	value template
}

func literalObject(values map[string]any) object {
	fields := make(object, 0, len(values))
	for name, value := range values {
		fields = append(fields, field{name, constant{value}})
	}
	return fields
}

func (o object) known() any {
	values := make(map[string]any, len(o))
	for _, f := range o {
		values[f.name] = f.value.known()
	}
	return values
}

func (o object) fill(x *expansion) (any, error) { return o.values(x) }

func (o object) values(x *expansion) (_ map[string]any, err error) {
	values := make(map[string]any, len(o))
	x.bytes += objectBytes
	for _, f := range o {
		x.bytes += len(f.name)
		if values[f.name], err = f.value.fill(x); err != nil {
			return nil, err
		}
	}
	return values, nil
}
