package activities

import (
	"cmp"
	"fmt"
	"time"

	"countersign/internal/core"
	"countersign/internal/plan"
)

// moveCalls lines up a tool step whose turn it is, with another read if it pages or polls.
func (r *round) moveCalls(s *step) (live bool, err error) {
	state := &s.row.State
	if s.turn && s.Until != "" && state.GiveUp == nil {
		_, timeout := s.Polling()
		state.GiveUp = new(r.tx.Now.Add(timeout))
		r.save(s.row)
	}
	if s.turn && s.Repeats() && s.row.Count(unsettled...) == 0 {
		if err := r.repeat(s); err != nil || s.row.Over {
			return false, err
		}
		live = true
	}
	if s.turn && s.row.Count(core.CallProposed, core.CallReady, core.CallSending) > 0 {
		r.lanes, live = append(r.lanes, r.laneOf(s)), true
	}
	return live || s.row.Count(core.CallSending, core.CallUnknown) > 0, nil
}

// repeat goes on from a step's latest read: it ends the step, waits, or proposes the next read.
func (r *round) repeat(s *step) error {
	state := &s.row.State
	if state.Wake != nil && state.Wake.After(r.tx.Now) {
		r.lookAgain(state.Wake)
		return nil
	}
	last, err := r.tx.LastOutcome(r.ctx, s.id)
	if err != nil {
		return err
	}
	answered, err := r.values.answered(s.frame, s.Step, &last.Call, last.Value())
	if err != nil {
		return err
	}
	var args map[string]any
	var fault error
	switch {
	case last.Status != core.CallSucceeded:
		fault = s.Failure(fmt.Errorf("one of its reads was %s", last.Status))
	case s.Paginate != nil:
		args, fault = r.nextPage(s, answered)
	default:
		args, fault = r.nextPoll(s, answered)
	}
	var next batch
	if args != nil {
		next, fault = r.newCalls(s.Tool, []map[string]any{args}, r.tx.Task.Progress.Calls+1)
		fault = s.Failure(fault)
	}
	if fault != nil {
		r.fail(s, fault)
		return nil
	}
	for _, call := range next.calls {
		// Or else each page would be traced through all those before it.
		call.Ties.Continues = last.Findings.Leak == "" && (s.Paginate == nil || holds(answered.Result, args[s.Paginate.Arg]))
	}
	r.propose(s.row, next.calls)
	r.save(s.row)
	return nil
}

// holds reports whether a cursor is one of the values in a result.
func holds(result, cursor any) (found bool) {
	core.Walk(result, func(_ string, leaf any) { found = found || leaf == cursor })
	return found
}

func (r *round) nextPage(s *step, page plan.Answered) (args map[string]any, fault error) {
	_, cursor, fault := page.Page()
	if s.row.Over = cursor == nil; s.row.Over {
		return nil, fault
	}
	if most := cmp.Or(s.Paginate.Max, plan.DefaultPages); s.row.Count(core.CallSucceeded) >= most {
		return nil, s.Failure(fmt.Errorf("the list has more than %s; raise paginate.max, or ask for larger pages", core.Count(most, "page")))
	}
	args = page.Args.(map[string]any)
	args[s.Paginate.Arg] = cursor
	return args, nil
}

func (r *round) nextPoll(s *step, poll plan.Answered) (args map[string]any, fault error) {
	state := &s.row.State
	if state.Wake != nil {
		state.Wake = nil
		return poll.Args.(map[string]any), nil
	}
	if s.row.Over, fault = poll.Satisfies(); s.row.Over || fault != nil {
		return nil, fault
	}
	every, timeout := s.Polling()
	left := state.GiveUp.Sub(r.tx.Now)
	if left <= 0 {
		return nil, s.Failure(fmt.Errorf("%s was still not true after %s", s.Until, timeout))
	}
	state.Wake = new(r.tx.Now.Add(min(every, left)))
	r.lookAgain(state.Wake)
	return nil, nil
}

// sleep reports whether a sleep step has yet to end.
func (r *round) sleep(s *step) bool {
	wake := s.row.State.Wake
	if s.row.Over = !wake.After(r.tx.Now); s.row.Over {
		r.save(s.row)
		return false
	}
	r.held = fmt.Sprintf("step %s sleeps until %s", s.id, wake.UTC().Format(time.RFC3339))
	r.lookAgain(wake)
	return true
}
