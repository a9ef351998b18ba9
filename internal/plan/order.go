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
			return fmt.Errorf("step %q: %w", step.ID, noStep(id))
		}
		if err := o.place(earlier, waiting); err != nil {
			return err
		}
	}
	o.placed[step.ID] = true
	o.ordered = append(o.ordered, step)
	return nil
}

func noStep(id string) error {
	return fmt.Errorf("there is no step %.64q in reach; one inside a group is seen only by those after it in that group", id)
}

// inSequence makes each of a group's steps follow the one before it. It returns what they read
// and what they wait for outside the group.
func inSequence(steps []Step) (reads, after []string) {
	earlier := map[string]bool{}
	outside := func(ids []string) []string {
		return slices.DeleteFunc(ids, func(id string) bool { return earlier[id] })
	}
	for i, step := range steps {
		reads, after = append(reads, outside(step.Reads())...), append(after, outside(step.After())...)
		if earlier[step.ID] = true; i > 0 {
			step.compiled.after = append(step.compiled.after, steps[i-1].ID)
		}
	}
	return reads, after
}
