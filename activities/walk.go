package activities

import (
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
	for i, planned := range f.steps {
		s := &step{Step: planned, frame: f, id: f.idOf(planned.ID)}
		s.row = r.rows[s.id]
		live, err := r.move(s, i < first)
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

// unready returns the first of some steps in s's own frame that is not as wanted, or "".
// Those in the frames around it were waited for by its group.
func (r *round) unready(s *step, names []string, wanted func(*store.StepProgress) bool) string {
	for _, name := range names {
		inFrame := s.frame.parent == nil || slices.ContainsFunc(s.frame.steps, func(other plan.Step) bool { return other.ID == name })
		if inFrame && !wanted(r.rows[s.frame.idOf(name)]) {
			return name
		}
	}
	return ""
}

func (r *round) move(s *step, mayRun bool) (live bool, err error) {
	after, stopped := s.After(), r.stopped(s.frame)
	if before := r.unready(s, after, func(row *store.StepProgress) bool { return !struck(row) }); before != "" && !finished(s.row) && !stopped {
		return false, r.skip(s, fmt.Sprintf("it comes after step %s, which was skipped", before))
	}
	s.turn = mayRun && !stopped && r.unready(s, after, finished) == ""
	// A step with a failed call has no value yet: a retry would change it.
	if s.row == nil && !stopped && r.unready(s, s.Reads(), func(row *store.StepProgress) bool { return finished(row) && !failed(row) }) == "" {
		err = r.begin(s)
	}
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
