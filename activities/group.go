package activities

import (
	"fmt"
	"reflect"
	"slices"

	"countersign/internal/core"
	"countersign/internal/plan"
	"countersign/internal/store"
)

// addFrames gives a group a frame for each item.
func (r *round) addFrames(s *step, items []plan.Filled) (fault error) {
	progress := &r.tx.Task.Progress
	runs := len(items) * len(s.Body())
	if progress.Steps+runs > plan.MaxStepRuns {
		return s.Failure(fmt.Errorf("its groups would run more than %d steps in all; a tool step with its own for_each takes longer lists", plan.MaxStepRuns))
	}
	progress.Steps += runs
	for i, filled := range items {
		id := core.FrameID(s.id, i+1)
		item, _ := core.Encode(filled.Item)
		r.put(core.Step{ID: id}, store.StepData{Value: item})
		r.loaded[id], r.values.known[id] = true, filled.Item
	}
	return nil
}

// moveGroup goes through a group's items twice. The first pass makes the reads that its writes
// refer to and works out those writes, for one request to show. The second runs each item in its turn.
func (r *round) moveGroup(s *step) (live bool, err error) {
	before, state := s.row.Step, &s.row.State
	defer func() {
		if !reflect.DeepEqual(before, s.row.Step) {
			r.save(s.row)
		}
	}()
	if ahead, writes := r.lookAhead(s.Body()); writes && !state.Prepared {
		if ahead > 0 && !s.turn && state.Open == nil {
			return false, nil
		}
		if err := r.pass(s, max(s.Width(), plan.DefaultConcurrency), ahead); err != nil || state.Open != nil || r.stopped(s.frame) {
			return state.Open != nil, err
		}
		state.Prepared, state.Begun = true, 0
	}
	if !s.turn && state.Open == nil {
		return false, nil
	}
	err = r.pass(s, s.Width(), len(s.Body()))
	s.row.Over = state.Open == nil && state.Begun == state.Items
	return state.Open != nil, err
}

// pass walks the open frames, and opens more while there is room. In each, the first few steps may have their turn.
func (r *round) pass(s *step, width, first int) error {
	state := &s.row.State
	waiting := state.Open
	for state.Open = nil; ; waiting = waiting[1:] {
		if len(waiting) == 0 {
			if len(state.Open) >= width || state.Begun == state.Items || r.stopped(s.frame) {
				return nil
			}
			state.Begun++
			waiting = []int{state.Begun}
		}
		f := s.frame.inner(s.Step, waiting[0])
		seen, err := r.walk(f, first)
		running := first == len(f.steps)
		if err == nil && running && !seen.live && !r.again && r.rows[f.id].State.Broken && !r.stopped(s.frame) {
			seen.live, err = r.unwind(f.id + ".")
		}
		switch {
		case err != nil:
			return err
		case seen.live || r.again: // What was loaded of it may be stale, so it stays open for the next look.
			state.Open = append(state.Open, waiting[0])
		case running && !seen.whole:
			state.Failed++
		}
	}
}

// lookAhead says whether a group's steps change anything, and how many at their start only
// read and lead up to a value that such a step needs.
func (r *round) lookAhead(steps []plan.Step) (ahead int, writes bool) {
	pure := slices.IndexFunc(steps, func(s plan.Step) bool { return !r.onlyLooks(s) })
	for inner := range plan.All(steps) {
		writes = writes || inner.Kind() == plan.KindTool && !r.reads(inner.Tool)
	}
	for _, later := range steps[max(pure, 0):] {
		for at, earlier := range steps[:max(pure, 0)] {
			if !r.onlyLooks(later) && slices.Contains(later.Reads(), earlier.ID) {
				ahead = max(ahead, at+1)
			}
		}
	}
	// Values need no turn, so a group that starts with nothing else need not wait for its own.
	if !slices.ContainsFunc(steps[:ahead], func(s plan.Step) bool { return s.Kind() != plan.KindValue }) {
		ahead = 0
	}
	return ahead, writes
}

// onlyLooks reports whether a step neither changes anything nor waits for anything to change.
func (r *round) onlyLooks(s plan.Step) bool {
	for inner := range plan.All([]plan.Step{s}) {
		if kind := inner.Kind(); kind == plan.KindSleep || kind == plan.KindInput || kind == plan.KindTool && (inner.Until != "" || !r.reads(inner.Tool)) {
			return false
		}
	}
	return true
}

func (r *round) reads(name string) bool {
	tool := resolve(r.gate.Catalog, name)
	return tool != nil && tool.Risk == core.RiskRead
}
