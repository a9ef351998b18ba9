package plan

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	lru "github.com/hashicorp/golang-lru/v2"

	"countersign/internal/core"
	"countersign/internal/plan/expr"
)

// Parse reads a plan, and checks all that does not depend on its tools. Steps keep their order,
// except that each comes after those it waits for. Errors have the code core.CodeInvalidPlan.
func Parse(data []byte) (*Plan, error) {
	if parsed, seen := recent.Get(string(data)); seen {
		return parsed, nil
	}
	parsed, err := parse(data)
	if err != nil {
		return nil, core.Errorf(core.CodeInvalidPlan, "%v", err)
	}
	if len(data) <= maxRecentBytes {
		recent.Add(string(data), parsed)
	}
	return parsed, nil
}

// recent holds small plans by their text, as each task of a skill has the same.
var recent, _ = lru.New[string, *Plan](256)

const maxRecentBytes = 16 << 10

func parse(data []byte) (*Plan, error) {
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
		if key != "steps" && key != "answer" {
			return nil, fmt.Errorf(`unknown key %.64q; a plan has only "steps" and "answer"`, key)
		}
	}
	p, parsed := &parser{ids: map[string]bool{}}, &Plan{}
	if parsed.Steps, err = p.steps(fields["steps"], place{}); err != nil {
		return nil, err
	}
	if parsed.Steps, err = inOrder(parsed.Steps); err != nil || fields["answer"] == nil {
		return parsed, err
	}
	if err := p.answer(parsed, fields["answer"]); err != nil {
		return nil, fmt.Errorf("answer: %w", err)
	}
	return parsed, nil
}

// parser holds what is limited across a whole plan.
type parser struct {
	expressions, expressionBytes int
	ids                          map[string]bool
}

// place is where in a plan some steps stand.
type place struct {
	depth   int
	hasItem bool
}

// stepError names its step, so the groups around it need not.
type stepError struct{ error }

func (p *parser) steps(value any, at place) ([]Step, error) {
	list, _ := value.([]any)
	switch {
	case len(list) == 0:
		return nil, errors.New(`"steps" must be a list of at least one step`)
	case len(p.ids)+len(list) > MaxSteps:
		return nil, fmt.Errorf("the plan has %d steps or more, and the limit is %d; use for_each to repeat a call", len(p.ids)+len(list), MaxSteps)
	case at.depth > MaxGroupDepth:
		return nil, fmt.Errorf("groups may nest %d deep", MaxGroupDepth)
	}
	steps := make([]Step, len(list))
	for i, written := range list {
		step := &steps[i]
		switch err := p.step(step, written, at); {
		case err == nil:
		case errors.As(err, new(stepError)):
			return nil, err
		case step.ID == "":
			return nil, fmt.Errorf("steps[%d]: %w", i, err)
		default:
			return nil, stepError{fmt.Errorf("step %q: %w", step.ID, err)}
		}
	}
	return steps, nil
}

func (p *parser) step(step *Step, written any, at place) (err error) {
	if err := readStep(step, written); err != nil {
		return err
	}
	if p.ids[step.ID] {
		return errors.New("another step has this id")
	}
	p.ids[step.ID] = true
	if inner := written.(map[string]any)["steps"]; inner != nil {
		if step.Steps, err = p.steps(inner, place{at.depth + 1, at.hasItem || step.ForEach != ""}); err != nil {
			return err
		}
	}
	return p.compile(step, at.hasItem)
}

func (p *parser) answer(parsed *Plan, written any) (err error) {
	if err := assign(&parsed.Answer, written); err != nil {
		return err
	}
	c := stepCompiler{parser: p}
	if parsed.answer, err = c.text(parsed.Answer, func() string { return "answer" }); err != nil {
		return err
	}
	parsed.answerReads = core.SortedSet(c.reads)
	for _, id := range parsed.answerReads {
		if !slices.ContainsFunc(parsed.Steps, func(s Step) bool { return s.ID == id }) {
			return noStep(id)
		}
	}
	return nil
}
