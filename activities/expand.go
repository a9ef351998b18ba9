package activities

import (
	"fmt"
	"slices"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/plan"
	"countersign/internal/store"
)

// checkWhole refuses a round before any of it runs, if one of its tools can never be called.
func (r *round) checkWhole() error {
	if slices.ContainsFunc(r.steps, func(s *step) bool { return s.done != nil }) {
		return nil
	}
	for _, s := range r.steps {
		tool := resolve(r.gate.Catalog, s.Tool)
		if tool == nil || !r.gate.Holds(tool) {
			continue
		}
		if verdict := r.gate.CheckTool(tool); verdict.Denied() {
			r.tx.Record(r.tx.Task.Requester, "call.denied", tool.FullName(), store.Detail{"step": s.ID, "verdict": verdict})
			return r.end(core.StatusDenied, core.Errorf(core.CodeDenied, "%s", verdict.Denial()))
		}
	}
	if r.script.turn != nil && !r.script.direct {
		if err := r.script.plan.Check(func(name string) (*plan.Schema, error) {
			tool, err := r.offered(name)
			if err != nil {
				return nil, err
			}
			return tool.Schema()
		}); err != nil {
			r.refusal, r.tx.Task.Progress.Halted = err.Error(), true
		}
	}
	return nil
}

// offered resolves a name that the model gave. A tool beyond the task's rights looks like none.
func (r *round) offered(name string) (*boundary.Tool, error) {
	tool := resolve(r.gate.Catalog, name)
	if tool != nil && r.gate.Holds(tool) {
		return tool, nil
	}
	if tool != nil {
		r.tx.Record(r.tx.Task.Requester, "call.denied", tool.FullName(), store.Detail{"verdict": r.gate.CheckTool(tool)})
	}
	return nil, fmt.Errorf("there is no tool named %.140q; call only the tools that you were given", name)
}

// expand turns into calls each step whose arguments can be known, even one that must wait its
// turn, so that people see as much as possible in one request.
func (r *round) expand() error {
	for _, s := range r.steps {
		if r.tx.Task.Progress.Halted {
			return nil
		}
		var err error
		if at := slices.IndexFunc(s.After(), func(id string) bool { return r.byID[id].skipped() }); at >= 0 {
			err = r.skip(s, fmt.Sprintf("it comes after step %s, which was skipped", s.After()[at]))
		} else if s.done == nil && r.mayExpand(s) {
			err = r.expandStep(s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *round) skip(s *step, why string) error {
	if s.done == nil {
		r.record(s, core.Step{ID: s.ID, Tool: s.Tool, Skipped: true}, nil)
	} else if !s.finished() {
		return r.giveUp(s, core.CallSkipped, why)
	}
	return nil
}

func (r *round) expandStep(s *step) error {
	for _, id := range s.Reads() {
		if _, err := r.value(id); err != nil {
			return err
		}
	}
	record := core.Step{ID: s.ID, Tool: s.Tool}
	tool, calls, fault := r.callsOf(s)
	if fault != nil {
		record.Error = r.tx.Mask(fault.Error())
		r.tx.Task.Progress.Halted = !r.continues(s)
	} else {
		record.Tool, s.read = tool.FullName(), tool.Risk == core.RiskRead
	}
	r.record(s, record, calls)
	return nil
}

func (r *round) record(s *step, record core.Step, calls []*core.Call) {
	r.tx.AddStep(record)
	r.tx.AddCalls(calls)
	s.done = &store.StepProgress{Step: record, Tally: store.Tally{Counts: map[core.CallStatus]int{core.CallProposed: len(calls)}}}
	r.proposed = append(r.proposed, calls...)
}

// callsOf returns all of a step's calls, or a fault of the step and none.
func (r *round) callsOf(s *step) (tool *boundary.Tool, calls []*core.Call, fault error) {
	if tool, fault = r.toolOf(s); fault != nil {
		return nil, nil, fault
	}
	schema, fault := tool.Schema()
	if fault != nil {
		return nil, nil, fault
	}
	items, fault := s.Expand(plan.Scope{Params: r.script.params, Steps: r.values, User: r.gate.User(), Now: r.script.at})
	if fault != nil {
		return nil, nil, fault
	}
	for i, args := range items {
		delete(args, tool.IdempotencyArg)
		if err := schema.Validate(args); err != nil {
			return nil, nil, fmt.Errorf("%sthe arguments do not fit %s: %w", r.place(s, i), s.Tool, err)
		}
		call := &core.Call{Step: s.ID, Tool: tool.FullName(), Pin: tool.Pin, Risk: tool.Risk, Status: core.CallProposed}
		call.Fingerprint = core.Fingerprint(call.Tool, args)
		if tool.IdempotencyArg != "" {
			args[tool.IdempotencyArg] = core.IdempotencyKey(core.CallID(r.tx.Task.ID, r.tx.Task.Progress.Calls+1+i))
		}
		if call.Args, fault = core.Encode(args); fault != nil {
			return nil, nil, fault
		}
		calls = append(calls, call)
	}
	return tool, calls, nil
}

// toolOf leaves it to the gate to deny a plan's tool that was within its rights when the plan was checked.
func (r *round) toolOf(s *step) (*boundary.Tool, error) {
	if !r.script.direct {
		if tool := resolve(r.gate.Catalog, s.Tool); tool != nil {
			return tool, nil
		}
		return nil, fmt.Errorf("step %q: no source offers %s any more", s.ID, s.Tool)
	}
	tool, err := r.offered(s.Tool)
	if err == nil && r.sources.Out(tool.Source) {
		return nil, fmt.Errorf("source %s cannot be reached now, so nothing was sent", tool.Source)
	}
	return tool, err
}

func (r *round) place(s *step, item int) string {
	switch {
	case r.script.direct:
		return ""
	case s.ForEach == "":
		return fmt.Sprintf("step %q: ", s.ID)
	}
	return fmt.Sprintf("step %q, item %d: ", s.ID, item+1)
}

// value is a step's result, or under for_each the list of those that succeeded. A call that a
// person said was applied has no result, and counts as null.
func (r *round) value(id string) (any, error) {
	if value, loaded := r.values[id]; loaded {
		return value, nil
	}
	outcomes, err := r.tx.StepOutcomes(r.ctx, id)
	if err != nil {
		return nil, err
	}
	results := []any{}
	for _, outcome := range outcomes {
		if outcome.Status == core.CallSucceeded && outcome.Result != nil {
			results = append(results, outcome.Result.Value())
		} else if outcome.Status == core.CallSucceeded {
			results = append(results, nil)
		}
	}
	var value any = results
	if r.byID[id].ForEach == "" {
		value = append(results, nil)[0]
	}
	r.values[id] = value
	return value, nil
}
