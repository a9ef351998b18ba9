package plan

import (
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
}

var errNotCompiled = errors.New("it was not made by Parse or Literal")

// Expand returns the arguments of each of the step's calls: one, or one for each item of for_each.
// The caller may change these maps, but not the lists and objects in them, which are shared with
// the plan and the scope. Errors have the code core.CodeStepFailed.
func (s Step) Expand(scope Scope) ([]map[string]any, error) {
	calls, err := s.expand(scope)
	if err != nil {
		return nil, core.Errorf(core.CodeStepFailed, "step %q: %v", s.ID, err)
	}
	return calls, nil
}

func (s Step) expand(scope Scope) ([]map[string]any, error) {
	if s.compiled == nil {
		return nil, errNotCompiled
	}
	x := newExpansion(scope)
	items, err := x.items(s.compiled.forEach)
	if err != nil {
		return nil, fmt.Errorf("for_each: %w", err)
	}
	calls := make([]map[string]any, len(items))
	for i, item := range items {
		x.varying[varItem] = item
		args, err := s.compiled.args.fill(x)
		if err != nil && s.ForEach != "" {
			return nil, fmt.Errorf("item %d of %d: %w", i+1, len(items), err)
		} else if err != nil {
			return nil, err
		}
		calls[i] = args.(map[string]any)
	}
	return calls, nil
}

// expansion evaluates a step's expressions, and limits the work and output of them all.
type expansion struct {
	fixed, varying map[string]any
	bound          map[*expr.Expr]*expr.Bound
	cost           int64
	bytes          int
}

func newExpansion(scope Scope) *expansion {
	return &expansion{
		fixed:   map[string]any{varParams: scope.Params, varSteps: scope.Steps, varUser: scope.User, varNow: scope.Now},
		varying: map[string]any{},
		bound:   map[*expr.Expr]*expr.Bound{},
	}
}

func (x *expansion) items(forEach *expr.Expr) ([]any, error) {
	if forEach == nil {
		return []any{nil}, nil
	}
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
