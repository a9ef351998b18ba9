package activities

import (
	"cmp"
	"fmt"

	"countersign/boundary"
	"countersign/internal/core"
	"countersign/internal/plan"
	"countersign/internal/store"
)

// checkWhole refuses a round before any of it runs, if one of its tools can never be called.
func (r *round) checkWhole() error {
	if len(r.rows) > 0 {
		return nil
	}
	for _, name := range r.script.plan.Tools() {
		tool := resolve(r.gate.Catalog, name)
		if tool == nil || !r.gate.Holds(tool) {
			continue
		}
		if verdict := r.gate.CheckTool(tool); verdict.Denied() {
			r.tx.Record(r.tx.Task.Requester, "call.denied", tool.FullName(), store.Detail{"verdict": verdict})
			return r.end(core.StatusDenied, core.Errorf(core.CodeDenied, "%s", verdict.Denial()))
		}
	}
	if r.script.turn == nil || r.script.direct {
		return nil
	}
	misfit := r.script.plan.Check(func(name string) (*plan.Schema, error) {
		tool, err := r.offered(name)
		if err != nil {
			return nil, err
		}
		return tool.Schema()
	})
	if fault := cmp.Or(misfit, r.script.plan.CheckReads(r.reads)); fault != nil {
		r.refusal, r.tx.Task.Progress.Halted = fault.Error(), true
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

// toolNamed leaves it to the gate to deny a plan's tool that was within its rights when the plan was checked.
func (r *round) toolNamed(name string) (*boundary.Tool, error) {
	if !r.script.direct {
		if tool := resolve(r.gate.Catalog, name); tool != nil {
			return tool, nil
		}
		return nil, fmt.Errorf("no source offers %s any more", name)
	}
	tool, err := r.offered(name)
	if err == nil && r.sources.Out(tool.Source) {
		return nil, fmt.Errorf("source %s cannot be reached now, so nothing was sent", tool.Source)
	}
	return tool, err
}
