package plan

import (
	"fmt"
	"slices"
	"strings"

	"countersign/internal/core"
)

// inOrder moves each step after those that it waits for, and otherwise keeps the written order.
func inOrder(steps []Step) ([]Step, error) {
	o := orderer{byID: map[string]Step{}, placed: map[string]bool{}}
	for _, step := range steps {
		if _, taken := o.byID[step.ID]; taken {
			return nil, fmt.Errorf("step %q: another step has this id", step.ID)
		}
		o.byID[step.ID] = step
	}
	for _, step := range steps {
		if err := o.place(step, nil); err != nil {
			return nil, err
		}
	}
	return o.ordered, nil
}

type orderer struct {
	byID    map[string]Step
	placed  map[string]bool
	ordered []Step
}

// place adds a step after all that it waits for. waiting is the chain of steps that led to it.
func (o *orderer) place(step Step, waiting []string) error {
	if o.placed[step.ID] {
		return nil
	}
	if start := slices.Index(waiting, step.ID); start >= 0 {
		cycle := strings.Join(append(waiting[start:], step.ID), " -> ")
		return fmt.Errorf("step %q: it waits for itself: %s", step.ID, core.Shorten(cycle, 300))
	}
	waiting = append(waiting, step.ID)
	for _, id := range step.After() {
		earlier, ok := o.byID[id]
		if !ok {
			return fmt.Errorf("step %q: there is no step %.64q", step.ID, id)
		}
		if err := o.place(earlier, waiting); err != nil {
			return err
		}
	}
	o.placed[step.ID] = true
	o.ordered = append(o.ordered, step)
	return nil
}
