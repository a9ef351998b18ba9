package activities

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"countersign/internal/core"
	"countersign/internal/plan"
	"countersign/internal/store"
)

// Bounds on what is kept of the items that `when` leaves out. All of them are counted.
const (
	maxLeftOut      = 1000
	maxLeftOutBytes = 300
)

// begin fills in a step whose references are all known. That is stored once, so it never comes out differently.
func (r *round) begin(s *step) error {
	kind := s.Kind()
	waits := kind == plan.KindSleep || kind == plan.KindInput
	if early := kind == plan.KindTool || kind == plan.KindGroup || kind == plan.KindValue; !early && !s.turn || waits && r.tx.Task.DryRun {
		return nil
	}
	scope, err := r.values.scope(s.frame, s.Reads())
	if err != nil {
		return err
	}
	scope.Meter = r.meter
	items, leftOut, fault := s.Fill(scope)
	record, data := core.Step{ID: s.id, Tool: s.Tool, LeftOut: len(leftOut)}, store.StepData{LeftOut: r.describeLeftOut(s, leftOut)}
	var batches []batch
	switch {
	case fault != nil:
	case kind == plan.KindTool:
		record.Over = !s.Repeats()
		batches, fault = r.callsOf(s, items)
	case kind == plan.KindGroup:
		record.State.Items, fault = len(items), r.addFrames(s, items)
	case kind == plan.KindValue || kind == plan.KindGuard:
		record.Over = true
		data.Value, fault = r.compute(s, items)
	case len(items) > 0:
		data.Value, _ = core.Encode(items[0].Value)
		if kind == plan.KindSleep {
			wake, err := plan.WakeTime(items[0].Value.(string), r.tx.Now)
			record.State.Wake, fault = &wake, s.Failure(err)
		}
	}
	if fault != nil {
		r.fail(s, fault)
		return nil
	}
	if record.Over = record.Over || len(items) == 0; batches != nil {
		record.Tool = batches[0].tool
	}
	s.row = r.put(record, data)
	for _, b := range batches {
		if b.suffix != "" {
			r.put(core.Step{ID: s.id + b.suffix, Tool: b.tool, Over: true}, store.StepData{})
		}
		r.propose(r.rows[s.id+b.suffix], b.calls)
	}
	return nil
}

func (r *round) describeLeftOut(s *step, items []any) *core.LeftOut {
	if len(items) == 0 {
		return nil
	}
	left := &core.LeftOut{Step: s.id, When: s.When, Count: len(items), Items: []string{}}
	secrets := r.tx.Secrets()
	for _, item := range items[:min(len(items), maxLeftOut)] {
		if item != nil {
			encoded, _ := core.Encode(secrets.MaskValue(item))
			left.Items = append(left.Items, core.Shorten(string(encoded), maxLeftOutBytes))
		}
	}
	return left
}

func (r *round) compute(s *step, items []plan.Filled) (value json.RawMessage, fault error) {
	each := make([]any, len(items))
	for i, filled := range items {
		if each[i] = filled.Value; s.Kind() == plan.KindGuard && filled.Value != true {
			return nil, s.Failure(errors.New("its guard is not true: " + s.Guard))
		}
	}
	r.values.known[s.id] = shape(s.Step, each)
	return core.Encode(r.values.known[s.id])
}

// A batch is the calls of a step, or the undos or rechecks that go with them.
type batch struct {
	suffix, tool string
	calls        []*core.Call
}

// callsOf returns all of a step's calls, or a fault of the step and none. The batches are numbered in their order.
func (r *round) callsOf(s *step, items []plan.Filled) (batches []batch, fault error) {
	next := r.tx.Task.Progress.Calls + 1
	add := func(suffix, tool string, items []plan.Filled, args func(plan.Filled) map[string]any) (made batch) {
		if fault == nil {
			all := make([]map[string]any, len(items))
			for i, filled := range items {
				all[i] = args(filled)
			}
			made, fault = r.newCalls(tool, all, next)
			made.suffix = suffix
			batches, next = append(batches, made), next+len(items)
		}
		return made
	}
	own := add("", s.Tool, items, func(f plan.Filled) map[string]any { return f.Args }).calls
	for i, call := range own {
		if call.Ties.Undoable = s.Undo != nil; items[i].Show != nil {
			call.Ties.Show, _ = core.Encode(items[i].Show)
		}
		if s.KeepsItem() {
			call.Ties.Item, _ = core.Encode(items[i].Item)
		}
		if s.Recheck != nil {
			call.Ties.Recheck = next + i
		}
	}
	if s.Recheck != nil {
		add(core.SuffixRecheck, s.Recheck.Tool, items, func(f plan.Filled) map[string]any { return f.Recheck })
	}
	if s.Undo != nil && !s.UndoesLate() {
		// A step's calls are sent in the order of their numbers, so the undos are made backwards.
		backwards := slices.Clone(items)
		slices.Reverse(backwards)
		for i, undo := range add(core.SuffixUndo, s.Undo.Tool, backwards, func(f plan.Filled) map[string]any { return f.Undo }).calls {
			undo.Ties.Undoes = r.tx.Task.Progress.Calls + len(items) - i
		}
	}
	if r.script.direct {
		return batches, fault
	}
	return batches, s.Failure(fault)
}

// newCalls makes calls of a tool, which will be numbered from first.
func (r *round) newCalls(name string, all []map[string]any, first int) (made batch, fault error) {
	tool, fault := r.toolNamed(name)
	if fault != nil {
		return made, fault
	}
	made.tool = tool.FullName()
	for i, args := range all {
		call, fault := tool.NewCall(core.CallID(r.tx.Task.ID, first+i), args)
		if fault != nil && len(all) > 1 {
			return batch{}, fmt.Errorf("item %d: %w", i+1, fault)
		} else if fault != nil {
			return batch{}, fault
		}
		made.calls = append(made.calls, call)
	}
	return made, nil
}
