package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"countersign/internal/core"
	"countersign/internal/plan/expr"
)

// Scope is what a step's expressions can read. Values are those of core.Decode.
type Scope struct {
	Params map[string]any
	// Steps holds the value of at least each step in Reads.
	Steps map[string]any
	User  map[string]any
	Now   time.Time
	// Item is that of the group around the step.
	Item any
	// Meter, if set, makes several steps share the limits of one.
	Meter *Meter
}

// Meter adds up the work and the output of expressions.
type Meter struct {
	cost  int64
	bytes int
}

// Filled is a step made concrete for one item. A step with no for_each has one.
type Filled struct {
	Item any
	// Args, Show, Undo and Recheck are a tool step's. Undo is nil if it waits for the result.
	// The caller may change these maps, but not the lists and objects in them, which are shared.
	Args, Show, Undo, Recheck map[string]any
	// Value is that of a value or guard, or the text of a sleep, ask or input.
	Value any
}

var errNotCompiled = errors.New("it was not made by Parse or Literal")

// Fill makes the step concrete for each item that `when` keeps, and returns the others too.
// Errors have the code core.CodeStepFailed.
func (s Step) Fill(scope Scope) (kept []Filled, leftOut []any, err error) {
	if s.compiled == nil {
		return nil, nil, s.Failure(errNotCompiled)
	}
	x := newExpansion(scope)
	items := []any{scope.Item}
	if s.compiled.forEach != nil {
		if items, err = x.items(s.compiled.forEach); err != nil {
			return nil, nil, s.Failure(fmt.Errorf("for_each: %w", err))
		}
	}
	for i, item := range items {
		switch filled, wanted, err := s.compiled.fill(x, item); {
		case err != nil && s.ForEach != "":
			return nil, nil, s.Failure(fmt.Errorf("item %d of %d: %w", i+1, len(items), err))
		case err != nil:
			return nil, nil, s.Failure(err)
		case wanted:
			kept = append(kept, filled)
		default:
			leftOut = append(leftOut, item)
		}
	}
	return kept, leftOut, nil
}

// Failure names the step in an error. It returns nil for nil.
func (s Step) Failure(err error) error {
	if err == nil {
		return nil
	}
	return core.Errorf(core.CodeStepFailed, "step %q: %v", s.ID, err)
}

func (c *compiledStep) fill(x *expansion, item any) (filled Filled, wanted bool, err error) {
	x.varying[varItem], filled.Item = item, item
	if c.when != nil {
		if wanted, err = x.condition("when", c.when); !wanted {
			return filled, false, err
		}
	}
	if c.value != nil {
		filled.Value, err = c.value.fill(x)
		return filled, true, err
	}
	part := func(o object) (values map[string]any) {
		if o != nil && err == nil {
			values, err = o.values(x)
		}
		return values
	}
	filled.Args, filled.Show, filled.Recheck = part(c.args), part(c.show), part(c.recheck)
	if x.varying[varArgs], x.varying[varShow] = filled.Args, filled.Show; !c.lateUndo {
		filled.Undo = part(c.undo)
	}
	return filled, true, err
}

// expansion evaluates a step's expressions, and limits the work and output of them all.
type expansion struct {
	*Meter
	fixed, varying map[string]any
	bound          map[*expr.Expr]*expr.Bound
}

func newExpansion(scope Scope) *expansion {
	return &expansion{
		Meter:   cmp.Or(scope.Meter, &Meter{}),
		fixed:   map[string]any{varParams: scope.Params, varSteps: scope.Steps, varUser: scope.User, varNow: scope.Now},
		varying: map[string]any{varItem: scope.Item},
		bound:   map[*expr.Expr]*expr.Bound{},
	}
}

func (x *expansion) condition(key string, e *expr.Expr) (bool, error) {
	value, err := x.evaluate(e)
	met, isBool := value.(bool)
	if err == nil && !isBool {
		err = inExpression(e.String(), fmt.Errorf("it gives %s, not true or false", expr.KindOf(value)))
	}
	if err != nil {
		return false, fmt.Errorf("%s: %w", key, err)
	}
	return met, nil
}

func (x *expansion) items(forEach *expr.Expr) ([]any, error) {
	value, err := x.evaluate(forEach)
	if err != nil {
		return nil, err
	}
	items, ok := value.([]any)
	switch {
	case !ok:
		return nil, inExpression(forEach.String(), fmt.Errorf("it gives %s, not a list", expr.KindOf(value)))
	case len(items) > MaxItems:
		return nil, fmt.Errorf("it gives %d items, and the limit is %d", len(items), MaxItems)
	}
	return items, nil
}

func (x *expansion) evaluate(e *expr.Expr) (any, error) {
	bound := x.bound[e]
	if bound == nil {
		bound = e.Bind(x.fixed)
		x.bound[e] = bound
	}
	before := bound.Spent()
	value, err := bound.Eval(x.varying)
	if x.cost += bound.Spent() - before; err == nil && x.cost > MaxStepCost {
		err = fmt.Errorf("the step does too much work (the limit is %d operations); avoid a loop for each item", MaxStepCost)
	}
	if err != nil {
		return nil, inExpression(e.String(), err)
	}
	return value, nil
}

// What a value counts for besides its text. These are nearer its size in memory than in JSON, so
// that many small values cannot take far more than the limit says.
const (
	valueBytes  = 8
	objectBytes = 128
)

// count adds a value to the size of the step's arguments.
func (x *expansion) count(value any) error {
	if x.bytes += sizeOf(value); x.bytes > MaxExpandedBytes {
		return fmt.Errorf("the step's arguments come to more than %d MiB", MaxExpandedBytes>>20)
	}
	return nil
}

func sizeOf(value any) int {
	size := valueBytes
	switch v := value.(type) {
	case string:
		size += len(v)
	case json.Number:
		size += len(v)
	case []any:
		for _, item := range v {
			size += sizeOf(item)
		}
	case map[string]any:
		size += objectBytes
		for name, field := range v {
			size += len(name) + sizeOf(field)
		}
	}
	return size
}
