package activities

import (
	"slices"
	"strings"

	"countersign/internal/core"
	"countersign/internal/plan"
)

// A frame is a list of steps being run: the plan's own, or a group's for one item.
type frame struct {
	id    string
	steps []plan.Step
	// parent and group are unset for the plan's own.
	parent *frame
	group  plan.Step
}

func (f *frame) idOf(step string) string {
	if f.parent == nil {
		return step
	}
	return f.id + "." + step
}

func (f *frame) inner(group plan.Step, item int) *frame {
	return &frame{id: core.FrameID(f.idOf(group.ID), item), steps: group.Body(), parent: f, group: group}
}

// find returns the step that a name means from inside the frame, and the frame that it is in.
func (f *frame) find(name string) (*frame, plan.Step) {
	if at := slices.IndexFunc(f.steps, func(s plan.Step) bool { return s.ID == name }); at >= 0 {
		return f, f.steps[at]
	}
	return f.parent.find(name)
}

// locate is find for a step's whole id, from the plan's own frame.
func (f *frame) locate(id string) (*frame, plan.Step) {
	first, rest, inGroup := strings.Cut(id, ".")
	name, _, _ := strings.Cut(first, "[")
	_, step := f.find(name)
	if !inGroup {
		return f, step
	}
	return (&frame{id: f.idOf(first), steps: step.Body(), parent: f, group: step}).locate(rest)
}

// contained reports whether a failure in the frame stops only one item of a group, and not the round.
func (f *frame) contained() bool {
	return f.parent != nil && (f.group.Continues() || f.parent.contained())
}
