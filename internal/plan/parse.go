package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"countersign/internal/core"
	"countersign/internal/plan/expr"
)

// Parse reads a plan, and checks all that does not depend on its tools. Steps keep their order,
// except that each comes after those it waits for. Errors have the code core.CodeInvalidPlan.
func Parse(data []byte) (*Plan, error) {
	steps, err := parse(data)
	if err != nil {
		return nil, core.Errorf(core.CodeInvalidPlan, "%v", err)
	}
	return &Plan{Steps: steps}, nil
}

func parse(data []byte) ([]Step, error) {
	if len(data) > MaxBytes {
		return nil, fmt.Errorf("the plan is larger than %d MiB", MaxBytes>>20)
	}
	document, err := decodeStrictly(data)
	if err != nil {
		return nil, fmt.Errorf("the plan cannot be read: %w", err)
	}
	fields, ok := document.(map[string]any)
	if !ok {
		return nil, fmt.Errorf(`a plan is an object such as {"steps": [...]}, not %s`, expr.KindOf(document))
	}
	for _, key := range slices.Sorted(maps.Keys(fields)) {
		if key != "steps" {
			return nil, fmt.Errorf(`unknown key %.64q; a plan has only "steps"`, key)
		}
	}
	return new(parser).steps(fields["steps"])
}

// parser holds what is limited across a whole plan.
type parser struct {
	expressions, expressionBytes int
}

func (p *parser) steps(value any) ([]Step, error) {
	list, _ := value.([]any)
	switch {
	case len(list) == 0:
		return nil, errors.New(`"steps" must be a list of at least one step`)
	case len(list) > MaxSteps:
		return nil, fmt.Errorf("the plan has %d steps, and the limit is %d; use for_each to repeat a call", len(list), MaxSteps)
	}
	steps := make([]Step, len(list))
	for i, written := range list {
		step := &steps[i]
		err := readStep(step, written)
		if err == nil {
			step.compiled, err = p.compile(step)
		}
		if err != nil && step.ID == "" {
			return nil, fmt.Errorf("steps[%d]: %w", i, err)
		} else if err != nil {
			return nil, fmt.Errorf("step %q: %w", step.ID, err)
		}
	}
	return inOrder(steps)
}
