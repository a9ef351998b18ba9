package activities

import (
	"cmp"
	"fmt"
	"slices"

	"countersign/internal/core"
	"countersign/internal/plan"
	"countersign/internal/store"
)

// A step is a plan's step in one frame.
type step struct {
	plan.Step
	frame *frame
	id    string
	// row is nil until the step has been filled in.
	row *store.StepProgress
	// turn is true if all that it comes after is finished, and nothing has stopped its frame.
	turn bool
	// clear is true if all that it comes after is finished, and cutBy names one that was skipped, however far back.
	// A value, or a step that is left out, finishes early, and must not let those after it do so.
	clear bool
	cutBy string
}

// A sight is what a walk through a frame found.
type sight struct {
	// live is true if anything in it is under way, or waits for a person or a time. whole is true if all of it went well.
	live, whole bool
}

func (r *round) walkPlan() (seen sight, err error) {
	top := r.script.top()
	if seen, err = r.walk(top, len(top.steps)); err == nil && !seen.live && !r.again && r.tx.Task.Progress.Halted && r.tx.Task.Progress.Revision == "" {
		seen.live, err = r.unwind("")
	}
	return seen, err
}

// walk moves each step of a frame as far as it can go. Only the first few may have their turn;
// the rest are at most filled in, so that people see as much as possible in one request.
func (r *round) walk(f *frame, first int) (sight, error) {
	seen := sight{whole: true}
	if err := r.load(f.id); err != nil {
		return seen, err
	}
	walked := map[string]*step{}
	for i, planned := range f.steps {
		s := &step{Step: planned, frame: f, id: f.idOf(planned.ID)}
		s.row = r.rows[s.id]
		live, err := r.move(s, walked, i < first)
		walked[s.ID] = s
		if err == nil && r.fatal(s) {
			err = r.breakOff(f)
		}
		if err != nil {
			return seen, err
		}
		seen.live, seen.whole = seen.live || live, seen.whole && finished(s.row) && !failed(s.row)
	}
	return seen, nil
}

// move takes the steps before s in its own frame. Those in the frames around it were waited for by its group.
func (r *round) move(s *step, walked map[string]*step, mayRun bool) (live bool, err error) {
	known, reads := true, s.Reads()
	s.clear = true
	for _, name := range s.After() {
		before := walked[name]
		if before == nil {
			continue
		}
		s.clear, s.cutBy = s.clear && before.clear && finished(before.row), cmp.Or(s.cutBy, before.cutBy)
		if s.cutBy == "" && struck(before.row) {
			s.cutBy = name
		}
		// A step with a failed call has no value yet: a retry would change it.
		known = known && (!slices.Contains(reads, name) || finished(before.row) && !failed(before.row))
	}
	stopped := r.stopped(s.frame)
	if s.cutBy != "" && !finished(s.row) && !stopped {
		return false, r.skip(s, fmt.Sprintf("it comes after step %s, which was skipped", s.cutBy))
	}
	if s.turn = mayRun && !stopped && s.clear; s.row == nil && !stopped && known {
		err = r.begin(s)
	}
	r.keepTally(s.row)
	if err != nil || s.row == nil || finished(s.row) {
		return false, err
	}
	switch s.Kind() {
	case plan.KindTool:
		return r.moveCalls(s)
	case plan.KindGroup:
		return r.moveGroup(s)
	case plan.KindSleep:
		return s.turn && r.sleep(s), nil
	case plan.KindInput:
		return s.turn, r.askRequester(s)
	}
	if s.turn {
		r.asks = append(r.asks, s.id)
	}
	return s.turn, nil
}

// keepTally saves counting a long step's calls at each later look.
func (r *round) keepTally(row *store.StepProgress) {
	if finished(row) && !failed(row) && row.State.Tally == nil && row.Count(core.CallSucceeded, core.CallSkipped) > maxQuickCalls {
		row.State.Tally = row.Counts
		r.save(row)
	}
}

func (r *round) skip(s *step, why string) error {
	skipped := core.Step{ID: s.id, Tool: s.Tool}
	if s.row != nil {
		skipped = s.row.Step
		own, err := r.tx.StepCallsIn(r.ctx, s.id, core.CallProposed, core.CallReady)
		if err == nil && s.Kind() == plan.KindGroup {
			own, err = r.tx.CallsUnder(r.ctx, s.id+"[", core.CallProposed, core.CallReady)
		}
		if err != nil {
			return err
		}
		r.giveUp(own, core.CallSkipped, why)
	}
	skipped.Over, skipped.Skipped = true, true
	s.row = r.put(skipped, store.StepData{})
	return nil
}

// fail ends a step over a fault of its own, rather than one of its calls.
func (r *round) fail(s *step, fault error) {
	if s.Kind() == plan.KindGuard && r.tx.Task.Progress.Replay.Learned {
		fault = s.Failure(errUnusual)
	}
	record := core.Step{ID: s.id, Tool: s.Tool}
	if s.row != nil {
		record = s.row.Step
	}
	if record.Over, record.Error = true, r.tx.Mask(fault.Error()); s.frame.parent != nil {
		record.Error = "in " + s.frame.id + ", " + record.Error
	}
	s.row = r.put(record, store.StepData{})
}

// fatal reports whether a step has failed in a way that stops its frame. A group's items stop what they must themselves.
func (r *round) fatal(s *step) bool {
	return s.row != nil && (s.row.Error != "" || s.row.Count(core.CallFailed) > 0) && !r.continues(s)
}

func (r *round) continues(s *step) bool { return r.script.direct || s.Continues() }

func (r *round) stopped(f *frame) bool {
	if f.parent == nil {
		return r.tx.Task.Progress.Halted
	}
	return r.rows[f.id].State.Broken || r.stopped(f.parent)
}

// breakOff stops a frame and those around it, up to one whose group goes on without it, or else the round.
func (r *round) breakOff(f *frame) error {
	if r.stopped(f) {
		return nil
	}
	for f.parent != nil && !f.group.Continues() {
		f = f.parent
	}
	if r.again = true; f.parent == nil {
		r.tx.Task.Progress.Halted = true
		return nil
	}
	r.rows[f.id].State.Broken = true
	r.save(r.rows[f.id])
	return r.tx.StopSteps(r.ctx, f.id+".")
}
