package activities

import (
	"slices"

	"countersign/internal/core"
	"countersign/internal/plan"
	"countersign/internal/store"
)

// A round is one look at a script and how far it has come.
type round struct {
	*advance
	script *script
	values *values
	meter  *plan.Meter

	// rows are those of the frames that are loaded. Only frames that are open get loaded, so a long group costs no more per look.
	rows   map[string]*store.StepProgress
	loaded map[string]bool
	// lanes and asks are the steps whose turn it is to call a tool or the model.
	lanes []lane
	asks  []string
	// fresh are the calls proposed in this look. backlog is true if there may be others.
	fresh   []*core.Call
	backlog bool
	// again is set when something has changed under what was loaded, so that the look must start over.
	again bool
	// refusal says why a plan that the model proposed cannot run at all.
	refusal string
}

// execute looks at the current round until there is nothing more to do in it for now.
func (m *advance) execute() error {
	script, err := m.script(m.ctx, m.tx.Reader, m.tx.Task.ID, m.tx.Task.Progress.Round)
	if err != nil {
		return err
	}
	values, meter := m.newValues(m.ctx, m.tx, script, m.gate.User()), &plan.Meter{}
	for {
		r := &round{
			advance: m, script: script, values: values, meter: meter,
			rows: map[string]*store.StepProgress{}, loaded: map[string]bool{}, backlog: m.tx.Task.Progress.Proposed,
		}
		m.held, m.due = "", nil
		if err := r.look(); err != nil || m.ended() || !r.again {
			return err
		}
	}
}

func (r *round) look() error {
	var seen sight
	stages := []func() error{
		r.stopIfHalted,
		func() error { return r.load("") },
		r.watchRequests,
		r.checkWhole,
		func() (err error) { seen, err = r.walkPlan(); return err },
		func() error { return r.clear(seen.live) },
		func() error {
			if seen.live {
				return r.dispatch()
			}
			return r.finish(seen.whole)
		},
	}
	for _, stage := range stages {
		if err := stage(); err != nil || r.ended() || r.again {
			return err
		}
	}
	return nil
}

func (r *round) stopIfHalted() error {
	progress := &r.tx.Task.Progress
	if !progress.Halted || progress.Dropped {
		return nil
	}
	progress.Dropped = true
	return r.tx.StopSteps(r.ctx, "")
}

func (r *round) load(frame string) error {
	if r.loaded[frame] {
		return nil
	}
	rows, err := r.tx.Steps(r.ctx, frame)
	if err != nil {
		return err
	}
	r.loaded[frame] = true
	for _, row := range rows {
		if row.State.Run == r.tx.Task.Progress.Run || revive(row) {
			r.rows[row.ID] = row
		}
	}
	for _, row := range rows {
		if err := r.watchClaims(row); err != nil {
			return err
		}
	}
	return nil
}

// revive forgets what stopped a step in an earlier run of the task. It reports whether anything is left of the step.
func revive(row *store.StepProgress) bool {
	state := &row.State
	if row.Error != "" && len(row.Counts) == 0 {
		return false
	}
	if row.Error != "" || state.Items > 0 && !row.Skipped {
		row.Error, row.Over = "", false
	}
	state.GiveUp, state.Begun, state.Open, state.Failed, state.Broken = nil, 0, nil, 0, false
	return true
}

// put stores a step, and returns it as the rest of this look will see it.
func (r *round) put(step core.Step, data store.StepData) *store.StepProgress {
	r.tx.PutStep(step, data)
	if r.rows[step.ID] == nil {
		r.rows[step.ID] = &store.StepProgress{Tally: store.Tally{Counts: map[core.CallStatus]int{}}}
	}
	r.rows[step.ID].Step = step
	return r.rows[step.ID]
}

func (r *round) save(row *store.StepProgress) { r.tx.PutStep(row.Step, store.StepData{}) }

// propose adds calls to a step, for the gate to judge.
func (r *round) propose(row *store.StepProgress, calls []*core.Call) {
	for _, call := range calls {
		call.Step = row.ID
	}
	r.tx.AddCalls(calls)
	row.Counts[core.CallProposed] += len(calls)
	r.fresh = append(r.fresh, calls...)
}

func (r *round) awaitsConsent() bool {
	return slices.ContainsFunc(r.open, func(request core.Request) bool { return request.Kind.Consents() })
}

// giveUp concludes calls that will not be sent.
func (r *round) giveUp(calls []*core.Call, status core.CallStatus, note string) {
	for _, call := range calls {
		r.tx.GiveUp(core.System, call, status, note)
	}
	r.tx.SaveCalls(calls, nil)
	r.again = r.again || len(calls) > 0
}

// unsettled are the statuses of a call that has not had its turn, or whose outcome is not in.
var unsettled = []core.CallStatus{core.CallProposed, core.CallReady, core.CallSending, core.CallUnknown, core.CallNotSent}

// These take nil for a step that has not begun.

func failed(row *store.StepProgress) bool {
	return row != nil && (row.Error != "" || row.Count(core.CallFailed) > 0 || row.State.Failed > 0)
}

func finished(row *store.StepProgress) bool {
	return row != nil && row.Count(unsettled...) == 0 && (row.Over || row.Count(core.CallFailed) > 0)
}

// struck reports whether all that a step would have done was skipped.
func struck(row *store.StepProgress) bool {
	return finished(row) && (row.Skipped || row.Count(core.CallSkipped) > 0 && row.Count(core.CallSucceeded, core.CallFailed) == 0)
}
