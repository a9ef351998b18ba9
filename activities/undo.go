package activities

import (
	"slices"

	"countersign/internal/core"
	"countersign/internal/store"
)

// unwind undoes the steps whose id has a prefix, the latest first. It stops at an undo that
// fails, as those before it may rely on it. It reports whether one is under way.
func (r *round) unwind(prefix string) (live bool, err error) {
	for r.script.undoes {
		id, err := r.tx.LastUndoable(r.ctx, prefix)
		if id == "" || err != nil {
			return false, err
		}
		f, planned := r.script.top().locate(id)
		if err := r.load(f.id); err != nil || r.again {
			return true, err
		}
		s, undo := &step{Step: planned, frame: f, id: id, row: r.rows[id]}, r.rows[id+core.SuffixUndo]
		switch {
		case s.row.Count(core.CallSucceeded) == 0:
		case undo == nil || !undo.State.Armed || undo.Count(core.CallNotSent) > 0:
			return true, r.arm(s)
		case failed(undo) && undo.Count(core.CallProposed, core.CallReady) > 0:
			rest, err := r.tx.StepCallsIn(r.ctx, undo.ID, core.CallProposed, core.CallReady)
			r.giveUp(rest, core.CallSkipped, "an earlier undo failed")
			return true, err
		case undo.Count(core.CallProposed, core.CallReady, core.CallSending, core.CallUnknown) > 0:
			r.lanes = append(r.lanes, lane{row: undo, Work: core.Work{Width: s.Width(), Contained: true, Aside: true}})
			return true, nil
		case failed(undo):
			return false, nil
		}
		s.row.UndoOrder = 0
		r.save(s.row)
	}
	return false, nil
}

// arm leaves a step's undo with one call for each of its own that succeeded.
func (r *round) arm(s *step) error {
	r.tx.Task.Progress.Undone, r.again = true, true
	done, err := r.tx.StepOutcomes(r.ctx, s.id)
	if err != nil {
		return err
	}
	done = slices.DeleteFunc(done, func(outcome store.Outcome) bool { return outcome.Status != core.CallSucceeded })
	record := core.Step{ID: s.id + core.SuffixUndo, Over: true, State: core.StepState{Armed: true}}
	if r.rows[record.ID] == nil {
		return r.proposeUndos(s, record, done)
	}
	record.Tool = r.rows[record.ID].Tool
	r.put(record, store.StepData{})
	needed := map[int]bool{}
	for _, outcome := range done {
		needed[outcome.N] = true
	}
	undos, err := r.tx.StepCallsIn(r.ctx, record.ID, core.CallProposed, core.CallReady, core.CallNotSent)
	for _, undo := range undos {
		if !needed[undo.Ties.Undoes] {
			r.tx.GiveUp(core.System, undo, core.CallSkipped, notNeeded)
		} else if undo.Status == core.CallNotSent {
			undo.Status = core.CallProposed // The failure came before it was cleared.
		}
	}
	r.tx.SaveCalls(undos, nil)
	return err
}

const notNeeded = "it was not needed"

// proposeUndos makes the undos that read a result. Nobody has seen them, so they get a request of their own.
func (r *round) proposeUndos(s *step, record core.Step, done []store.Outcome) error {
	slices.Reverse(done)
	all := make([]map[string]any, len(done))
	var fault error
	for i := 0; i < len(done) && fault == nil; i++ {
		answered, err := r.values.answered(s.frame, s.Step, &done[i].Call, done[i].Value())
		if err != nil {
			return err
		}
		all[i], fault = answered.UndoArgs()
	}
	var undos batch
	if fault == nil {
		undos, fault = r.newCalls(s.Undo.Tool, all, r.tx.Task.Progress.Calls+1)
	}
	if record.Tool = undos.tool; fault != nil {
		record.Error = r.tx.Mask(fault.Error())
	}
	for i, undo := range undos.calls {
		undo.Ties.Undoes = done[i].N
	}
	r.propose(r.put(record, store.StepData{}), undos.calls)
	return nil
}
